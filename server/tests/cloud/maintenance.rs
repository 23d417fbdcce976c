//! Maintenance, and the drain that leads gently into it.

use std::time::Duration;

use roost_model::{Intent, Mode, MoveCause, Server, Severity, TermCause};
use roost_testkit::{Cloud, eventually, throughout};
use serde_json::json;

use crate::support::*;

test_on! { [sqlite, postgres]:
    agents_leave_and_come_home,
    it_outlasts_a_restart_and_a_kill,
    the_last_normal_server_must_be_forced,
    a_drain_shows_progress_and_can_be_cancelled,
    a_drain_names_a_frozen_agent_and_waits_for_it,
    a_drain_gives_up_on_an_agent_that_is_down,
}

async fn agents_leave_and_come_home(cloud: Cloud) {
    let [a, b, _c] = cloud.servers(["a", "b", "c"]).await;
    let _agents = cloud.swarm("web", 12, &a).await;
    let before = b.sees_agents_home(12).await;

    let patch = json!({"mode": "maintenance", "reason": "new kernel"});
    call(&b.api, "PATCH servers/a", patch).await.unwrap();

    let away = a.sees_agents_without(12, "a").await;
    assert_eq!(lists(&away), lists(&before), "maintenance does not plan again");
    assert_eq!(loads(&a).await, [0, 6, 6]);
    assert_eq!(moves(&a, MoveCause::Maintenance).await.len(), 4);
    assert_eq!([probe(&a, "/livez").await, probe(&a, "/readyz").await], [200, 503]);
    assert_eq!(term_causes(&a).await, [TermCause::First, TermCause::Handover]);
    let record = a.api.server("a").await.unwrap().maintenance.unwrap();
    assert_eq!((record.by.as_str(), record.reason.as_deref()), ("admin", Some("new kernel")));
    assert_eq!(record.expected_end.since(record.since), Duration::from_hours(1));

    a.api.set_mode("a", Intent::Normal).await.unwrap();
    a.sees_agents_home(12).await;
    assert_eq!(probe(&a, "/readyz").await, 200);
}

async fn it_outlasts_a_restart_and_a_kill(cloud: Cloud) {
    let [a, mut b] = cloud.servers(["a", "b"]).await;
    let record = a.api.set_mode("b", Intent::Maintenance).await.unwrap().maintenance;

    b.process.stop().await;
    a.sees("b", Mode::Down).await;
    b.restart().await;
    a.sees("b", Mode::Maintenance).await;

    b.process.kill();
    a.sees("b", Mode::Down).await;
    assert_eq!(a.api.server("b").await.unwrap().maintenance, record);
    assert_eq!(a.api.overview().await.unwrap().severity, Severity::Ok);
    assert_eq!(a.api.failovers().await.unwrap(), []);

    b.restart().await;
    let back = b.api.server("b").await.unwrap();
    assert_eq!((back.mode, back.maintenance), (Mode::Maintenance, record));
}

async fn the_last_normal_server_must_be_forced(cloud: Cloud) {
    let (a, b) = (cloud.server("a").await, cloud.server("b --maintenance").await);
    assert_refused(hand_over(&a, "b").await, 409, "in maintenance");
    let refused = b.api.set_mode("a", Intent::Maintenance).await;
    assert!(assert_refused(refused, 409, "last normal server").can_be_forced());
    assert_refused(call(&a.api, "POST servers/a/drain", json!({})).await, 409, "nowhere to go");
    assert_eq!(a.api.server("a").await.unwrap().mode, Mode::Normal);

    let forced = call(&a.api, "PATCH servers/a", json!({"mode": "maintenance", "force": true}));
    let forced = forced.await.unwrap();

    assert_eq!((&forced["mode"], &forced["master"]), (&json!("maintenance"), &json!(true)));
    assert_eq!(a.api.overview().await.unwrap().severity, Severity::Critical);
    a.api.set_mode("b", Intent::Normal).await.unwrap();
    a.sees_master("b").await;
}

async fn a_drain_shows_progress_and_can_be_cancelled(cloud: Cloud) {
    let [a, b] = cloud.servers(["a --move-wave 1h", "b"]).await;
    // They enrol through b: at a's pace, an agent that had strayed to it would stay for an hour.
    let _agents = cloud.swarm("web", 8, &b).await;
    a.sees_agents_home(8).await;

    // The first of a wave moves at once, and the next only much later.
    call(&a.api, "POST servers/a/drain", json!({})).await.unwrap();
    let has_begun = |a: &Server| a.drain.as_ref().is_some_and(|drain| drain.progress.moved > 0);
    let draining = eventually("one has moved", || a.api.server("a"), has_begun).await;
    let drain = draining.drain.unwrap().progress;
    assert_eq!([drain.total, drain.moved, drain.moving, drain.remaining], [4, 1, 0, 3]);
    assert_eq!((draining.mode, probe(&a, "/readyz").await), (Mode::Normal, 503));

    assert_eq!(a.api.set_mode("a", Intent::Normal).await.unwrap().drain, None);
    a.sees_agents_home(8).await;
    assert_eq!(a.api.events("kind:drain_cancelled").await.unwrap().len(), 1);

    call(&a.api, "POST servers/b/drain", json!({"reason": "new disk"})).await.unwrap();
    a.sees("b", Mode::Maintenance).await;
    assert_eq!(loads(&a).await, [8, 0]);
    let gaps: Vec<_> = moves(&a, MoveCause::Drain).await.iter().map(|m| m.gap_ms).collect();
    assert_eq!(gaps, [0; 5]);
}

async fn a_drain_names_a_frozen_agent_and_waits_for_it(cloud: Cloud) {
    let [a, _b] = cloud.servers(["a", "b"]).await;
    let mut agent = cloud.agent("sleepy", &a).await;
    let home = a.sees_agents_home(1).await.remove(0).server.unwrap();
    let look = async || a.api.server(home.as_str()).await;
    agent.freeze().await;

    call(&a.api, &format!("POST servers/{home}/drain"), json!({})).await.unwrap();

    let waits =
        |s: &Server| s.drain.as_ref().is_some_and(|drain| drain.progress.stragglers == ["sleepy"]);
    eventually("the straggler is named", look, waits).await;
    throughout(Duration::from_secs(1), "the drain waits", look, waits).await;
    assert!(findings(&a).await.unwrap().contains("drain waits for sleepy"));

    agent.resume();
    a.sees(home.as_str(), Mode::Maintenance).await;
    a.sees_agents_without(1, home.as_str()).await;
}

async fn a_drain_gives_up_on_an_agent_that_is_down(cloud: Cloud) {
    let [a, _b] = cloud.servers(["a --agent-grace 1s", "b --agent-grace 1s"]).await;
    let mut agent = cloud.agent("doomed", &a).await;
    let home = a.sees_agents_home(1).await.remove(0).server.unwrap();
    agent.freeze().await;
    call(&a.api, &format!("POST servers/{home}/drain"), json!({})).await.unwrap();

    agent.kill();

    a.sees(home.as_str(), Mode::Maintenance).await;
    let events = a.api.events("kind:maintenance_started").await.unwrap();
    assert!(events[0].summary.contains("gave up on doomed"), "{events:?}");
}
