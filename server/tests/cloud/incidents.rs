//! One cause is one page in PagerDuty and Slack, and each of its alerts reaches Alertmanager and webhooks.

use std::collections::BTreeSet;

use roost_model::{AlertAudience, AlertKind, Incident, RulePreview};
use roost_testkit::{Alertmanager, Cloud, PagerDuty, Receiver, Server, eventually, until};
use serde_json::{Value, json};

use crate::support::*;

test_on! { [sqlite, postgres]: a_storm_is_one_incident_through_a_change_of_master }
test_on! { [sqlite]:
    alertmanager_follows_a_severity_and_gets_its_alerts_again_after_a_restart,
    pagerduty_gets_events_at_its_pace_and_each_end_under_the_key_of_its_trigger,
    a_webhook_gets_headers_with_secrets_links_and_reminders,
}

pub async fn send_to(server: &Server, name: &str, destination: Value, query: &str) {
    put(server, &format!("destinations/{name}"), destination).await;
    put(server, &format!("rules/{name}"), json!({"destination": name, "query": query})).await;
}

pub fn actions(events: &[Value]) -> Vec<&str> {
    events.iter().map(|event| event["event_action"].as_str().unwrap()).collect()
}

async fn a_storm_is_one_incident_through_a_change_of_master(cloud: Cloud) {
    let [a, b] = cloud.servers(["a --agent-grace 3s", "b"]).await;
    let (pagerduty, alertmanager) = (PagerDuty::start().await, Alertmanager::start().await);
    let (slack, hook) = (Receiver::start().await, Receiver::start().await);
    let labels = "--label dc=east --label rack.row=7 --label severity=low --label 2fa=on";
    let mut east = cloud.swarm(&format!("east {labels}"), 8, &a).await;
    let _west = cloud.swarm("west --label dc=west", 8, &a).await;
    a.sees_agents_home(16).await;
    for (name, destination) in [
        ("pager", pagerduty.destination()),
        ("am", alertmanager.destination()),
        ("chat", json!({"kind": "slack", "url": slack.port.url()})),
        ("hook", json!({"kind": "webhook", "url": hook.port.url()})),
    ] {
        send_to(&a, name, destination, "kind:agent_down").await;
    }

    east.kill();
    until_delivered(&a, 18).await;
    let [incident] = &a.api.all::<Incident>("incidents").await.unwrap()[..] else { panic!() };
    assert_has(&incident.summary, "8 of the 8 agents with ");
    assert!(
        notices(&hook)
            .iter()
            .all(|it| it.incident_id == Some(incident.id) && it.labels["dc"] == "east")
    );
    let other = notices(&hook).into_iter().find(|it| it.alert_id != incident.id).unwrap().alert_id;
    let mistaken = a.api.get::<Incident>(&format!("incidents/{other}")).await.unwrap_err();
    assert_has(&mistaken.to_string(), &format!("Its incident has the id {}.", incident.id));
    let active = alertmanager.until_active(8).await;
    let label = |name: &str| active[0]["labels"][name].as_str().unwrap();
    assert_eq!(
        ["alertname", "severity", "agent_severity", "dc", "rack_row", "_2fa"].map(label),
        ["agent_down", "critical", "low", "east", "7", "on"]
    );
    let on_topology: Vec<Value> =
        a.api.all(&format!("agents?q=incident:{}", incident.id)).await.unwrap();
    assert_eq!(on_topology.len(), 8);
    assert_has(incident.replay_query.as_ref().unwrap(), "name:");

    hand_over(&a, "b").await.unwrap();
    let is_renewed =
        |now: &Vec<Value>| now.len() == 8 && now[0]["updatedAt"] != active[0]["updatedAt"];
    eventually("the new master sends them again", || alertmanager.active(), is_renewed).await;
    let shell = cloud.terminal(&b).await;
    assert_has(&shell.says("silence dc=east --dry-run").await, "8 open alerts and 8 agents");
    assert_has(
        &shell.says(&format!("acknowledge incident:{} -m mine", incident.id)).await,
        "8 alerts",
    );
    pagerduty.until_events(2).await;

    east.restart();
    until_delivered(&b, 37).await;
    alertmanager.until_active(0).await;
    let events = pagerduty.events().await;
    assert_eq!(actions(&events), ["trigger", "acknowledge", "resolve"]);
    assert!(events.iter().all(|event| event["dedup_key"] == json!(incident.id)));
    assert_eq!((slack.calls().len(), hook.calls().len()), (2, 16));

    let last = notices(&hook)[7].alert_id;
    let told: AlertAudience = b.api.get(&format!("alerts/{last}/audience")).await.unwrap();
    assert_eq!((told.rules.len(), told.deliveries.len(), told.silence), (4, 9, None));
    assert_has(&shell.says(&format!("alert {last}")).await, "The rule pager matched.");
    assert_has(&shell.says(&format!("incidents incident:{}", incident.id)).await, "0 of 8");
    let preview: RulePreview = b.api.get("rule-preview?q=dc%3Deast").await.unwrap();
    assert_eq!((preview.alert_count, preview.incident_count), (8, 1));
}

async fn alertmanager_follows_a_severity_and_gets_its_alerts_again_after_a_restart(cloud: Cloud) {
    let (server, mut alertmanager) = (cloud.server("a").await, Alertmanager::start().await);
    let _agent = cloud.agent("web --plugin-dir /usr/lib/nagios/plugins", &server).await;
    send_to(&server, "am", alertmanager.destination(), "check:disk").await;
    for (code, severity) in [(1, "warning"), (2, "critical")] {
        let check = json!({"kind": "plugin", "target": format!("check_dummy {code} full"), "interval_ms": 100});
        put(&server, "checks/disk", check).await;
        let is_alone =
            |all: &Vec<Value>| all.len() == 1 && all[0]["labels"]["severity"] == severity;
        eventually("it has the one alert", || alertmanager.active(), is_alone).await;
    }
    alertmanager.restart();
    let alert = &alertmanager.until_active(1).await[0];
    assert_eq!([&alert["labels"]["check"], &alert["labels"]["agent"]], ["disk", "web"]);
    assert_has(alert["annotations"]["output"].as_str().unwrap(), "full");
    server.api.delete("checks/disk").await.unwrap();
    alertmanager.until_active(0).await;
}

async fn pagerduty_gets_events_at_its_pace_and_each_end_under_the_key_of_its_trigger(cloud: Cloud) {
    let (server, pagerduty) = (cloud.server("a").await, PagerDuty::start().await);
    let _agent = cloud.agent("web --plugin-dir /usr/lib/nagios/plugins", &server).await;
    let keyless = json!({"kind": "pagerduty", "url": pagerduty.destination()["url"]});
    assert_refused(call(&server.api, "PUT destinations/pager", keyless).await, 400, "routing key");
    send_to(&server, "pager", pagerduty.destination(), "kind:check").await;
    let moved = json!({"kind": "pagerduty", "url": "http://127.0.0.1:1/"});
    assert_refused(call(&server.api, "PUT destinations/pager", moved).await, 400, "given again");
    for name in ["one", "two"] {
        let target = format!("check_dummy 2 {}", "é".repeat(200));
        put(
            &server,
            &format!("checks/{name}"),
            json!({"kind": "plugin", "target": target, "interval_ms": 100}),
        )
        .await;
    }
    let events = pagerduty.until_events(2).await;
    assert_ne!(events[0]["dedup_key"], events[1]["dedup_key"]);
    let [first, second] = [0, 1].map(|place| events[place]["received_at"].as_f64().unwrap());
    assert!(second - first >= 0.5, "that is more than 120 a minute");

    put(&server, "destinations/pager", json!({"kind": "pagerduty", "secret": "f".repeat(32)}))
        .await;
    pagerduty.until_events(4).await;
    for name in ["one", "two"] {
        server.api.delete(&format!("checks/{name}")).await.unwrap();
    }
    let events = pagerduty.until_events(8).await;
    assert_eq!(actions(&events[4..]), ["resolve"; 4]);
    assert_eq!(
        BTreeSet::from_iter(events[4..].iter().map(|it| it["routing_key"].as_str())).len(),
        2
    );

    let tested = call(&server.api, "POST destinations/pager/test", json!({})).await.unwrap();
    assert_eq!(tested["delivered"], true);
    assert_eq!(actions(&pagerduty.events().await[8..]), ["trigger", "resolve"]);
}

async fn a_webhook_gets_headers_with_secrets_links_and_reminders(cloud: Cloud) {
    let server = cloud.server("a --console-url https://roost.example.com/").await;
    let ((target, _), hook) = (watch_shop(&server).await, Receiver::start().await);
    let spec = json!({"kind": "webhook", "url": hook.port.url(), "headers": {"X-Key": "Bearer ${secret:key}"}});
    assert_refused(call(&server.api, "PUT destinations/d", spec.clone()).await, 400, "not set");
    put(&server, "secrets/key", json!({"value": "hush-hush"})).await;
    let viewer = server.api_for(&cloud.token("viewer").await);
    assert_refused(call(&viewer, "PUT destinations/mine", spec.clone()).await, 403, "operator");
    assert_eq!(put(&server, "destinations/d", spec).await["headers"], json!(["X-Key"]));
    let moved = json!({"kind": "webhook", "url": "http://127.0.0.1:1/"});
    assert_refused(call(&server.api, "PUT destinations/d", moved).await, 400, "given again");
    assert_refused(server.api.delete("secrets/key").await, 409, "the destination d");
    let runbook = "https://wiki.example.com/{check}";
    put(
        &server,
        "rules/r",
        json!({"destination": "d", "remind_ms": 1_000, "runbook_url": runbook}),
    )
    .await;

    target.answer_with(503);
    let told = until("it is reminded", || notices(&hook), |all| all.len() >= 2).await;
    let id = until_open(&server, &[AlertKind::Check]).await[0].id;
    assert_eq!([told[0].reminder, told[1].reminder], [false, true]);
    assert_eq!(told[0].runbook_url.as_deref(), Some("https://wiki.example.com/shop"));
    assert_eq!(told[0].console_url, Some(format!("https://roost.example.com/alerts/{id}")));
    assert_has(told[0].output.as_ref().unwrap(), "503");
    assert_has(&hook.calls()[0].head, "x-key: Bearer hush-hush");
}
