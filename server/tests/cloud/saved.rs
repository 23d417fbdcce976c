//! What people save stays as they left it, and what is private leaves no public trace.

use roost_testkit::Cloud;
use serde_json::{Value, json};

use crate::support::*;

test_on! { [sqlite]:
    a_replaced_search_keeps_its_folder_and_its_audience,
    a_rule_keeps_its_search_and_shows_it_to_whoever_may_edit_the_rule,
    renaming_a_private_search_is_no_event,
}

async fn a_replaced_search_keeps_its_folder_and_its_audience(cloud: Cloud) {
    let server = cloud.server("a").await;
    let (maker, other) =
        (signed_in(&server, "one", "operator").await, signed_in(&server, "two", "operator").await);
    let search = json!({"page": "alerts", "query": "role=db", "folder": "On call", "shared": true});
    call(&maker, "PUT searches/db", search).await.unwrap();

    let replaced = call(&other, "PUT searches/db", json!({"query": "role=sql"})).await.unwrap();
    let kept = ["page", "query", "folder", "shared"].map(|field| replaced[field].clone());
    assert_eq!(json!(kept), json!(["alerts", "role=sql", "On call", true]));
    let private = json!({"query": "x", "shared": false, "folder": null});
    assert_refused(call(&other, "PUT searches/db", private.clone()).await, 403, "Only one can");
    assert_eq!(call(&maker, "PUT searches/db", private).await.unwrap()["folder"], Value::Null);
}

async fn a_rule_keeps_its_search_and_shows_it_to_whoever_may_edit_the_rule(cloud: Cloud) {
    let server = cloud.server("a").await;
    let (maker, other) =
        (signed_in(&server, "one", "operator").await, signed_in(&server, "two", "operator").await);
    for (user, query) in [(&maker, "severity:critical"), (&other, "check:toy")] {
        call(user, "PUT searches/mine", json!({"page": "alerts", "query": query})).await.unwrap();
    }
    let rule = json!({"search": "mine", "webhook": "http://127.0.0.1:1/"});
    call(&maker, "PUT rules/r", rule.clone()).await.unwrap();

    assert_eq!(
        call(&other, "PUT rules/r", rule).await.unwrap()["search_query"],
        "severity:critical"
    );
    let viewer = server.api_for(&cloud.token("viewer").await);
    assert_eq!(viewer.get::<Value>("rules/r").await.unwrap()["search_query"], Value::Null);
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
