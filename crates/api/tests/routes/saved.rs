//! What people save stays as they left it.

use roost_model::{Role, Saved};
use serde_json::{Value, json};

use crate::server::{Server, assert_refused, call};

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_replaced_search_keeps_its_folder_and_its_audience() {
    let server = Server::start().await;
    let (maker, other) =
        (server.user("one", Role::Operator).await, server.user("two", Role::Operator).await);
    let search = json!({"page": "alerts", "query": "role=db", "folder": "On call", "shared": true});
    call(&maker, "PUT searches/db", search).await.unwrap();

    let replaced = call(&other, "PUT searches/db", json!({"query": "role=sql"})).await.unwrap();
    let kept = ["page", "query", "folder", "shared"].map(|field| replaced[field].clone());
    assert_eq!(json!(kept), json!(["alerts", "role=sql", "On call", true]));
    let private = json!({"query": "x", "shared": false, "folder": null});
    assert_refused(call(&other, "PUT searches/db", private.clone()).await, 403, "Only one can");
    assert_eq!(call(&maker, "PUT searches/db", private).await.unwrap()["folder"], Value::Null);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_rule_keeps_its_search_and_shows_it_to_whoever_may_edit_the_rule() {
    let server = Server::start().await;
    let (maker, other) =
        (server.user("one", Role::Operator).await, server.user("two", Role::Operator).await);
    for (user, query) in [(&maker, "severity:critical"), (&other, "check:toy")] {
        call(user, "PUT searches/mine", json!({"page": "alerts", "query": query})).await.unwrap();
    }
    let rule = json!({"search": "mine", "webhook": "http://127.0.0.1:1/"});
    call(&maker, "PUT rules/r", rule.clone()).await.unwrap();

    assert_eq!(
        call(&other, "PUT rules/r", rule).await.unwrap()["search_query"],
        "severity:critical"
    );
    let viewer = server.client(Role::Viewer).await;
    assert_eq!(viewer.get::<Value>("rules/r").await.unwrap()["search_query"], Value::Null);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn searches_are_private_or_shared_and_bad_windows_are_refused() {
    let server = Server::start().await;
    let reader = server.user("reader", Role::Viewer).await;

    call(
        &reader,
        "PUT searches/mine",
        json!({"page": "agents", "query": "role=db", "folder": "東京"}),
    )
    .await
    .unwrap();
    let shared = call(
        &server.api,
        "PUT searches/ours",
        json!({"page": "events", "query": "kind:server_down"}),
    )
    .await
    .unwrap();
    assert_eq!(shared["shared"], true);
    let names =
        |saved: Vec<Saved>| Vec::from_iter(saved.iter().map(|saved| saved.name.to_string()));
    assert_eq!(names(reader.all("searches").await.unwrap()), ["ours", "mine"]);
    assert_eq!(names(server.api.all("searches").await.unwrap()), ["ours"]);
    assert_refused(reader.delete("searches/ours").await, 403, "operator");
    assert_refused(
        call(&reader, "PUT searches/x", json!({"page": "alerts", "query": "colour:red"})).await,
        400,
        "no filter",
    );
    server.api.delete("searches/ours").await.unwrap();
    assert_refused(server.api.get::<Saved>("searches/ours").await, 404, "no saved search");

    for (field, value, cause) in [
        ("time_zone", json!("Mars/Olympus"), "time_zone must be"),
        ("start", json!("2001-01-01T00:00"), "is over"),
        ("start", json!("tuesday"), "start must be"),
        ("server", json!("z"), "names no server"),
        ("query", json!(" "), "must pick something"),
        ("reason", json!(""), "reason is required"),
    ] {
        let mut window = json!({"reason": "r", "query": "role=db", "duration_ms": 60_000});
        window[field] = value;
        assert_refused(call(&server.api, "PUT windows/w", window).await, 400, cause);
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_window_begins_at_the_instant_that_was_given_in_any_zone() {
    let server = Server::start().await;
    let save = async |start, zone| {
        let window = json!({"reason": "r", "query": "kind:*", "start": start, "time_zone": zone, "duration_ms": 3_600_000});
        call(&server.api, "PUT windows/w", window).await.unwrap()
    };
    // Rome's clocks go back that night, and show 02:30 twice.
    let repeated = save(json!("2099-10-25T01:30Z"), "Europe/Rome").await;
    assert_eq!(repeated["begins_at"], "2099-10-25T01:30:00Z");
    assert_eq!(save(repeated["start"].clone(), "Europe/Rome").await, repeated);

    let running = save(json!(null), "UTC").await;
    let rezoned = save(running["start"].clone(), "Asia/Tokyo").await;
    assert_eq!((&rezoned["active"], &rezoned["begins_at"]), (&json!(true), &running["begins_at"]));
}
