//! What is private leaves no public trace.

use roost_testkit::Cloud;
use serde_json::json;

use crate::support::*;

test_on! { [sqlite]:
    renaming_a_private_search_is_no_event,
}

async fn renaming_a_private_search_is_no_event(cloud: Cloud) {
    let server = cloud.server("a").await;
    let user = signed_in(&server, "one", "viewer").await;
    for (name, shared) in [("hushed", false), ("open", true)] {
        call(&user, &format!("PUT searches/{name}"), json!({"query": "x", "shared": shared}))
            .await
            .unwrap();
        let renaming = json!({"kind": "search", "name": name, "to": format!("{name}-2")});
        call(&user, "POST renames", renaming).await.unwrap();
    }
    assert_eq!(server.api.events("hushed").await.unwrap(), []);
    assert_eq!(server.api.events("open-2").await.unwrap().len(), 1);
    assert!(!server.process.log().contains("hushed"));
}
