//! The master notifies once, through whatever fails, and says nothing that is secret.

use std::time::Duration;

use hmac::{Hmac, KeyInit, Mac};
use roost_model::AlertState::{Firing, Resolved};
use roost_model::{AlertKind, Incident, Notification};
use roost_testkit::{Cloud, MailServer, Receiver, Server, eventually, throughout, until};
use serde_json::{Value, json};

use crate::support::*;

test_on! { [sqlite, postgres]:
    an_incident_that_outlives_its_master_fires_once_and_resolves_once,
    a_new_master_repeats_only_the_unrecorded_and_a_slow_destination_delays_no_other,
    a_window_keeps_it_quiet_and_what_still_fails_is_told_at_its_end,
}

test_on! { [sqlite]:
    many_alerts_are_one_message_in_which_text_stays_text,
    a_test_shows_the_answer_and_no_secret_is_shown_again,
}

test_on! { [own_postgres]: the_loss_of_the_database_is_told_once_and_stops_the_dead_man_s_ping }

async fn page_by_mail(server: &Server, mail: &MailServer, query: &str) {
    let url = format!("smtp://{}", mail.port.address());
    put(server, "destinations/mail", json!({"kind": "email", "url": url, "from": "roost@example.com", "to": ["ops@example.com"]})).await;
    put(server, "rules/mail", json!({"destination": "mail", "query": query})).await;
}

async fn an_incident_that_outlives_its_master_fires_once_and_resolves_once(cloud: Cloud) {
    let [mut a, b, _c] = cloud.servers(["a", "b", "c"]).await;
    let ((target, receiver), mail) = (watch_shop(&b).await, MailServer::start().await);
    page_by_mail(&b, &mail, "check:shop").await;

    target.answer_with(503);
    until_delivered(&b, 2).await;
    a.process.kill();
    eventually(
        "its death is an alert",
        || open_alerts(&b),
        |open| open.iter().any(|a| a.subject.kind == AlertKind::ServerDown),
    )
    .await;
    target.is_probed(10).await;
    target.answer_with(200);
    until_delivered(&b, 4).await;

    let [firing, resolved] = &notices(&receiver)[..] else { panic!("{:?}", notices(&receiver)) };
    assert_eq!(
        (firing.state, resolved.state, firing.alert_id),
        (Firing, Resolved, resolved.alert_id)
    );
    assert!(firing.id != resolved.id && firing.summary.starts_with("shop is critical"));
    let [first, second] = &mail.messages()[..] else { panic!("{:?}", mail.messages()) };
    assert!(
        first.contains("Subject: [Roost] FIRING: shop")
            && second.contains("Subject: [Roost] RESOLVED: shop")
    );
    assert!([first, second].iter().all(|message| message.contains(&firing.alert_id.to_string())));

    let signed = &receiver.calls()[0];
    let signature =
        Hmac::<sha2::Sha256>::new_from_slice(b"key").unwrap().chain_update(&signed.body).finalize();
    assert!(
        signed
            .head
            .contains(&format!("roost-signature: sha256={}", hex::encode(signature.into_bytes())))
    );
}

async fn a_new_master_repeats_only_the_unrecorded_and_a_slow_destination_delays_no_other(
    cloud: Cloud,
) {
    let [mut a, b] = cloud.servers(["a", "b"]).await;
    let ((target, slow), quick) = (watch_shop(&b).await, Receiver::start().await);
    put(&b, "rules/quick", json!({"webhook": quick.port.url(), "query": "check:shop"})).await;
    slow.status.send_replace(None);
    quick.status.send_replace(Some(500));

    target.answer_with(503);
    until_told(&slow, 1).await;
    until_told(&quick, 2).await;
    quick.status.send_replace(Some(200));
    let log = until_delivered(&b, 1).await;
    let retried = log.iter().find(|line| line.rule == "quick").unwrap();
    assert_eq!(
        (retried.attempts as usize, retried.answer.as_deref()),
        (quick.calls().len(), Some("HTTP 200 OK: noted"))
    );

    a.process.kill();
    slow.status.send_replace(Some(200));
    let log = until_delivered(&b, 2).await;
    assert_eq!(
        log.iter().find(|line| line.rule == "hook").unwrap().attempted_by.as_deref(),
        Some("b")
    );
    let told = notices(&slow);
    assert!(told.len() >= 2 && told.iter().all(|notice| *notice == told[0]), "{told:?}");
    assert_eq!(quick.calls().len(), retried.attempts as usize);
}

async fn a_window_keeps_it_quiet_and_what_still_fails_is_told_at_its_end(cloud: Cloud) {
    let server = cloud.server("a").await;
    let ((target, receiver), mail) = (watch_shop(&server).await, MailServer::start().await);
    page_by_mail(&server, &mail, "check:shop").await;
    let window = json!({"reason": "upgrade", "query": "check:shop", "duration_ms": 3_600_000, "time_zone": "Asia/Tokyo"});
    assert_eq!(put(&server, "windows/w", window).await["active"], true);

    for (status, open) in [(503, 1), (200, 0), (503, 1)] {
        target.answer_with(status);
        let alerts =
            eventually("the alert follows", || open_alerts(&server), |alerts| alerts.len() == open)
                .await;
        assert!(
            alerts
                .iter()
                .all(|alert| alert.silenced_by.as_ref().is_some_and(|window| *window == "w"))
        );
    }
    let log = || server.api.all::<Notification>("notifications");
    throughout(Duration::from_secs(1), "nothing is queued", log, Vec::is_empty).await;
    assert_eq!(
        (
            receiver.calls().len(),
            mail.messages().len(),
            server.api.status().await.unwrap().alert_count
        ),
        (0, 0, 0)
    );

    put(
        &server,
        "windows/w",
        json!({"reason": "nearly done", "query": "check:shop", "duration_ms": 3_000}),
    )
    .await;
    until_delivered(&server, 2).await;
    assert_eq!(Vec::from_iter(notices(&receiver).iter().map(|notice| notice.state)), [Firing]);
    assert_eq!((mail.messages().len(), server.api.status().await.unwrap().alert_count), (1, 1));
}

async fn many_alerts_are_one_message_in_which_text_stays_text(cloud: Cloud) {
    let server = cloud.server("a").await;
    let _agents = cloud.swarm("web --plugin-dir /usr/lib/nagios/plugins", 5, &server).await;
    put(
        &server,
        "checks/odd",
        json!({"kind": "plugin", "target": "check_dummy 2 '<!channel> & co'", "interval_ms": 200}),
    )
    .await;
    eventually("all five fire", || open_alerts(&server), |open| open.len() == 5).await;

    let (slack, mail) = (Receiver::start().await, MailServer::start().await);
    put(&server, "searches/odd", json!({"page": "alerts", "query": "check:odd"})).await;
    put(&server, "destinations/chat", json!({"kind": "slack", "url": slack.port.url()})).await;
    put(&server, "rules/chat", json!({"destination": "chat", "search": "odd"})).await;
    page_by_mail(&server, &mail, "severity:critical").await;
    until_delivered(&server, 2).await;

    let ([chat], [message]) = (&slack.calls()[..], &mail.messages()[..]) else {
        panic!("{:?}", slack.calls())
    };
    assert_eq!(chat.body.matches("&lt;!channel&gt; &amp; co").count(), 5, "{}", chat.body);
    assert!(
        message.contains("Subject: [Roost] FIRING: odd is critical on 5 of the 5 agents"),
        "{message}"
    );
    assert_eq!(message.matches("<!channel> & co").count(), 5);
    for used in ["searches/odd", "destinations/chat"] {
        assert_refused(server.api.delete(used).await, 409, "in use by the rule chat");
    }
}

async fn a_test_shows_the_answer_and_no_secret_is_shown_again(cloud: Cloud) {
    let (server, receiver) = (cloud.server("a").await, Receiver::start().await);
    let viewer = server.api_for(&cloud.token("viewer").await);
    let url = format!("{}/hush-hush", receiver.port.url());
    let made = call(&viewer, "PUT destinations/mine", json!({"kind": "webhook", "url": url}))
        .await
        .unwrap();
    let key = made["secret"].as_str().unwrap();
    call(&viewer, "PUT destinations/mine", json!({"kind": "webhook"})).await.unwrap();
    put(&server, "rules/own", json!({"webhook": url})).await;

    receiver.status.send_replace(Some(403));
    let answer = |answer: Value| (answer["delivered"].clone(), answer["answer"].clone());
    let tested = call(&server.api, "POST rules/own/test", json!({})).await.unwrap();
    assert_eq!(answer(tested), (json!(false), json!("HTTP 403 Forbidden: noted")));
    receiver.status.send_replace(Some(200));
    let tested = call(&server.api, "POST destinations/mine/test", json!({})).await.unwrap();
    assert_eq!(answer(tested), (json!(true), json!("HTTP 200 OK: noted")));
    assert!(receiver.calls().iter().all(|call| call.head.starts_with("POST /hush-hush ")));

    let mut shown = server.process.log();
    for path in ["destinations", "rules", "events", "notifications"] {
        shown += &server.api.get::<Value>(path).await.unwrap().to_string();
    }
    assert!(!shown.contains("hush-hush") && !shown.contains(key), "{shown}");
    assert_refused(
        call(&viewer, "PUT rules/r", json!({"destination": "mine"})).await,
        403,
        "operator",
    );
    assert_refused(
        call(&server.api, "PUT rules/r", json!({"webhook": "ftp://x"})).await,
        400,
        "webhook must be a URL",
    );
    let injected = json!({"kind": "email", "url": "smtp://127.0.0.1:1", "from": "a@example.com", "to": ["b@example.com\r\nBcc: c@example.com"]});
    assert_refused(call(&server.api, "PUT destinations/d", injected).await, 400, "to must be");
}

async fn the_loss_of_the_database_is_told_once_and_stops_the_dead_man_s_ping(mut cloud: Cloud) {
    let (receiver, dead_man) = (Receiver::start().await, Receiver::start().await);
    let flags = format!(
        "--outage-notice 1s --agent-grace 3s --dead-man-interval 100ms --dead-man-url {}",
        dead_man.port.url()
    );
    let [a, _b] = cloud.servers([&format!("a {flags}"), &format!("b {flags}")]).await;
    let _agents = cloud.swarm("web", 4, &a).await;
    a.sees_agents_home(4).await;
    put(&a, "rules/all", json!({"webhook": receiver.port.url(), "query": "kind:agent_down,server_down,master_changed"})).await;
    until("it pings", || dead_man.calls().len(), |pings| *pings > 1).await;

    cloud.database.postgres().crash();
    assert_eq!(until_told(&receiver, 1).await[0].subject.kind, AlertKind::DatabaseLost);
    until_open(&a, &[AlertKind::DatabaseLost]).await;
    let pings = dead_man.calls().len();
    let heard = async || Ok::<_, ()>((receiver.calls().len(), dead_man.calls().len()));
    throughout(Duration::from_secs(2), "all is silent", heard, |heard| *heard == (1, pings)).await;

    cloud.database.postgres().recover().await;
    until("it pings again", || dead_man.calls().len(), |now| *now > pings).await;
    let told = async || Ok::<_, ()>(notices(&receiver));
    let [lost, back] = &until_told(&receiver, 2).await[..] else { panic!("{:?}", told().await) };
    assert_eq!((back.state, back.alert_id), (Resolved, lost.alert_id));
    throughout(Duration::from_secs(4), "no storm follows", told, |told| told.len() == 2).await;

    let path = format!("incidents/{}", lost.alert_id);
    eventually("it is on record", || a.api.get::<Incident>(&path), |_| true).await;
    let (shell, line) = (cloud.terminal(&a).await, format!("incident-report {}", lost.alert_id));
    let read = async || Ok::<_, ()>(shell.says(&line).await);
    let report = eventually("the end is on record", read, |it| it.contains("| resolved: ")).await;
    assert_has(&report, "# Incident report: a, the last master, had no database from ");
    assert_has(&report, "### Blackout");
    assert_eq!(report.matches("| delivered after ").count(), 2, "{report}");
}
