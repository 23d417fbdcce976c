//! How many webhook calls go out in a second when the database is far away, beside a webhook that is dead.

use std::time::{Duration, Instant};

use roost_testkit::Receiver;
use serde_json::json;

use crate::Options;
use crate::distance::Distance;
use crate::fleet::{new_cloud, wait};
use crate::storm::{GRACE, send_to, send_to_dead_webhook, shorten_grace};
use crate::table::Goal::{AtLeast, None};
use crate::table::Table;

const AGENTS: usize = 2_000;

pub async fn measure(options: &Options) {
    let (table, mut cloud) =
        (Table { scenario: "webhooks", agents: AGENTS }, new_cloud(options).await);
    let distance = Distance::to(&mut cloud.database).await;
    let server = distance.server(&cloud, "a").await;
    let mut swarm = cloud.swarm("web --log error", AGENTS, &server).await;
    server.sees_agents_home(AGENTS).await;

    let receiver = Receiver::start().await;
    shorten_grace(&server).await;
    send_to(&server, "hook", json!({"kind": "webhook", "url": receiver.port.url()})).await;
    let _dead = send_to_dead_webhook(&server).await;
    distance.far();
    let grace_ends = Instant::now() + GRACE;
    swarm.kill();

    let calls =
        || Vec::from_iter(receiver.calls().into_iter().filter(|it| it.body.contains("agent_down")));
    wait("every alert is sent", Duration::from_millis(500), async || calls().len() >= AGENTS).await;
    let calls = calls();
    let rate = |from: Instant| AGENTS as f64 / (calls[AGENTS - 1].at - from).as_secs_f64();
    table.figure(
        "calls, counted from the end of the grace",
        AtLeast(50.0),
        rate(grace_ends),
        "a second",
    );
    table.figure("counted from the first call", None, rate(calls[0].at), "a second");
    table.row("calls that were repeats", "0", calls.len() - AGENTS);
}
