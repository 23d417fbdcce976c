//! Paged lists take `sort` and `descending`.

use std::net::TcpListener;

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

/// The database is asked even for an empty list, so this finds a key whose SQL is wrong.
#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn every_key_that_the_document_names_is_taken() {
    let server = Server::start().await;
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let target = listener.local_addr().unwrap().to_string();
    let monitor =
        json!({"kind": "tcp", "target": target, "interval_ms": 60_000, "runs_on": "cloud"});
    call(&server.api, "PUT checks/c", monitor).await.unwrap();
    let event = column(&server, "events", "id").await[0].to_string();
    let document: Value = server.api.get("openapi.json").await.unwrap();

    let mut tried = 0;
    for (path, operations) in document["paths"].as_object().unwrap() {
        let parameters = operations["get"]["parameters"].as_array().into_iter().flatten();
        let sorts = parameters.filter(|it| it["name"] == "sort");
        let path = path.trim_start_matches("/api/v1").trim_start_matches('/');
        let path = path.replace("{name}", "c").replace("events/{id}", &format!("events/{event}"));
        // A drill's agents need a drill, and are sorted in memory.
        if path.contains('{') {
            continue;
        }
        let keys: Vec<_> =
            sorts.filter_map(|it| it["schema"]["enum"].as_array()).flatten().collect();
        for key in keys {
            let sorted = format!("{path}?sort={}&descending=true", key.as_str().unwrap());
            let answer = server.api.get::<Value>(&sorted).await;
            assert!(answer.is_ok(), "{sorted} gave {answer:?}");
            tried += 1;
        }
    }
    assert!(tried > 50, "only {tried} keys were found");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn an_order_that_a_list_does_not_have_is_refused() {
    let server = Server::start().await;
    assert_refused(server.api.get::<Value>("events?sort=size").await, 400, "cannot be sorted");
    assert_refused(server.api.get::<Value>("events?descending=true").await, 400, "needs `sort`");
}
