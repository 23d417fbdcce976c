//! Keeps each incident in step with its alerts.

use std::collections::BTreeMap;

use roost_model::{AlertKind, AlertSubject};
use uuid::Uuid;

use super::announce::Announcer;
use super::conditions::Conditions;
use super::summary::{Member, summarize};
use crate::change::Change;
use crate::draft::Draft;
use crate::rows::{AlertRow, IncidentPeak, IncidentRow};
use crate::state::State;

/// For some incidents, the conditions that will join them if they last.
pub type Expected<'a> = BTreeMap<Uuid, Vec<&'a AlertSubject>>;

/// What a draft has done to the alerts of one incident.
#[derive(Debug, Default)]
struct Developments {
    joined: usize,
    /// An alert leaves when another site turns out to have announced it under that site's id.
    left: usize,
    /// An open alert is new or has another summary, or the cause of the others is over.
    is_reworded: bool,
}

/// Opens, rewords and resolves incidents, and queues what their receivers have yet to be told. The
/// announcer's state is the draft's, with its alerts as they now are.
pub fn settle_incidents(
    draft: &mut Draft,
    announcer: &Announcer,
    conditions: &Conditions,
    expected: &Expected,
) {
    let (state, mut developments) = (announcer.state, developments(draft));
    let mut incidents = BTreeMap::from_iter(state.incidents.keys().map(|id| (*id, Vec::new())));
    for alert in state.alerts.values() {
        if let Some(id) = alert.incident {
            incidents.entry(id).or_default().push(alert);
        }
    }
    for (id, mut alerts) in incidents {
        if alerts.iter().all(|it| it.resolved_at.is_some() || it.is_aftermath()) {
            alerts.retain(|it| !it.is_aftermath());
        }
        let open = Vec::from_iter(alerts.iter().copied().filter(|it| it.resolved_at.is_none()));
        let before = state.incidents.get(&id);
        let Some(mut incident) = before.cloned().or_else(|| Some(begun_by(id, open.first()?)))
        else {
            continue;
        };
        let Developments { joined, left, is_reworded } =
            developments.remove(&id).unwrap_or_default();
        incident.alert_count = (incident.alert_count + joined).saturating_sub(left);
        incident.severity =
            open.iter().map(|alert| alert.severity).max().unwrap_or(incident.severity);
        incident.resolved_at = open.is_empty().then(|| incident.resolved_at.unwrap_or(draft.now));
        if is_reworded {
            let subjects = open
                .iter()
                .map(|it| &it.subject)
                .chain(expected.get(&id).into_iter().flatten().copied());
            reword(
                state,
                &mut incident,
                Vec::from_iter(subjects.filter_map(|it| conditions.get_key_value(it))),
            );
        }
        if incident.resolved_at.is_some() {
            let IncidentPeak { subject, severity, summary, agent_query } = incident.peak.clone();
            incident = IncidentRow { subject, severity, summary, agent_query, ..incident };
        }
        incident.peak.severity = incident.peak.severity.max(incident.severity);
        announcer.announce(draft, &mut incident, &alerts);
        if before != Some(&incident) {
            draft.apply(incident);
        }
    }
}

fn developments(draft: &Draft) -> BTreeMap<Uuid, Developments> {
    let mut all = BTreeMap::<_, Developments>::new();
    for change in draft.changes() {
        let Change::Alert(alert) = change else { continue };
        let before = draft.base().alerts.get(&alert.id);
        let was_in = before.and_then(|before| before.incident);
        if let Some(left) = was_in.filter(|_| was_in != alert.incident) {
            all.entry(left).or_default().left += 1;
        }
        let Some(id) = alert.incident else { continue };
        if alert.resolved_at.is_some() {
            all.entry(id).or_default().is_reworded |= end_of_cause(&alert.subject).is_some();
            continue;
        }
        let (own, has_joined) = (all.entry(id).or_default(), was_in != alert.incident);
        let has_other_words = before.is_some_and(|before| before.summary != alert.summary);
        own.joined += usize::from(has_joined);
        own.is_reworded |= has_joined || has_other_words;
    }
    all
}

pub(super) fn begun_by(id: Uuid, first: &AlertRow) -> IncidentRow {
    IncidentRow {
        id,
        subject: first.subject.clone(),
        severity: first.severity,
        summary: first.summary.clone(),
        began_at: first.opened_at,
        opened_at: first.opened_at,
        resolved_at: None,
        alert_count: 0,
        size: 1,
        agent_query: None,
        peak: IncidentPeak {
            subject: first.subject.clone(),
            severity: first.severity,
            summary: first.summary.clone(),
            agent_query: None,
        },
        told: Vec::new(),
        rev: 0,
    }
}

/// How a summary begins once this cause is over, while alerts that followed from it are still open.
fn end_of_cause(cause: &AlertSubject) -> Option<String> {
    match (cause.kind, &cause.server) {
        (AlertKind::ServerDown, Some(server)) => {
            Some(format!("The alert that the server {server} was down has resolved."))
        }
        (AlertKind::ServerDown, None) => {
            Some("The alerts that the servers were down have resolved.".to_owned())
        }
        (AlertKind::StorageFailing, _) => Some("Storage works again.".to_owned()),
        _ => None,
    }
}

fn reword(state: &State, incident: &mut IncidentRow, mut members: Vec<Member>) {
    let has_cause = members.iter().any(|(subject, _)| subject.kind == incident.subject.kind);
    let ended = end_of_cause(&incident.subject).filter(|_| !has_cause);
    if ended.is_some() {
        members.retain(|(subject, _)| !subject.kind.is_occurrence());
    }
    if let Some(summary) = summarize(state, &members) {
        match ended {
            Some(ended) => incident.summary = format!("{ended} {}", summary.text),
            None => (incident.subject, incident.summary) = (summary.subject, summary.text),
        }
        incident.agent_query = summary.agent_query;
        incident.began_at = incident.began_at.min(summary.began_at);
        if (members.len(), incident.severity) >= (incident.size, incident.peak.severity) {
            let IncidentRow { subject, summary, agent_query, .. } = incident.clone();
            incident.peak = IncidentPeak { subject, summary, agent_query, ..incident.peak };
        }
        incident.size = incident.size.max(members.len());
    }
}
