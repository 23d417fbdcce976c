//! Storing, drags, a new master and purging, with the database in another zone.

use std::time::{Duration, Instant};

use futures::future::join_all;
use roost_model::Mode;
use roost_testkit::Server;
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::distance::Distance;
use crate::fleet::{Fleet, change_settings, new_cloud, wait};
use crate::sender::{Sender, flood};
use crate::table::Goal::{AtLeast, AtMost, None};
use crate::table::{Table, quantile};
use crate::{Options, storage, takeover};

const AGENTS: usize = 1_000;
const SENDERS: usize = 500;
const KILLS: u32 = 3;
/// What one server is to store in a second.
const STORE_RATE: f64 = 10_000.0;

pub async fn measure(options: &Options) {
    let (table, mut cloud) = (Table { scenario: "far", agents: AGENTS }, new_cloud(options).await);
    let distance = Distance::to(&mut cloud.database).await;
    let a = distance.server(&cloud, "a").await;
    // The senders will go without a word, and their alerts are no part of this.
    change_settings(&a, json!({"agent_grace_ms": 3_600_000})).await;
    let mut senders = Sender::attach(&cloud, &a, SENDERS).await;
    distance.far();
    let rate = flood(&mut senders, Duration::from_secs(8)).await;
    table.figure("one server stores backlogs at", AtLeast(STORE_RATE), rate, "a second");

    // What is not timed is done from near by. The purge needs enough results that it is not all waiting.
    distance.near();
    flood(&mut senders, Duration::from_secs(5)).await;
    drop(senders);
    let (b, c) = (distance.server(&cloud, "b").await, distance.server(&cloud, "c").await);
    a.sees("c", Mode::Normal).await;
    a.api.post::<Value>("groups", &json!({"name": "east"})).await.unwrap();
    drag(&a, json!({"agents": [], "servers": ["c"]})).await;
    let mut fleet = Fleet::of(cloud, [a, b, c], table);
    fleet.enrol().await;
    storage::all_are_packed(&fleet.cloud.database).await;

    distance.far();
    time_drags(&fleet.servers[1], table).await;
    let times = takeover::kill_masters(&mut fleet.servers, KILLS).await;
    table.figure("a new master after kill -9, median", AtMost(2.0), quantile(&times, 0.5), "s");
    let wrongly = fleet.verdicts().await.saturating_sub(KILLS as usize);
    table.figure("others judged dead", AtMost(0.0), wrongly as f64, "servers");
    time_purge(&fleet).await;
}

/// Each agent is dragged to a group with another server, so that it gets a new primary.
async fn time_drags(server: &Server, table: Table) {
    let mut agents = (1..).map(|number: u32| format!("web0-{number:04}"));
    for (what, at_once, goal) in [("one drag, median", 1, 0.35), ("ten at once, median", 10, 1.0)] {
        let mut times = Vec::new();
        for _ in 0..3 {
            // The agents that were dragged last make commits of their own as they move.
            sleep(Duration::from_secs(2)).await;
            let members =
                agents.by_ref().take(at_once).map(|it| json!({"agents": [it], "servers": []}));
            let began = Instant::now();
            join_all(members.map(|members| drag(server, members))).await;
            times.push(began.elapsed().as_secs_f64());
        }
        table.figure(what, AtMost(goal), quantile(&times, 0.5), "s");
    }
}

async fn drag(server: &Server, members: Value) {
    let regrouping = json!({"assignments": [{"group": "east", "members": members}]});
    let outcome: Value = server.api.post("memberships", &regrouping).await.unwrap();
    assert!(!outcome["event"].is_null(), "the drag changed nothing: {outcome}");
}

/// From the request that shortens the retention until the last result has gone.
async fn time_purge(fleet: &Fleet) {
    let (database, table) = (&fleet.cloud.database, fleet.table);
    let (stored, began) = (database.count_results().await as f64, Instant::now());
    change_settings(&fleet.servers[0], json!({"result_retention_ms": 1_000})).await;
    let are_gone = async || database.count_results().await == 0;
    wait("all results are purged", Duration::from_millis(200), are_gone).await;
    let rate = stored / began.elapsed().as_secs_f64();
    table.figure("results to purge", None, stored, "results");
    table.figure("they are purged at", AtLeast(3.0 * STORE_RATE), rate, "a second");
}
