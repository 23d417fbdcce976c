//! Healthy means that Roost has just stored a result and can deliver a notification.

use std::time::Duration;

use roost_model::{
    AlertKind, AlertState, CheckResult, CheckSpec, CheckState, CheckStatus, DatabaseKind, Incident,
    Notification, Severity,
};
use roost_testkit::{Cloud, Port, Receiver, Server, Target, eventually, throughout, until};
use serde_json::json;

use crate::support::*;

test_on! { [sqlite, postgres]:
    results_that_cannot_be_stored_are_told_even_if_the_alert_cannot_be,
    a_result_that_the_database_refuses_holds_up_no_other,
}

test_on! { [postgres]: a_locked_table_is_noticed_with_no_agent_and_on_a_standby }

test_on! { [sqlite]:
    a_destination_that_takes_nothing_is_told_to_the_others,
    a_purge_that_fails_is_an_alert,
    the_headline_leads_with_the_fleet_s_damage,
}

async fn metrics(cloud: &Cloud, server: &Server) -> String {
    let scrape =
        request(&server.port, "GET /metrics").bearer_auth(cloud.token("viewer").await.expose());
    scrape.send().await.unwrap().text().await.unwrap()
}

async fn until_healthy(server: &Server) {
    eventually("it is healthy", || server.api.overview(), |it| it.headline.starts_with("Healthy"))
        .await;
}

/// As on a full disk, no table can grow, while rows that exist can still be updated.
async fn results_that_cannot_be_stored_are_told_even_if_the_alert_cannot_be(cloud: Cloud) {
    let (receiver, dead_man, target) =
        (Receiver::start().await, Receiver::start().await, Target::start().await);
    let flags = format!("a --dead-man-interval 100ms --dead-man-url {}", dead_man.port.url());
    let server = cloud.server(&flags).await;
    let _agent = cloud.agent("web", &server).await;
    server
        .api
        .put_check("web", &CheckSpec { timeout_ms: Some(2_000), ..http_check(&target) })
        .await
        .unwrap();
    put(&server, "rules/narrow", json!({"webhook": receiver.port.url(), "query": "check:other"}))
        .await;
    eventually("it is ok", || server.api.check("web"), |it| it.status == CheckStatus::Ok).await;

    let (fill, free) = match cloud.database.kind() {
        DatabaseKind::Sqlite => (
            "CREATE TRIGGER r BEFORE INSERT ON fresh_results BEGIN SELECT RAISE(FAIL, 'no space'); END; \
             CREATE TRIGGER a BEFORE INSERT ON alerts BEGIN SELECT RAISE(FAIL, 'no space'); END",
            "DROP TRIGGER a; DROP TRIGGER r",
        ),
        DatabaseKind::Postgres => (
            "CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql \
                 AS $$ BEGIN RAISE 'no space' USING ERRCODE = 'disk_full'; END $$; \
             CREATE TRIGGER r BEFORE INSERT ON fresh_results FOR EACH ROW EXECUTE FUNCTION fail(); \
             CREATE TRIGGER a BEFORE INSERT ON alerts FOR EACH ROW EXECUTE FUNCTION fail()",
            "DROP FUNCTION fail CASCADE",
        ),
    };
    cloud.database.session().await.run(fill).await;

    let firing = until_told(&receiver, 1).await.remove(0);
    assert_eq!(firing.subject.kind, AlertKind::StorageFailing);
    assert_has(firing.runbook_url.as_deref().unwrap(), "/manual/own-alerts#storage_failing");
    assert_eq!(probe(&server, "/manual/own-alerts").await, 200);
    assert_has(&firing.summary, "space");
    assert_eq!(until_open(&server, &[AlertKind::StorageFailing]).await[0].id, firing.alert_id);
    assert_eq!(
        server.api.overview().await.unwrap().headline,
        "In trouble. Storage is failing on a."
    );
    let state = &server.api.all::<CheckState>("checks/web/agents").await.unwrap()[0];
    assert!(state.status == CheckStatus::Unknown && state.age_ms > Some(7_000), "{state:?}");
    assert_has(&metrics(&cloud, &server).await, "roost_storage_failing{server=\"a\"} 1");
    let mut doctor = cloud.run("doctor");
    doctor.fails_with("problem").await;
    assert_has(&doctor.output(), "PROBLEM  storage");
    let (pings, heard) = (dead_man.calls().len(), async || Ok::<_, ()>(dead_man.calls().len()));
    throughout(Duration::from_secs(1), "the pings have stopped", heard, |now| *now == pings).await;

    cloud.database.session().await.run(free).await;
    let resolved = until_told(&receiver, 2).await.remove(1);
    assert_eq!((resolved.state, resolved.alert_id), (AlertState::Resolved, firing.alert_id));
    until("it pings again", || dead_man.calls().len(), |now| *now > pings).await;
    until_healthy(&server).await;
    assert_eq!(server.api.ledger("web").await.unwrap().dropped, 0);
    assert_eq!(receiver.calls().len(), 2);
    let log = || server.api.all::<Notification>("notifications");
    let log = eventually("both are on record", log, |it| it.len() == 2).await;
    assert!(log.iter().any(|it| it.notice == firing), "{log:?}");
}

async fn a_locked_table_is_noticed_with_no_agent_and_on_a_standby(cloud: Cloud) {
    let ([a, b], receiver) = (cloud.servers(["a", "b"]).await, Receiver::start().await);
    put(&a, "rules/all", json!({"webhook": receiver.port.url()})).await;

    let mut lock = cloud.database.session().await;
    lock.run("BEGIN; LOCK TABLE fresh_results, latest_results").await;
    // No server has noticed yet, so it tries for itself, and waits for longer than a lease.
    let mut doctor = cloud.run("doctor");
    assert_eq!(until_told(&receiver, 1).await[0].subject.kind, AlertKind::StorageFailing);
    doctor.fails_with("1 problem").await;
    let names_both = |text: &String| text.contains("Storage is failing on a and b.");
    eventually("the standby says so", || findings(&b), names_both).await;

    drop(lock);
    until_told(&receiver, 2).await;
    until_healthy(&b).await;
    assert_eq!(states(&receiver), ["firing critical", "resolved critical"]);
}

async fn a_result_that_the_database_refuses_holds_up_no_other(cloud: Cloud) {
    let server = cloud.server("a").await;
    let refuse = match cloud.database.kind() {
        DatabaseKind::Sqlite => {
            "CREATE TRIGGER r BEFORE INSERT ON latest_results WHEN NEW.output LIKE '%€%' \
             BEGIN SELECT RAISE(FAIL, 'no such character'); END"
        }
        DatabaseKind::Postgres => "ALTER TABLE latest_results ADD CHECK (output NOT LIKE '%€%')",
    };
    cloud.database.session().await.run(refuse).await;
    let _agents = cloud.swarm("web --plugin-dir /usr/lib/nagios/plugins", 4, &server).await;
    let names = server.sees_agents_home(4).await.into_iter().map(|it| it.name).collect::<Vec<_>>();
    let dummy = |words: &str, query: String| json!({"kind": "plugin", "target": format!("check_dummy {words}"), "interval_ms": 200, "query": query});
    put(&server, "checks/price", dummy("1 5€", format!("name:{}", names[0]))).await;
    put(&server, "checks/plain", dummy("0 fine", String::new())).await;

    let many = |results: &Vec<CheckResult>| results.len() >= 5;
    for name in &names {
        let stored =
            eventually("they are stored", || server.api.results(name.as_str(), "plain"), many)
                .await;
        assert!(stored.iter().all(|it| it.observation.output == "OK: fine"), "{stored:?}");
    }
    let kept =
        eventually("it is stored", || server.api.results(names[0].as_str(), "price"), many).await;
    assert_eq!(kept[0].observation.status, CheckStatus::Warning);
    assert_has(&kept[0].observation.output, "5€");
    let latest = server.api.all::<serde_json::Value>("checks/price/agents").await.unwrap();
    assert_eq!(latest[0]["latest"]["status"], "warning");
    assert_has(&latest[0].to_string(), "refused the text");
}

async fn a_destination_that_takes_nothing_is_told_to_the_others(cloud: Cloud) {
    let server = cloud.server("a").await;
    let ((target, other), closed) = (watch_shop(&server).await, Port::reserve());
    put(&server, "destinations/pager", json!({"kind": "webhook", "url": closed.url()})).await;
    put(&server, "rules/pager", json!({"destination": "pager", "query": "check:shop"})).await;

    target.answer_with(503);
    let failing = until_told(&other, 2).await.remove(1);
    assert_eq!(
        (failing.subject.kind, failing.subject.destination.as_deref()),
        (AlertKind::DeliveryFailing, Some("pager"))
    );
    let path = format!("incidents/{}", failing.incident_id.unwrap());
    let incident: Incident = server.api.get(&path).await.unwrap();
    assert_has(&incident.summary, &format!("since {}", incident.began_at.time_of_day()));
    // The delivery log keeps the destination that the alert is about apart from the one that was told.
    let log: Vec<Notification> = server.api.all("notifications").await.unwrap();
    let line = log.iter().find(|it| it.notice.subject == failing.subject).unwrap();
    assert_eq!(line.queued_for, None);
    let overview = server.api.overview().await.unwrap();
    assert_eq!(overview.headline, "In trouble. Notifications to pager are not being delivered.");
    let scraped = metrics(&cloud, &server).await;
    assert_has(&scraped, "roost_delivery_failing{destination=\"pager\"} 1");
    assert_has(&scraped, "roost_notifications_pending{destination=\"pager\"} 1");
    cloud.run("doctor").fails_with("1 problem").await;

    let mut bystander = cloud.agent("bystander", &server).await;
    eventually("it connects", || server.api.agent("bystander"), |it| it.server.is_some()).await;
    bystander.kill();
    let (shell, line) = (cloud.terminal(&server).await, format!("incident-report {}", incident.id));
    let read = async || Ok::<_, ()>(shell.says(&line).await);
    let report = eventually("its outage is listed", read, |it| it.contains("| bystander ")).await;
    assert_has(&report, "| bystander (not part of this incident) |");

    let mended = Receiver::start().await;
    put(&server, "destinations/pager", json!({"kind": "webhook", "url": mended.port.url()})).await;
    assert_eq!(until_told(&other, 3).await[2].state, AlertState::Resolved);
    assert_eq!(until_told(&mended, 1).await[0].subject.kind, AlertKind::Check);
    assert_eq!(mended.calls().len(), 1);
}

async fn a_purge_that_fails_is_an_alert(cloud: Cloud) {
    let (server, target) = (cloud.server("a --result-retention 1s").await, Target::start().await);
    let keep =
        "CREATE TRIGGER d BEFORE DELETE ON packed_results BEGIN SELECT RAISE(FAIL, 'damaged'); END";
    cloud.database.session().await.run(keep).await;
    let _agent = cloud.agent("web", &server).await;
    server.api.put_check("web", &http_check(&target)).await.unwrap();

    let alert = until_open(&server, &[AlertKind::StorageFailing]).await.remove(0);
    assert_eq!(alert.severity, CheckStatus::Warning);
    assert_has(&alert.summary, "cannot be purged");
    cloud.database.session().await.run("DROP TRIGGER d").await;
    until_open(&server, &[]).await;
}

async fn the_headline_leads_with_the_fleet_s_damage(cloud: Cloud) {
    let server = cloud.server("a").await;
    let (target, _receiver) = watch_shop(&server).await;
    target.answer_with(503);
    until_open(&server, &[AlertKind::Check]).await;

    let overview = server.api.overview().await.unwrap();
    assert_eq!(overview.headline, "1 critical alert is open on checks. Roost itself is working.");
    assert_eq!((overview.severity, overview.roost_severity), (Severity::Critical, Severity::Ok));
    assert_has(
        &findings(&server).await.unwrap(),
        "No rule covers Roost's own critical alerts: server_down",
    );
}
