//! A whole fleet dies at once. It should be one page, soon, from a cloud whose console still answers.

use std::time::{Duration, Instant};

use roost_model::millis;
use roost_testkit::{Alertmanager, PagerDuty, Receiver, Server};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::Options;
use crate::fleet::{Fleet, change_settings, wait};
use crate::table::Goal::{AtMost, None};
use crate::table::{Table, quantile};

/// Shorter than the default, which only adds a wait.
pub const GRACE: Duration = Duration::from_secs(10);
/// Long enough for an incident that has grown to be told again.
const AFTERWARDS: Duration = Duration::from_secs(15);

pub async fn shorten_grace(server: &Server) {
    change_settings(server, json!({"agent_grace_ms": millis(GRACE)})).await;
}

/// Sends the alerts about agents to a new destination.
pub async fn send_to(server: &Server, name: &str, destination: Value) {
    let rule = json!({"destination": name, "query": "kind:agent_down"});
    for (list, body) in [("destinations", destination), ("rules", rule)] {
        let path = format!("{list}/{name}");
        let _: Value = server.api.send(roost_client::Method::PUT, &path, &body).await.unwrap();
    }
}

/// Adds a webhook that never answers.
pub async fn send_to_dead_webhook(server: &Server) -> Receiver {
    let dead = Receiver::start().await;
    dead.status.send_replace(Option::None);
    send_to(server, "dead", json!({"kind": "webhook", "url": dead.port.url()})).await;
    dead
}

pub async fn measure(options: &Options, agents: usize) {
    let table = Table { scenario: "storm", agents };
    let mut fleet = Fleet::start(options, table, false).await;
    fleet.enrol().await;
    let (pagerduty, alertmanager) = (PagerDuty::start().await, Alertmanager::start().await);
    let master = &fleet.servers[0];
    shorten_grace(master).await;
    send_to(master, "pager", pagerduty.destination()).await;
    send_to(master, "alertmanager", alertmanager.destination()).await;
    let _dead = send_to_dead_webhook(master).await;

    let grace_ends = Instant::now() + GRACE;
    fleet.swarms.iter_mut().for_each(|swarm| swarm.kill());
    let late = || Instant::now().saturating_duration_since(grace_ends).as_secs_f64();
    // The dead webhook becomes an incident too, which goes to every other destination.
    let pages = async || {
        let mut events = pagerduty.events().await;
        events.retain(|event| event["payload"]["class"] == "agent_down");
        events
    };
    let paged = async {
        wait("there is a page", Duration::from_millis(50), async || !pages().await.is_empty())
            .await;
        late()
    };
    let raised = async {
        wait("every alert is open", Duration::from_millis(250), async || {
            let open = master.api.get::<Value>("alerts?q=is:open+kind:agent_down&limit=0").await;
            open.unwrap()["total"] == agents
        })
        .await;
        late()
    };
    let browsed = async {
        let mut times = Vec::new();
        while Instant::now() < grace_ends + AFTERWARDS {
            for path in ["overview", "incidents?q=is:open&limit=5", "alerts?limit=50"] {
                let began = Instant::now();
                master.api.get::<Value>(path).await.unwrap();
                times.push(began.elapsed().as_secs_f64() * 1e3);
            }
            sleep(Duration::from_millis(250)).await;
        }
        times
    };
    let (paged, raised, times) = tokio::join!(paged, raised, browsed);
    let has_all = async || alertmanager.active().await.unwrap().len() >= agents;
    wait("Alertmanager has every alert", Duration::from_secs(1), has_all).await;

    let pages = pages().await;
    table.figure("from the end of the grace to the page", AtMost(5.0), paged, "s");
    table.row("pages", "1", format!("{}: {}", pages.len(), pages[0]["payload"]["summary"]));
    table.figure("from the end of the grace to the last alert", None, raised, "s");
    table.figure(
        "the console's reads on the master meanwhile, median",
        None,
        quantile(&times, 0.5),
        "ms",
    );
    table.figure("the slowest of them", AtMost(1_000.0), quantile(&times, 1.0), "ms");
    table.row("servers judged dead", "0", fleet.verdicts().await);
}
