//! What opens an alert and what does not; windows on servers; and what people save.

use std::time::Duration;

use roost_model::{Alert, AlertKind, CheckSpec, CheckStatus, Intent, Mode};
use roost_testkit::{Cloud, FakeClock, Receiver, Target, eventually, throughout, until};
use serde_json::json;

use crate::support::*;

test_on! { [sqlite, postgres]:
    a_dead_server_its_group_and_the_lease_are_alerts_and_its_agents_are_not,
    a_window_takes_its_server_into_maintenance_and_out_again,
}

test_on! { [sqlite]:
    a_check_alerts_after_its_count_and_keeps_its_id_while_its_agent_is_gone,
    a_backlog_pages_for_nothing_that_is_over,
    maintenance_raises_nothing_until_it_is_overdue_and_a_skewed_clock_does,
    stored_queries_follow_a_group_s_rename,
}

async fn a_dead_server_its_group_and_the_lease_are_alerts_and_its_agents_are_not(cloud: Cloud) {
    let [mut a, b] = cloud.servers(["a --group east", "b --agent-grace 10s"]).await;
    let token = cloud.token("agent --group east").await;
    let _agents = cloud.swarm(&format!("web --token {}", token.expose()), 5, &b).await;
    b.sees_agents_on(5, "a").await;

    a.process.kill();
    until_open(&b, &[AlertKind::ServerDown, AlertKind::MasterChanged, AlertKind::GroupUnserved])
        .await;
    a.restart().await;
    until_open(&b, &[AlertKind::MasterChanged]).await;
    assert_eq!(b.api.all::<Alert>("alerts?q=kind:agent_down").await.unwrap(), []);
    assert_eq!(b.api.all::<Alert>("alerts?q=is:resolved+group:east").await.unwrap().len(), 2);
}

async fn a_check_alerts_after_its_count_and_keeps_its_id_while_its_agent_is_gone(cloud: Cloud) {
    let (server, target) =
        (cloud.server("a --agent-grace 2s --unknown-grace 1s").await, Target::start().await);
    let mut agent = cloud.agent("solo", &server).await;
    server.sees_agents_home(1).await;
    target.answer_with(503);
    server
        .api
        .put_check(
            "web",
            &CheckSpec { interval_ms: 86_400_000, alert_after: Some(2), ..http_check(&target) },
        )
        .await
        .unwrap();
    eventually(
        "it fails once",
        || server.api.check("web"),
        |check| check.status == CheckStatus::Critical,
    )
    .await;
    throughout(
        Duration::from_secs(3),
        "once is not enough",
        || server.api.all::<Alert>("alerts?q=check:web"),
        Vec::is_empty,
    )
    .await;

    call(&server.api, "POST checks/web/run", json!({})).await.unwrap();
    let id = until_open(&server, &[AlertKind::Check]).await[0].id;
    let taken =
        call(&server.api, &format!("POST alerts/{id}/acknowledge"), json!({})).await.unwrap();
    assert_eq!(
        (&taken["acknowledged"]["by"], &taken["severity"]),
        (&json!("admin"), &json!("critical"))
    );

    agent.kill();
    assert_eq!(until_open(&server, &[AlertKind::Check, AlertKind::AgentDown]).await[0].id, id);
    target.answer_with(200);
    agent.restart();
    until_open(&server, &[]).await;

    call(
        &server.api,
        "PUT checks/odd",
        json!({"kind": "plugin", "target": "none", "interval_ms": 200}),
    )
    .await
    .unwrap();
    assert_eq!(until_open(&server, &[AlertKind::Check]).await[0].severity, CheckStatus::Unknown);
}

async fn a_backlog_pages_for_nothing_that_is_over(cloud: Cloud) {
    let (mut server, target) = (cloud.server("a").await, Target::start().await);
    let _agent = cloud.agent("solo", &server).await;
    server.api.put_check("web", &http_check(&target)).await.unwrap();
    until(
        "the check is cached",
        || cloud.sandbox.read("solo/checks.json"),
        |text| text.contains("web"),
    )
    .await;

    server.process.stop().await;
    for status in [503, 200] {
        target.answer_with(status);
        target.is_probed(10).await;
    }
    server.restart().await;

    let has_failures = |results: &Vec<roost_model::CheckResult>| {
        results.iter().filter(|r| r.observation.status == CheckStatus::Critical).count() >= 9
    };
    eventually("the backlog is stored", || server.api.results("solo", "web"), has_failures).await;
    throughout(
        Duration::from_secs(3),
        "nothing opens",
        || server.api.all::<Alert>("alerts"),
        Vec::is_empty,
    )
    .await;
}

async fn maintenance_raises_nothing_until_it_is_overdue_and_a_skewed_clock_does(cloud: Cloud) {
    let [a, mut b] = cloud.servers(["a", "b"]).await;
    a.api.set_mode("b", Intent::Maintenance).await.unwrap();
    b.process.kill();
    a.sees("b", Mode::Down).await;
    throughout(Duration::from_secs(2), "it is expected", || open_alerts(&a), Vec::is_empty).await;

    let soon = a.api.status().await.unwrap().now + Duration::from_secs(3);
    call(
        &a.api,
        "PATCH servers/b",
        json!({"mode": "maintenance", "reason": "new disk", "expected_end": soon}),
    )
    .await
    .unwrap();
    let summary = &until_open(&a, &[AlertKind::MaintenanceOverdue]).await[0].summary;
    assert!(
        summary.contains("admin began it at 20") && summary.contains("(new disk)"),
        "{summary}"
    );

    let clock = FakeClock::ahead_by(35);
    let _c = cloud.server_with("c", |command| clock.rule(command)).await;
    until_open(&a, &[AlertKind::ClockSkewed, AlertKind::MaintenanceOverdue]).await;
}

async fn a_window_takes_its_server_into_maintenance_and_out_again(cloud: Cloud) {
    let [a, b] = cloud.servers(["a", "b"]).await;
    let start = a.api.status().await.unwrap().now + Duration::from_secs(1);
    let window = json!({"reason": "patch day", "server": "a", "start": start, "time_zone": "America/Lima", "duration_ms": 3_600_000, "weekly": true});
    call(&b.api, "PUT windows/patch", window).await.unwrap();

    b.sees("a", Mode::Maintenance).await;
    let maintenance = b.api.server("a").await.unwrap().maintenance.unwrap();
    assert_eq!(
        (&*maintenance.by, maintenance.reason.as_deref()),
        ("window:patch", Some("patch day"))
    );
    assert_eq!(maintenance.expected_end, start + Duration::from_hours(1));

    // The last normal server is spared, and it is the new master that ends what the old one began.
    call(
        &b.api,
        "PUT windows/too",
        json!({"reason": "oops", "server": "b", "duration_ms": 3_600_000}),
    )
    .await
    .unwrap();
    eventually("it says so", || b.api.events("\"b stays normal\""), |events| events.len() == 1)
        .await;
    b.api.delete("windows/patch").await.unwrap();
    b.sees("a", Mode::Normal).await;
    throughout(
        Duration::from_secs(1),
        "b stays normal",
        || b.api.server("b"),
        |server| server.mode == Mode::Normal,
    )
    .await;
}

async fn stored_queries_follow_a_group_s_rename(cloud: Cloud) {
    let (server, receiver) = (cloud.server("a --group east").await, Receiver::start().await);
    let query = "group:EAST,west east";
    let objects = [
        ("rules/r", json!({"query": query, "webhook": receiver.port.url()})),
        ("windows/w", json!({"query": query, "reason": "r", "duration_ms": 3_600_000})),
        ("searches/s", json!({"query": query, "page": "alerts"})),
    ];
    for (path, body) in &objects {
        call(&server.api, &format!("PUT {path}"), body.clone()).await.unwrap();
    }

    call(&server.api, "PATCH groups/east", json!({"name": "north"})).await.unwrap();

    for (path, _) in objects {
        let object: serde_json::Value = server.api.get(path).await.unwrap();
        assert_eq!(object["query"], "group:north,west east", "{path}");
    }
}
