//! Paged lists take `sort` and `descending`.

use roost_model::Role;
use serde_json::{Value, json};

use crate::server::{Server, assert_refused, call};

/// One field of each item of a list.
async fn column(server: &Server, path: &str, field: &str) -> Value {
    let page: Value = server.api.get(path).await.unwrap();
    page["items"].as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_list_in_memory_is_sorted_before_it_is_cut() {
    let server = Server::start().await;
    for (name, interval_ms) in [("a", 20_000), ("b", 100_000), ("c", 9_000)] {
        let check = json!({"kind": "host", "interval_ms": interval_ms});
        call(&server.api, &format!("PUT checks/{name}"), check).await.unwrap();
    }
    assert_eq!(column(&server, "checks?sort=interval_ms", "name").await, json!(["c", "a", "b"]));
    let path = "checks?sort=interval_ms&descending=true&offset=1&limit=1";
    assert_eq!(column(&server, path, "name").await, json!(["a"]));
    assert_eq!(server.api.get::<Value>(path).await.unwrap()["total"], 3);

    for role in [Role::Viewer, Role::Operator] {
        server.token(role).await;
    }
    let roles = column(&server, "tokens?sort=role", "role").await;
    assert_eq!(roles, json!(["viewer", "operator", "admin"]));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn windows_are_sorted_by_what_they_cover() {
    let server = Server::start().await;
    for (name, query) in [("a", "role=web"), ("b", "role=db")] {
        let window = json!({"reason": "A release", "query": query, "duration_ms": 600_000});
        call(&server.api, &format!("PUT windows/{name}"), window).await.unwrap();
    }
    assert_eq!(column(&server, "windows?sort=query", "name").await, json!(["b", "a"]));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_list_in_the_database_is_sorted_there() {
    let server = Server::start().await;
    for name in ["m.sorted", "Z.sorted", "b.sorted"] {
        call(&server.api, "POST groups", json!({"name": name})).await.unwrap();
    }
    let created = async |order: &str| {
        let path = format!("events?q=kind:group_created+sorted&{order}");
        column(&server, &path, "id").await
    };
    let oldest_first = created("sort=at").await;
    let [m, z, b] = [0, 1, 2].map(|at| oldest_first[at].as_i64().unwrap());
    assert!(m < z && z < b);
    assert_eq!(created("sort=summary").await, json!([b, m, z]));
    assert_eq!(created("sort=summary&descending=true&limit=2").await, json!([z, m]));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn an_order_that_a_list_does_not_have_is_refused() {
    let server = Server::start().await;
    assert_refused(server.api.get::<Value>("events?sort=size").await, 400, "cannot be sorted");
    assert_refused(server.api.get::<Value>("events?descending=true").await, 400, "needs `sort`");
}
