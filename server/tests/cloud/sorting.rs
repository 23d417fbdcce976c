//! Each order of each list, on both databases.

use std::net::TcpListener;

use roost_testkit::Cloud;
use serde_json::{Value, json};

use crate::support::call;

test_on! { [sqlite, postgres]: every_key_that_the_document_names_is_taken }

/// The database is asked even for an empty list, so this finds a key whose SQL is wrong.
async fn every_key_that_the_document_names_is_taken(cloud: Cloud) {
    let server = cloud.server("a").await;
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let target = listener.local_addr().unwrap().to_string();
    let monitor =
        json!({"kind": "tcp", "target": target, "interval_ms": 60_000, "runs_on": "cloud"});
    call(&server.api, "PUT checks/c", monitor).await.unwrap();
    let event = server.api.events("").await.unwrap()[0].id;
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
