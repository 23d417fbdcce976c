//! The range of a report, and users' text in it.

use roost_model::AvailabilityReport;
use serde_json::{Value, json};

use crate::server::{Server, assert_refused, call};

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_range_outside_the_record_is_answered_with_the_range_that_exists() {
    let server = Server::start().await;
    for route in ["availability", "agents/web/availability", "incident-report.md"] {
        for (range, cause) in [
            ("to=2001-01-01T00:00:00Z", "before the oldest record. The record reaches from 2"),
            ("from=2999-01-01T00:00:00Z", "in the future. The record reaches from 2"),
            ("from=soonish", "soonish"),
        ] {
            assert_refused(server.api.get::<Value>(&format!("{route}?{range}")).await, 400, cause);
        }
    }
    let both = server.api.text("incident-report.md?failover=1&window=hour").await;
    assert_refused(both, 400, "not both");

    let path = "availability?by=server&from=2001-01-01T00:00:00Z";
    let AvailabilityReport { coverage, items, .. } = server.api.get(path).await.unwrap();
    assert!(coverage.note.unwrap().contains(&format!("reaches from {}", coverage.from)));
    assert_eq!(u128::from(items[0].up_ms), coverage.to.since(coverage.from).as_millis());
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_reason_stays_text_in_an_incident_report() {
    let server = Server::start().await;
    let patch = json!({"mode": "maintenance", "force": true, "reason": "<img src=x> | [a](b)"});
    call(&server.api, "PATCH servers/a", patch).await.unwrap();

    let html = server.api.text("incident-report.html").await.unwrap();
    assert!(html.contains("&lt;img src=x&gt;") && html.contains("admin (127.0.0.1)"), "{html}");
    let markdown = server.api.text("incident-report.md").await.unwrap();
    assert!(markdown.contains(r"\<img src=x\> \| \[a\](b)"), "{markdown}");
}
