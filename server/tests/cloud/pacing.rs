//! Drains and rebalances at an operator's pace.

use std::time::{Duration, Instant};

use roost_model::{AgentState, Mode, Progress, Rebalance};
use roost_testkit::{Cloud, eventually, throughout};
use serde_json::json;

use crate::support::*;

test_on! { [sqlite, postgres]:
    a_drain_keeps_its_rate_and_its_pause,
    a_rebalance_is_paused_resumed_and_cancelled,
}

const A_WHILE: Duration = Duration::from_secs(2);

async fn a_drain_keeps_its_rate_and_its_pause(cloud: Cloud) {
    let [a, b] = cloud.servers(["a", "b"]).await;
    let _agents = cloud.swarm("web", 10, &a).await;
    b.sees_agents_home(10).await;
    let progress = async || b.api.server("a").await.map(|a| a.drain.unwrap().progress);
    assert_refused(
        call(&b.api, "PATCH servers/a/drain", json!({"paused": true})).await,
        409,
        "not draining",
    );

    // The first goes at once, and the second not for a minute.
    call(&b.api, "POST servers/a/drain", json!({"per_minute": 1})).await.unwrap();
    let one_has_moved = |it: &Progress| (it.moved, it.remaining) == (1, 4);
    eventually("one has moved", progress, one_has_moved).await;
    call(&b.api, "PATCH servers/a/drain", json!({"paused": true, "per_minute": 6_000}))
        .await
        .unwrap();
    throughout(A_WHILE, "it is paused", progress, one_has_moved).await;
    assert!(findings(&b).await.unwrap().contains("a's drain is paused: 1 of 5 moved."));

    let resumed = Instant::now();
    call(&b.api, "PATCH servers/a/drain", json!({"paused": false, "per_minute": 60}))
        .await
        .unwrap();
    b.sees("a", Mode::Maintenance).await;
    assert!(resumed.elapsed() >= Duration::from_millis(2_900), "four at one a second");
    assert_eq!(loads(&b).await, [0, 10]);
    assert_refused(b.api.delete("servers/a/drain").await, 409, "not draining");
}

async fn a_rebalance_is_paused_resumed_and_cancelled(cloud: Cloud) {
    let [a, b] = cloud.servers(["a", "b"]).await;
    let _agents = cloud.swarm("web", 12, &a).await;
    b.sees_agents_home(12).await;
    let one_has_moved = |it: &Option<Rebalance>| {
        it.as_ref().is_some_and(|it| (it.progress.moved, it.progress.moving) == (1, 0))
    };

    call(&b.api, "PATCH servers/b?per_minute=1", json!({"weight": 5})).await.unwrap();
    let running = eventually("one has moved", || b.api.rebalance(), one_has_moved).await.unwrap();
    assert_eq!((running.by.as_str(), running.progress.total), ("admin", 4));
    call(&b.api, "PATCH rebalance", json!({"paused": true, "per_minute": 0})).await.unwrap();
    throughout(A_WHILE, "it is paused", || b.api.rebalance(), one_has_moved).await;
    let agents = b.api.agents().await.unwrap();
    let waiting = agents.iter().find(|agent| agent.state == AgentState::Away).unwrap();
    let why = b.api.whereabouts(waiting.name.as_str()).await.unwrap();
    assert!(why.summary.ends_with("gets it in a rebalance that is paused."), "{why:?}");

    let cancelled = call(&b.api, "DELETE rebalance", json!({})).await.unwrap();
    assert!(cancelled["summary"].as_str().unwrap().contains("3 agents left unmoved"));
    b.sees_agents_home(12).await;
    throughout(A_WHILE, "nobody moves", async || b.api.server("a").await, |a| a.agent_count == 5)
        .await;
    assert_refused(b.api.delete("rebalance").await, 409, "No rebalance");

    call(&b.api, "POST rebalance?per_minute=1", json!({})).await.unwrap();
    eventually("one more has moved", || b.api.rebalance(), one_has_moved).await;
    call(&b.api, "PATCH rebalance", json!({"paused": true})).await.unwrap();
    call(&b.api, "PATCH rebalance", json!({"paused": false, "per_minute": 0})).await.unwrap();
    b.sees_agents_home(12).await;
    assert_eq!((loads(&b).await, b.api.rebalance().await.unwrap()), (vec![2, 10], None));
}
