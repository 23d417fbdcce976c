//! Whatever gets worse is told, and what is already over pages nobody.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use roost_model::{Alert, AlertKind, AlertState, CheckSpec, CheckStatus, Intent, Mode};
use roost_testkit::{Cloud, Process, Receiver, Server, Target, eventually, throughout, until};
use serde_json::{Value, json};

use crate::support::*;

test_on! { [sqlite]:
    a_warning_that_becomes_critical_is_told_again_and_no_longer_acknowledged,
    mixed_bad_results_alert_and_a_check_that_keeps_changing_is_one_alert,
    after_a_reconnect_only_a_fresh_result_opens_an_alert,
    maintenance_does_not_end_on_a_server_that_is_not_running,
    each_unplanned_change_of_master_is_told,
    a_query_that_cannot_match_is_refused_wherever_it_is_given,
}

/// An agent whose plugin `turns FILE` exits with each of the digits in that file in turn.
async fn agent_with_turns(cloud: &Cloud, server: &Server) -> Process {
    let plugin = cloud.sandbox.path("plugins/turns");
    fs::create_dir(cloud.sandbox.path("plugins")).unwrap();
    let script = "#!/bin/bash\ncodes=$(<\"$1\"); runs=$(<\"$1.runs\"); echo $((runs + 1)) >\"$1.runs\"\n\
                  echo turn; exit ${codes:runs % ${#codes}:1}\n";
    fs::write(&plugin, script).unwrap();
    fs::set_permissions(&plugin, fs::Permissions::from_mode(0o755)).unwrap();
    cloud.agent("web --plugin-dir plugins", server).await
}

async fn exit_in_turn(cloud: &Cloud, server: &Server, check: &str, codes: &str) {
    let file = cloud.sandbox.path(check);
    fs::write(file.with_extension("new"), codes).unwrap();
    fs::rename(file.with_extension("new"), &file).unwrap();
    let spec = json!({"kind": "plugin", "target": format!("turns {}", file.display()), "interval_ms": 100});
    put(server, &format!("checks/{check}"), spec).await;
}

async fn a_warning_that_becomes_critical_is_told_again_and_no_longer_acknowledged(cloud: Cloud) {
    let (server, receiver) = (cloud.server("a").await, Receiver::start().await);
    let _agent = agent_with_turns(&cloud, &server).await;
    put(&server, "rules/all", json!({"webhook": receiver.port.url()})).await;

    exit_in_turn(&cloud, &server, "disk", "1").await;
    let id = until_told(&receiver, 1).await[0].alert_id;
    call(&server.api, &format!("POST alerts/{id}/acknowledge"), json!({})).await.unwrap();
    exit_in_turn(&cloud, &server, "disk", "2").await;
    until_told(&receiver, 2).await;
    assert_eq!(open_alerts(&server).await.unwrap()[0].acknowledged, None);

    exit_in_turn(&cloud, &server, "disk", "0").await;
    assert!(until_told(&receiver, 3).await.iter().all(|notice| notice.alert_id == id));
    assert_eq!(states(&receiver), ["firing warning", "firing critical", "resolved critical"]);
}

async fn mixed_bad_results_alert_and_a_check_that_keeps_changing_is_one_alert(cloud: Cloud) {
    let (server, receiver) = (cloud.server("a").await, Receiver::start().await);
    let _agent = agent_with_turns(&cloud, &server).await;
    put(&server, "rules/all", json!({"webhook": receiver.port.url()})).await;

    exit_in_turn(&cloud, &server, "mixed", "223").await;
    exit_in_turn(&cloud, &server, "jumpy", "20").await;
    until_told(&receiver, 2).await;
    let all = || server.api.all::<Alert>("alerts");
    let are_two_open = |all: &Vec<Alert>| {
        all.len() == 2
            && all.iter().all(|it| it.resolved_at.is_none() && it.severity == CheckStatus::Critical)
    };
    throughout(Duration::from_secs(3), "each is one alert", all, are_two_open).await;
    let [jumpy] = &server.api.all::<Alert>("alerts?q=is:flapping").await.unwrap()[..] else {
        panic!()
    };
    assert!(jumpy.flapping && jumpy.summary.starts_with("jumpy is flapping"), "{jumpy:?}");

    exit_in_turn(&cloud, &server, "jumpy", "0").await;
    until_told(&receiver, 3).await;
    assert_eq!(states(&receiver), ["firing critical", "firing critical", "resolved critical"]);
}

async fn after_a_reconnect_only_a_fresh_result_opens_an_alert(cloud: Cloud) {
    let (mut server, mended, broken) =
        (cloud.server("a").await, Target::start().await, Target::start().await);
    for (name, target) in [("mended", &mended), ("broken", &broken)] {
        target.answer_with(503);
        let daily =
            CheckSpec { interval_ms: 86_400_000, alert_after: Some(1), ..http_check(target) };
        server.api.put_check(name, &daily).await.unwrap();
        target.hang();
    }
    let _agent = cloud.agent("web", &server).await;
    until("both are probed", || mended.requests() + broken.requests(), |both| *both == 2).await;

    // Both runs fail while the agent has no server. The next of `mended` hangs, which leaves time to page.
    server.process.stop().await;
    mended.answer_with(503);
    broken.answer_with(503);
    tokio::time::sleep(Duration::from_millis(300)).await;
    mended.hang();
    server.restart().await;

    let open = until_open(&server, &[AlertKind::Check]).await;
    assert_has(&open[0].summary, "broken is critical");
    assert_eq!(server.api.check("mended").await.unwrap().status, CheckStatus::Critical);
    mended.answer_with(200);
    eventually("it is ok", || server.api.check("mended"), |it| it.status == CheckStatus::Ok).await;
    assert_eq!(server.api.all::<Alert>("alerts?q=check:mended").await.unwrap(), []);
}

async fn maintenance_does_not_end_on_a_server_that_is_not_running(cloud: Cloud) {
    let [a, mut b] = cloud.servers(["a", "b"]).await;
    a.api.set_mode("b", Intent::Maintenance).await.unwrap();
    b.process.stop().await;
    a.sees("b", Mode::Down).await;
    assert_refused(a.api.set_mode("b", Intent::Normal).await, 409, "b is not running");

    let token = cloud.token("operator").await;
    let line = format!("maintenance b --end --server {} --token {}", a.port.url(), token.expose());
    let mut ending = cloud.run(&line);
    b.restart().await;
    assert_has(&ending.succeeds().await, "b is normal");
    assert_eq!(a.api.all::<Alert>("alerts").await.unwrap(), []);
}

async fn each_unplanned_change_of_master_is_told(cloud: Cloud) {
    let ([mut a, mut b], receiver) = (cloud.servers(["a", "b"]).await, Receiver::start().await);
    put(
        &a,
        "rules/master",
        json!({"webhook": receiver.port.url(), "query": "kind:master_changed"}),
    )
    .await;

    a.process.kill();
    until_delivered(&b, 1).await;
    a.restart().await;
    a.sees("b", Mode::Normal).await;
    b.process.kill();

    let told = until_told(&receiver, 3).await;
    assert_has(&told[0].summary, "b became master in epoch 2");
    assert_eq!((told[1].alert_id, told[1].state), (told[0].alert_id, AlertState::Resolved));
    assert_has(&told[2].summary, "a became master in epoch 3");
    assert_ne!(told[2].alert_id, told[0].alert_id);
}

async fn a_query_that_cannot_match_is_refused_wherever_it_is_given(cloud: Cloud) {
    let server = cloud.server("a").await;
    let query = "severity:critcal";
    for (path, body) in [
        ("rules/r", json!({"query": query, "webhook": "http://127.0.0.1:1/"})),
        ("windows/w", json!({"query": query, "reason": "r", "duration_ms": 60_000})),
        ("searches/s", json!({"query": query, "page": "alerts"})),
    ] {
        assert_refused(
            call(&server.api, &format!("PUT {path}"), body).await,
            400,
            "Did you mean critical?",
        );
    }
    assert_refused(
        server.api.get::<Value>(&format!("alerts?q={query}")).await,
        400,
        "Did you mean",
    );

    let _agents = (cloud.agent("web-1", &server).await, cloud.agent("db-1", &server).await);
    let enrolled = server.sees_agents_home(2).await;
    let total = async |path: &str| server.api.get::<Value>(path).await.unwrap()["total"].clone();
    assert_eq!(total("agents?q=name:web-*").await, 1);
    assert_eq!(
        [total("agents?q=version:%3C999").await, total("agents?q=version:%3C0.1").await],
        [2, 0]
    );
    call(&server.api, "POST groups", json!({"name": "east-1"})).await.unwrap();
    assert_eq!(total("events?q=group:east-?").await, 1);
    let until = enrolled[0].enrolled_at;
    assert_eq!(total(&format!("events?q=group:east-?&until={until}")).await, 0);
}
