//! What the history keeps of things that have changed or gone comes back from the database, into the reports.

use std::sync::Arc;
use std::time::Duration;

use roost_model::{AlertKind, AlertSubject, CheckStatus, EventKind};
use roost_state::alerting::new_alert;
use roost_state::rows::{AlertRow, SeverityChangeRow};
use roost_state::{Context, State, decide};
use roost_store::availability;
use tokio::time::sleep;
use uuid::Uuid;

use crate::server::Server;

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn an_incident_report_has_the_worst_severity_within_its_range() {
    let server = Server::start().await;
    let (store, opened_at) = (server.cloud.journal().store(), server.cloud.now());
    let after = |ms| opened_at + Duration::from_millis(ms);

    let (transaction, delta) = store.begin(None).await.unwrap();
    let context = Context { now: opened_at, actor: "a".to_owned(), ..Context::default() };
    let decided = decide(Arc::<State>::default().after(delta), context, |draft| {
        Ok(draft.outcome(EventKind::Edited, "Made up an alert.".to_owned()))
    });
    let Ok((_, mut commit)) = decided else { panic!("an event is refused") };
    let (id, rev) = (Uuid::from_u128(1), commit.after.cloud.revision);
    let subject = AlertSubject::of(AlertKind::Check);
    let alert = new_alert(id, subject, CheckStatus::Warning, "Overload".to_owned(), opened_at);
    commit.changes.push(AlertRow { resolved_at: Some(after(60)), rev, ..alert }.into());
    let change = SeverityChangeRow { alert: id, rev, at: after(20), was: CheckStatus::Critical };
    commit.history.severity_changes.push(change.clone());
    transaction.commit(&commit).await.unwrap();
    while server.cloud.now() < after(100) {
        sleep(Duration::from_millis(10)).await;
    }

    let (early, late) = (after(0)..after(10), after(40)..after(60));
    assert_eq!(availability::severity_changes(store, &early).await.unwrap(), [change]);
    assert!(availability::severity_changes(store, &late).await.unwrap().is_empty());
    for (range, worst) in
        [(early, "critical"), (after(0)..after(60), "critical"), (late, "warning")]
    {
        let path = format!("incident-report.md?from={}&to={}", range.start, range.end);
        let report = server.api.text(&path).await.unwrap();
        assert!(report.contains(&format!("| {worst} | Overload |")), "{report}");
    }
}
