//! The audit trail outlasts whatever an admin can ask for, and is exported whole.

use roost_model::{ActorKind, Event, EventKind, Role};
use serde_json::{Value, json};

use crate::server::{Server, assert_refused, call};

const DAY_MS: u64 = 86_400_000;

async fn trail(server: &Server, query: &str) -> Vec<Event> {
    let lines = server.api.text(&format!("audit.jsonl?{query}")).await.unwrap();
    assert!(lines.is_empty() || lines.ends_with('\n'));
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_purge_by_hand_leaves_the_audit_trail() {
    let server = Server::start().await;
    call(&server.api, "POST groups", json!({"name": "west"})).await.unwrap();
    let before = trail(&server, "").await;
    assert_eq!(before.last().unwrap().kind, EventKind::GroupCreated);

    let outcome = call(&server.api, "DELETE events", json!({})).await.unwrap();

    let summary = outcome["summary"].as_str().unwrap();
    assert!(summary.contains("The audit trail keeps") && summary.contains("90 d"), "{summary}");
    assert!(server.api.events("kind:server_joined").await.unwrap().is_empty());
    let mut after = trail(&server, "").await;
    assert_eq!(after.pop().unwrap().kind, EventKind::EventsPurged);
    assert_eq!(after, before);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn the_api_only_lengthens_the_audit_retention() {
    let server = Server::start().await;
    let days = |days: u64| json!({"audit_retention_ms": days * DAY_MS});
    let shorter = call(&server.api, "PATCH settings", days(89)).await;
    assert_refused(shorter, 409, "--audit-retention");
    call(&server.api, "PATCH settings", days(365)).await.unwrap();
    call(&server.api, "PATCH settings", days(365)).await.unwrap();
    let by_file = call(&server.api, "PUT configuration", json!({"settings": days(90)})).await;
    assert_refused(by_file, 409, "is 365 d");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn the_export_has_every_event_once_with_all_its_changes() {
    let server = Server::start().await;
    let labels = Value::from_iter((0..4).map(|n| (format!("key{n}"), json!("value"))));
    let token = json!({
        "name": "hosts", "role": "agent", "group": "east", "labels": labels,
        "ephemeral_ms": 60_000, "reclaims_names": true
    });
    call(&server.api, "POST tokens", token).await.unwrap();
    for number in 0..210 {
        call(&server.api, "POST groups", json!({"name": format!("g{number}")})).await.unwrap();
    }

    let all = trail(&server, "").await;
    assert!(all.is_sorted_by(|one, next| one.id < next.id));
    assert!(all.iter().all(|it| it.changes.len() == it.change_count));
    assert!(all.iter().any(|it| it.change_count > 5), "none has more than a list shows");
    assert!(all.iter().all(|it| it.kind != EventKind::ServerJoined));
    assert_eq!(trail(&server, "q=kind:group_created+actor:admin").await.len(), 210);
    assert_eq!(trail(&server, &format!("after={}&limit=205", all[1].id)).await, all[2..207]);
    assert!(trail(&server, "until=2001-01-01T00:00:00Z").await.is_empty());
    assert_refused(server.api.text("audit.jsonl?after=last").await, 400, "after");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_user_is_told_from_a_token_of_the_same_name() {
    let server = Server::start().await;
    let user = server.user("admin", Role::Admin).await;
    call(&user, "POST groups", json!({"name": "north"})).await.unwrap();
    call(&server.api, "POST groups", json!({"name": "west"})).await.unwrap();

    let both = trail(&server, "q=kind:group_created+actor:admin").await;
    let kinds = Vec::from_iter(both.iter().map(|it| it.actor_kind));
    assert_eq!(kinds, [Some(ActorKind::User), Some(ActorKind::Token)]);
    assert_eq!(trail(&server, "q=kind:group_created+by:user").await, both[..1]);
    assert_eq!(trail(&server, "q=kind:signed_in+by:user").await.len(), 1);
    assert_eq!(server.api.events("kind:server_joined -by:token").await.unwrap().len(), 1);
}
