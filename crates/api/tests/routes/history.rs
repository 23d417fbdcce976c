//! What the history keeps of things that have changed or gone comes back from the database, into the reports.

use std::sync::Arc;
use std::time::Duration;

use roost_model::{
    AgentName, AlertKind, AlertSubject, Arrival, AvailabilityReport, CheckStatus, EventKind,
    Labels, MoveCause, Report, Time,
};
use roost_state::agents::{Applicant, enrol, remove_agents};
use roost_state::alerting::new_alert;
use roost_state::links::{Claim, End, LinkFacts, record_links};
use roost_state::rows::{AlertRow, SeverityChangeRow};
use roost_state::{Context, State, decide};
use roost_store::availability;
use serde_json::json;
use tokio::time::sleep;
use uuid::Uuid;

use crate::fixtures::{admin, applicant};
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

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_removed_agent_is_kept_with_its_labels_and_its_last_outage() {
    let server = Server::start().await;
    let journal = server.cloud.journal();
    let caller = admin("ada");
    let labels: Labels = serde_json::from_value(json!({"env": "prod"})).unwrap();
    let [gone, kept] = ["gone", "kept"].map(|name| name.parse::<AgentName>().unwrap());
    let applicants = [&gone, &kept].map(|name| Applicant {
        labels: Arc::new(labels.clone()),
        ..applicant(name.as_str(), None)
    });
    journal.plan(&caller, |draft| enrol(draft, &applicants).map(drop)).await.unwrap();
    for end in [None, Some(End::Lost)] {
        let link = LinkFacts {
            agent: gone.clone(),
            secret_hash: applicants[0].secret_hash,
            boot: Uuid::nil(),
            number: 1,
            place: None,
            claim: Claim::Held,
            answered: None,
            address: "192.0.2.7".to_owned(),
            arrival: Arrival { cause: MoveCause::Home, gap_ms: 0 },
            arrived_at: journal.now(),
            version: "1".to_owned(),
            labels: labels.clone(),
            host: None,
            report: Report::default(),
            ordered_at: None,
            closed_at: None,
            end,
        };
        journal.decide(&caller, |draft| record_links(draft, vec![link])).await.unwrap();
    }
    let names = [gone.clone()];
    journal.plan(&caller, |draft| remove_agents(draft, &names).map(drop)).await.unwrap();

    let ever = Time::default()..server.cloud.now() + Duration::from_secs(1);
    let former = availability::former_agents(journal.store(), &ever).await.unwrap();
    let [row] = &former[..] else { panic!("{former:?}") };
    assert_eq!((&row.name, &*row.agent.labels), (&gone, &labels));
    assert_eq!(row.outage.as_ref().unwrap().ended_at, Some(row.removed_at));
    for outside in [ever.start..row.agent.enrolled_at, row.removed_at..ever.end] {
        assert!(availability::former_agents(journal.store(), &outside).await.unwrap().is_empty());
    }

    let report: AvailabilityReport =
        server.api.get("availability?q=env%3Dprod&sort=name").await.unwrap();
    let rows = Vec::from_iter(report.items.iter().map(|it| (&*it.name, it.removed)));
    assert_eq!(rows, [("gone", true), ("kept", false)]);
}
