//! Whatever a user or a token changes is recorded with who, from where, and the fields before and after.

use roost_client::Client;
use roost_model::{Alert, Event, EventKind, FieldChange, Role};
use serde_json::{Value, json};

use crate::server::{Server, call};

/// Makes a change, and returns its event with each field as `subject, field: before -> after`.
async fn audited(api: &Client, line: &str, body: Value) -> (Event, Vec<String>) {
    match line.strip_prefix("DELETE ") {
        Some(path) => api.delete(path).await.unwrap(),
        None => drop(call(api, line, body).await.unwrap()),
    }
    let event = api.events("-actor:a").await.unwrap().remove(0);
    let changes: Vec<FieldChange> = api.all(&format!("events/{}/changes", event.id)).await.unwrap();
    let written = |FieldChange { subject, field, before, after, .. }| {
        let [before, after] =
            [before, after].map(|it: Option<String>| it.unwrap_or("none".to_owned()));
        format!("{subject}, {field}: {before} -> {after}")
    };
    assert_eq!(event.origin.as_deref(), Some("127.0.0.1"), "{line}");
    (event, changes.into_iter().map(written).collect())
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn an_edit_has_its_fields_before_and_after_and_no_secret() {
    let server = Server::start().await;
    let hook = |key: &str| format!("http://127.0.0.1:9/NEVER{key}");
    let window = |hours: u64| json!({"reason": "disks", "query": "db", "start": "2099-01-01T00:00", "duration_ms": hours * 3_600_000});
    let user = json!({"name": "ada", "password": "NEVER to be seen", "role": "viewer"});
    for (line, body, change) in [
        ("PUT rules/r", json!({"webhook": hook("1"), "query": "db"}), "rule r, alerts: none -> db"),
        ("PUT rules/r", json!({"query": "web"}), "rule r, alerts: db -> web"),
        ("DELETE rules/r", json!({}), "rule r, destination: a webhook at 127.0.0.1:9 -> none"),
        ("PUT windows/w", window(1), "window w, reason: none -> disks"),
        ("PUT windows/w", window(2), "window w, duration: 1 h -> 2 h"),
        (
            "PUT destinations/d",
            json!({"kind": "webhook", "url": hook("2"), "secret": "NEVER"}),
            "destination d, signing secret: none -> [hidden]",
        ),
        (
            "PUT destinations/d",
            json!({"kind": "webhook", "url": hook("3")}),
            "destination d, url: a URL at 127.0.0.1:9 -> a URL at 127.0.0.1:9",
        ),
        ("PUT secrets/s", json!({"value": "NEVER"}), "secret s, value: none -> [hidden]"),
        ("POST users", user, "user ada, password: none -> [hidden]"),
        ("PATCH users/ada", json!({"role": "operator"}), "user ada, role: viewer -> operator"),
        ("POST tokens", json!({"name": "ci", "role": "viewer"}), "token ci, role: none -> viewer"),
        ("PUT checks/c", json!({"kind": "host", "interval_ms": 1000}), "c, kind: none -> host"),
        (
            "PUT checks/c",
            json!({"kind": "host", "interval_ms": 2000}),
            "c, interval (ms): 1000 -> 2000",
        ),
        ("PUT searches/s", json!({"page": "agents", "query": "db"}), "search s, query: none -> db"),
        ("PATCH servers/a", json!({"capacity": 9}), "a, capacity: none -> 9"),
    ] {
        let (event, changes) = audited(&server.api, line, body).await;
        assert!(changes.iter().any(|it| it == change), "{line} left {changes:#?}");
        assert!(
            event.actor == "admin" && !format!("{event:?} {changes:?}").contains("NEVER"),
            "{changes:#?}"
        );
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_sign_in_is_recorded_and_a_private_search_is_not() {
    let server = Server::start().await;
    let ada = server.user("ada", Role::Operator).await;
    let search = json!({"page": "agents", "query": "db", "shared": false});
    let (event, _) = audited(&ada, "PUT searches/mine", search).await;
    assert_eq!((event.kind, &*event.summary), (EventKind::SignedIn, "ada signed in."));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn an_acknowledgement_is_recorded() {
    let server = Server::start().await;
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let monitor = json!({"kind": "tcp", "target": closed.to_string(), "interval_ms": 100, "runs_on": "cloud"});
    call(&server.api, "PUT checks/port", monitor).await.unwrap();
    let opened = async {
        loop {
            match server.api.all::<Alert>("alerts").await.unwrap().pop() {
                Some(alert) => return alert,
                None => tokio::time::sleep(std::time::Duration::from_millis(50)).await,
            }
        }
    };
    let alert = tokio::time::timeout(std::time::Duration::from_mins(1), opened).await.unwrap();

    let (_, changes) =
        audited(&server.api, &format!("POST alerts/{}/acknowledge", alert.id), json!({})).await;
    assert!(changes[0].ends_with("acknowledged by: none -> admin"), "{changes:?}");
    let report: Value = server.api.get("availability?by=check").await.unwrap();
    assert!(report["items"][0]["down_ms"].as_u64().unwrap() > 0, "{report}");
}
