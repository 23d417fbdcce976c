//! Taking a change of membership back.

use serde_json::json;

use crate::server::{Server, call};

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_reversal_is_previewed_and_made_once() {
    let a = Server::start().await;
    call(&a.api, "POST groups", json!({"name": "west"})).await.unwrap();
    let drag = json!({"assignments": [{"group": "west", "members": {"servers": ["a"]}}]});
    let moved = call(&a.api, "POST memberships", drag).await.unwrap();
    assert_eq!(moved["undo"]["assignments"][0]["group"], "east");
    let reversal = &moved["reversal"];

    let preview = call(&a.api, "POST membership-reversals?dry_run=true", reversal.clone()).await;
    assert_eq!(preview.unwrap()["events"], json!(["Moved a to east."]));
    assert_eq!(a.api.server("a").await.unwrap().group, "west".parse().ok());

    for summary in ["Moved a to east.", "Nothing was moved back. Skipped a: back already."] {
        let outcome = call(&a.api, "POST membership-reversals", reversal.clone()).await.unwrap();
        assert_eq!(outcome["summary"], summary);
        assert_eq!(a.api.server("a").await.unwrap().group, "east".parse().ok());
    }
}
