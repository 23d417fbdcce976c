//! Who has yet to be told of an alert. Whoever heard it fire hears it get worse, and hears it end.

use roost_model::{AlertKind, AlertState, AlertSubject, CheckStatus, Notice, Time};
use uuid::Uuid;

use super::matching::alert_matches;
use super::receivers::Route;
use crate::rows::{AlertRow, Told};
use crate::state::State;

/// Notes on the alert who is now told, and returns them.
pub fn tell(state: &State, alert: &mut AlertRow, routes: &[Route]) -> Vec<Told> {
    // Schema 7 knows only which rules were told, which stands for their receivers of today.
    alert.told.retain(|told| alert.notified.contains(&told.rule));
    for route in routes.iter().filter(|route| alert.notified.contains(&route.id)) {
        if !alert.told.iter().any(|told| told.rule == route.id) {
            alert.told.extend(route.told());
        }
    }
    if alert.resolved_at.is_some() {
        alert.notified.clear();
        return std::mem::take(&mut alert.told);
    }

    let mut due = Vec::new();
    for told in alert.told.iter_mut().filter(|told| told.outdated) {
        told.outdated = false;
        due.push(told.clone());
    }
    if alert.acknowledged.is_some() {
        return Vec::new();
    }
    for new in audience(state, alert, routes) {
        if !alert.told.iter().any(|told| (told.rule, told.receiver) == (new.rule, new.receiver)) {
            if !alert.notified.contains(&new.rule) {
                alert.notified.push(new.rule);
            }
            alert.told.push(new.clone());
            due.push(new);
        }
    }
    due
}

/// The receivers of the rules that match an alert. If Roost itself cannot store or notify and no rule asks
/// for that, it is every receiver: none of them would hear of anything else.
pub fn audience(state: &State, alert: &AlertRow, routes: &[Route]) -> Vec<Told> {
    use AlertKind::{DatabaseLost, DeliveryFailing, StorageFailing};
    let AlertSubject { kind, destination, .. } = &alert.subject;
    let others = || routes.iter().filter(|route| destination.as_ref() != Some(&route.lane_name));
    let matching = others().filter(|route| alert_matches(state, alert, &route.search, false));
    let mut told: Vec<_> = matching.flat_map(Route::told).collect();
    let is_vital =
        matches!(kind, StorageFailing | DeliveryFailing) && alert.severity == CheckStatus::Critical;
    if *kind == DatabaseLost || is_vital && told.is_empty() {
        told = others().flat_map(Route::told).collect();
        told.sort_by_key(|told| told.receiver);
        told.dedup_by_key(|told| told.receiver);
    }
    told
}

/// An alert that has just opened.
pub fn new_alert(
    subject: AlertSubject,
    severity: CheckStatus,
    summary: String,
    at: Time,
) -> AlertRow {
    AlertRow {
        id: Uuid::new_v4(),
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
        rev: 0,
    }
}

/// What there is to tell of an alert as it stands.
pub fn notice_of(alert: &AlertRow) -> Notice {
    Notice {
        id: Uuid::new_v4(),
        alert_id: alert.id,
        state: if alert.resolved_at.is_some() { AlertState::Resolved } else { AlertState::Firing },
        summary: alert.summary.clone(),
        severity: alert.severity,
        subject: alert.subject.clone(),
        at: alert.resolved_at.unwrap_or(alert.opened_at),
    }
}

/// The alert, perhaps another site's, that a notice told of.
pub fn alert_of(notice: &Notice) -> AlertRow {
    let Notice { alert_id, subject, severity, summary, at, .. } = notice.clone();
    AlertRow { id: alert_id, ..new_alert(subject, severity, summary, at) }
}
