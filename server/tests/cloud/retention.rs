//! What is kept, and for how long, is the cloud's to say. What has been removed leaves nothing to its successor.

use std::fs;

use roost_model::{
    Alert, AlertKind, CheckSpec, CheckState, CheckStatus, CloudSettings, Move, Site,
};
use roost_testkit::{Cloud, Server, Target, eventually};
use serde_json::{Value, json};

use crate::support::*;

test_on! { [sqlite, postgres]:
    a_master_without_the_flag_keeps_to_the_cloud_s_retention,
    old_streams_and_removed_agents_go_and_the_ledger_stays_whole,
    a_new_agent_or_check_of_an_old_name_starts_clean,
}

test_on! { [sqlite]: a_restart_with_the_same_flags_undoes_no_edit }

const DAY_MS: u64 = 86_400_000;

async fn settings(server: &Server) -> CloudSettings {
    server.api.get("settings").await.unwrap()
}

async fn until_none(cloud: &Cloud, rows: &'static str) {
    let mut session = cloud.database.session().await;
    eventually(rows, async || session.count(rows).await, |count| *count == 0).await;
}

async fn a_master_without_the_flag_keeps_to_the_cloud_s_retention(cloud: Cloud) {
    let [a, b] = cloud.servers(["a --result-retention 30d", "b"]).await;
    let mut session = cloud.database.session().await;
    session
        .run("INSERT INTO results SELECT 'web', 'c', 1, days, 0, 'ok', '', '[]', at - CAST(days AS BIGINT) * 86400000 \
              FROM (SELECT MAX(at) AS at FROM events) now, (SELECT 29 AS days UNION SELECT 31) ages")
        .await;

    hand_over(&a, "b").await.unwrap();
    until_none(&cloud, "SELECT COUNT(*) FROM results WHERE seq = 31").await;
    assert_eq!(session.count("SELECT COUNT(*) FROM results").await.unwrap(), 1);
    assert_eq!(settings(&b).await.result_retention_ms, 30 * DAY_MS);
}

async fn a_restart_with_the_same_flags_undoes_no_edit(cloud: Cloud) {
    let mut a = cloud.server("a --result-retention 2d --site first").await;
    let token = cloud.token("admin").await;
    let line = format!(
        "settings --result-retention 30d --server {} --token {}",
        a.port.url(),
        token.expose()
    );
    assert_has(&cloud.sandbox.run(&line).succeeds().await, "30 d");
    call(&a.api, "POST renames", json!({"kind": "site", "name": "first", "to": "renamed"}))
        .await
        .unwrap();
    let too_short = call(&a.api, "PATCH settings", json!({"retention_ms": 0})).await;
    assert_refused(too_short, 400, "retention_ms must be");

    a.restart().await;
    assert_eq!(settings(&a).await.result_retention_ms, 30 * DAY_MS);
    assert_eq!(a.api.all::<Site>("sites").await.unwrap()[0].name, "renamed");
    let exported: Value = a.api.get("configuration").await.unwrap();
    assert_eq!(exported["settings"], json!({"result_retention_ms": 30 * DAY_MS}));
    let operator = a.api_for(&cloud.token("operator").await);
    call(&operator, "PUT configuration", exported).await.unwrap();
    let shorter = json!({"settings": {"result_retention_ms": DAY_MS}});
    assert_refused(call(&operator, "PUT configuration", shorter).await, 403, "admin");

    let b = cloud.server("b --result-retention 7d --site second").await;
    assert_eq!(settings(&b).await.result_retention_ms, 7 * DAY_MS);
    assert_eq!(b.api.all::<Site>("sites").await.unwrap()[0].name, "second");
}

async fn old_streams_and_removed_agents_go_and_the_ledger_stays_whole(cloud: Cloud) {
    let (server, target) = (cloud.server("a").await, Target::start().await);
    server.api.put_check("web", &http_check(&target)).await.unwrap();
    let (mut kept, _removed) =
        (cloud.agent("kept", &server).await, cloud.agent("removed", &server).await);
    let mut stored = 0;
    for _start in 0..3 {
        let has_more = |it: &roost_model::DeliveryLedger| it.stored > stored + 3 && it.spooled == 0;
        eventually("it delivers", || server.api.ledger("kept"), has_more).await;
        kept.stop().await;
        stored = server.api.ledger("kept").await.unwrap().produced;
        kept.restart();
    }
    eventually("it delivers", || server.api.ledger("kept"), |it| it.stored > stored).await;
    kept.stop().await;
    server.api.delete("agents/removed").await.unwrap();
    let ledger = server.api.ledger("kept").await.unwrap();

    call(&server.api, "PATCH settings", json!({"retention_ms": 1, "result_retention_ms": 500}))
        .await
        .unwrap();
    until_none(&cloud, "SELECT COUNT(*) FROM revoked_agents").await;
    until_none(&cloud, "SELECT COUNT(*) - 2 FROM streams").await;
    assert_eq!(server.api.ledger("kept").await.unwrap(), ledger);
}

async fn a_new_agent_or_check_of_an_old_name_starts_clean(cloud: Cloud) {
    let (server, target) = (cloud.server("a").await, Target::start().await);
    let mut old = cloud.agent("web --label rack=old", &server).await;
    target.answer_with(503);
    server.api.put_check("web", &http_check(&target)).await.unwrap();
    until_open(&server, &[AlertKind::Check]).await;
    let is_clean = async || {
        let state = server.api.all::<CheckState>("agents/web/checks").await.unwrap().remove(0);
        let is_unknown = state.status == CheckStatus::Unknown && state.latest.is_none();
        is_unknown && server.api.results("web", "web").await.unwrap().is_empty()
    };

    // The probe that hangs keeps the old check from giving any more results, and the new one too.
    target.hang();
    let is_delivered =
        |it: &roost_model::DeliveryLedger| it.stored as usize + 1 == target.requests();
    eventually("all is delivered", || server.api.ledger("web"), is_delivered).await;
    server.api.delete("checks/web").await.unwrap();
    let daily = CheckSpec { interval_ms: DAY_MS, ..http_check(&target) };
    server.api.put_check("web", &daily).await.unwrap();
    assert!(is_clean().await);
    assert_eq!(open_alerts(&server).await.unwrap(), []);
    target.answer_with(503);
    eventually("it fails", || server.api.check("web"), |it| it.status == CheckStatus::Critical)
        .await;
    let mut session = cloud.database.session().await;
    assert_eq!(
        session.count("SELECT COUNT(*) FROM latest_results WHERE failures > 1").await.unwrap(),
        0
    );

    old.stop().await;
    server.api.delete("agents/web").await.unwrap();
    fs::remove_dir_all(cloud.sandbox.path("web")).unwrap();
    target.hang();
    let _new = cloud.agent("web --label rack=new", &server).await;
    server.sees_agents_home(1).await;
    assert!(is_clean().await);
    assert_eq!(server.api.ledger("web").await.unwrap().produced, 0);
    assert_eq!(server.api.all::<Move>("moves?agent=web").await.unwrap().len(), 1);
    for (label, found) in [("old", 1), ("new", 0)] {
        assert_eq!(
            server.api.all::<Alert>(&format!("alerts?q=rack={label}")).await.unwrap().len(),
            found
        );
    }
}
