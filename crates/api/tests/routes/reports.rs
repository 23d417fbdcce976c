//! The range of a report, and users' text in it.

use roost_model::{AvailabilityReport, EventKind};
use serde_json::{Value, json};

use crate::fixtures::admin;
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
    assert_refused(both, 400, "only one of");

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
    assert!(
        html.contains("&lt;img src=x&gt;") && html.contains("admin (token, 127.0.0.1)"),
        "{html}"
    );
    let markdown = server.api.text("incident-report.md").await.unwrap();
    assert!(markdown.contains(r"(\<img src=x\> \| \[a\](b))"), "{markdown}");
    assert!(!markdown.contains("the record of site-"), "{markdown}");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn an_incident_report_says_that_events_were_purged() {
    let server = Server::start().await;
    let whole = server.api.text("incident-report.md").await.unwrap();
    assert!(!whole.contains("incomplete"), "{whole}");

    call(&server.api, "DELETE events", json!({})).await.unwrap();
    let purged = server.api.text("incident-report.md").await.unwrap();
    assert_eq!(purged.matches("The record is incomplete").count(), 2, "{purged}");
    assert!(!purged.contains("No user or token changed anything"), "{purged}");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_large_incident_keeps_its_beginning_with_every_field() {
    let server = Server::start().await;
    let window = json!({"reason": "disks", "query": "env=prod", "duration_ms": 3_600_000});
    call(&server.api, "PUT windows/disks", window).await.unwrap();
    let events: Value = server.api.get("events").await.unwrap();
    let mut events = events["items"].as_array().unwrap().iter();
    let event = events.find(|it| it["changes"][0]["subject"].to_string().contains("disks"));
    let fields = event.unwrap()["change_count"].as_u64().unwrap();
    assert!(fields > 5, "a list shows five of them");

    let caller = admin("ada");
    let flood = server.cloud.journal().decide(&caller, |draft| {
        for step in 0..1_000 {
            draft.outcome(EventKind::Edited, format!("Step {step}."));
        }
        Ok(())
    });
    flood.await.unwrap();

    let report = server.api.text("incident-report.md").await.unwrap();
    assert!(report.contains("Step 0.") && !report.contains("Step 999."), "{report}");
    assert_eq!(report.matches("disks, ").count() as u64, fields, "{report}");
}
