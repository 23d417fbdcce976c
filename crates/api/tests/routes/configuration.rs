//! Applying a configuration.

use serde_json::json;

use crate::server::{Server, call};

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn only_prune_deletes() {
    let a = Server::start().await;
    call(&a.api, "PUT checks/old", json!({"kind": "host", "interval_ms": 60_000})).await.unwrap();

    call(&a.api, "PUT configuration", json!({"groups": {"west": {}}})).await.unwrap();
    let kept = a.api.configuration().await.unwrap();
    assert_eq!((kept.groups.len(), kept.checks.len()), (2, 1));

    call(&a.api, "PUT configuration", json!({"prune": true, "groups": {"west": {}}}))
        .await
        .unwrap();
    let pruned = a.api.configuration().await.unwrap();
    assert_eq!((pruned.groups.len(), pruned.checks.len()), (1, 0));
    assert_eq!(a.api.server("a").await.unwrap().group, None);
}
