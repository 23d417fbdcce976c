//! The routes that only the topology needs.

use roost_model::Role;
use serde_json::json;

use crate::server::{Server, assert_refused, call};

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_scenario_changes_nothing_and_names_what_it_cannot_find() {
    let a = Server::start().await;
    let moves = json!([{"group": null, "members": {"servers": ["a"]}}]);
    let answer = call(&a.api, "POST what-if", json!({"assignments": moves, "failed": ["a"]})).await;
    assert_eq!(answer.unwrap()["forecast"]["loads"][0]["server"], "a");
    assert_eq!(a.api.server("a").await.unwrap().group, "east".parse().ok());

    assert_refused(call(&a.api, "POST what-if", json!({"failed": ["nine"]})).await, 404, "nine");
    assert_refused(call(&a.client(Role::Viewer).await, "POST what-if", json!({})).await, 403, "");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn sets_of_agents_refuse_a_bad_search_and_an_unknown_division() {
    let a = Server::start().await;
    let sets =
        async |query: &str| a.api.get::<serde_json::Value>(&format!("topology/sets?{query}")).await;
    assert_eq!(sets("by=label:env").await.unwrap(), json!({"sets": []}));
    assert_refused(sets("by=size").await, 400, "Use check, version or label:KEY");
    assert_refused(sets("q=state:asleep").await, 400, "asleep");
}
