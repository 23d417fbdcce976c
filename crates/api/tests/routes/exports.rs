//! Long lists: as CSV, and page by page.

use roost_model::{Page, TimelineEntry};
use serde_json::{Value, json};

use crate::server::{Server, assert_refused, call};

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_list_of_many_batches_is_one_file_in_its_own_order() {
    let server = Server::start().await;
    let groups = Value::from_iter((0..1_100).map(|n| (format!("g{n:04}"), json!({}))));
    call(&server.api, "PUT configuration", json!({"groups": groups})).await.unwrap();
    let file = server.api.csv("groups").await.unwrap();
    let lines = Vec::from_iter(file.lines().filter(|line| line.starts_with("\"g")));
    assert_eq!(lines.len(), 1_100);
    assert!(lines.is_sorted());
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_route_that_streams_by_itself_has_a_header_and_refuses_a_bad_search() {
    let server = Server::start().await;
    let file = server.api.csv("agents").await.unwrap();
    assert!(file.lines().count() == 1 && file.contains("\"failover_list\""), "{file}");
    assert_refused(server.api.csv("agents?q=grop:east").await, 400, "no filter");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn later_pages_of_the_timeline_go_on_from_the_first() {
    let server = Server::start().await;
    let create =
        async |name: &str| call(&server.api, "POST groups", json!({"name": name})).await.unwrap();
    let page = async |offset: u32| -> Page<TimelineEntry> {
        let path = format!("timeline?q=kind:group_created+paged&limit=1&offset={offset}");
        server.api.get(&path).await.unwrap()
    };
    create("one.paged").await;
    create("two.paged").await;
    let first = page(0).await;
    create("three.paged").await;
    let second = page(1).await;
    assert_eq!((first.total, second.total), (2, 2));
    assert_ne!(first.items, second.items);
    assert_eq!(page(0).await.total, 3);
}
