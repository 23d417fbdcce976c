//! What is said of an alert in a notification.

use roost_model::{AlertKind, AlertState, AlertSubject, CheckStatus, Labels, Notice, Time};
use uuid::Uuid;

use super::matching::labels_of;
use crate::rows::{AlertRow, KnownAs, Routing, RuleFields, Told};
use crate::settings::console_url;
use crate::state::State;

/// An alert that has just opened, as an incident by itself.
pub fn new_alert(
    id: Uuid,
    subject: AlertSubject,
    severity: CheckStatus,
    summary: String,
    at: Time,
) -> AlertRow {
    AlertRow {
        id,
        subject,
        severity,
        summary,
        flapping: false,
        opened_at: at,
        resolved_at: None,
        acknowledged: None,
        notified: Vec::new(),
        told: Vec::new(),
        agent_then: None,
        incident: Some(id),
        output: None,
        comments: Vec::new(),
        routing: Routing::default(),
        rev: 0,
    }
}

/// What there is to tell a rule of an alert as it stands.
pub fn notice_of(state: &State, id: Uuid, alert: &AlertRow, rule: Option<Uuid>) -> Notice {
    let page = match alert.subject.kind {
        // Neither is on record when it is sent.
        AlertKind::DatabaseLost | AlertKind::Test => String::new(),
        _ => format!("/{}", alert.id),
    };
    Notice {
        id,
        alert_id: alert.id,
        state: if alert.resolved_at.is_some() { AlertState::Resolved } else { AlertState::Firing },
        summary: alert.summary.clone(),
        severity: alert.severity,
        subject: alert.subject.clone(),
        at: alert.resolved_at.unwrap_or(alert.opened_at),
        opened_at: Some(alert.opened_at),
        incident_id: alert.incident,
        labels: Labels::clone(&labels_of(state, alert)),
        output: alert.output.clone(),
        runbook_url: rule
            .and_then(|rule| runbook_url(state, rule, &alert.subject))
            .or_else(|| console_link(state, &alert.subject.kind.manual_path()?)),
        console_url: alerts_page(state, &page),
        reminder: false,
        incident: None,
    }
}

/// The same for one receiver. Alertmanager gets it under the labels that it knows.
pub fn notice_for(state: &State, id: Uuid, alert: &AlertRow, to: &Told) -> Notice {
    let mut notice = notice_of(state, id, alert, Some(to.rule));
    if let Some(KnownAs { severity, check, labels }) = &to.known_as {
        (notice.severity, notice.labels) = (*severity, Labels::clone(labels));
        notice.subject.check.clone_from(check);
    }
    notice
}

/// The notice that ends what another began.
pub fn ending_of(firing: Notice, id: Uuid, at: Time) -> Notice {
    Notice { id, state: AlertState::Resolved, at, reminder: false, ..firing }
}

/// The alert, perhaps another site's, that a notice told of.
pub fn alert_of(notice: &Notice) -> AlertRow {
    let Notice { alert_id, subject, severity, summary, at, incident_id, .. } = notice.clone();
    AlertRow { incident: incident_id, ..new_alert(alert_id, subject, severity, summary, at) }
}

/// The URL of the console's Alerts page, with `rest` after it.
pub fn alerts_page(state: &State, rest: &str) -> Option<String> {
    console_link(state, &format!("/alerts{rest}"))
}

fn console_link(state: &State, path: &str) -> Option<String> {
    let of_master = || Some(state.servers.get(state.master()?)?.endpoint.url());
    Some(format!("{}{path}", console_url(state).or_else(of_master)?))
}

fn runbook_url(state: &State, rule: Uuid, subject: &AlertSubject) -> Option<String> {
    let kind = subject.kind.as_str();
    let check = subject.check.as_ref().map_or(kind, |check| check.as_str());
    Some(
        state
            .object::<RuleFields>(rule)?
            .runbook_url?
            .replace("{check}", check)
            .replace("{kind}", kind),
    )
}
