//! Who has yet to be told of an alert. Whoever heard it fire hears it get worse, and hears it end.

use roost_model::{AlertKind, AlertSubject, CheckStatus, Time};
use uuid::Uuid;

use super::matching::alert_matches;
use super::receivers::{Route, is_reminder_due};
use crate::rows::{AlertRow, Told};
use crate::state::State;

/// A receiver that is to be told how an alert stands.
#[derive(Debug)]
pub struct Due {
    pub to: Told,
    pub is_reminder: bool,
}

impl Due {
    fn news(to: Told) -> Self {
        Self { to, is_reminder: false }
    }
}

/// Notes on the alert who is now told, and returns them. Those that take incidents are told through that.
pub fn tell(state: &State, alert: &mut AlertRow, routes: &[Route], now: Time) -> Vec<Due> {
    // Schema 7 knows only which rules were told, which stands for their receivers of today.
    alert.told.retain(|told| alert.notified.contains(&told.rule));
    for route in routes.iter().filter(|route| alert.notified.contains(&route.id)) {
        if !alert.told.iter().any(|told| told.rule == route.id) {
            alert.told.extend(route.told().map(|told| Told { kind: None, at: now, ..told }));
            alert.routing.rules.insert(route.name.clone());
        }
    }
    if alert.resolved_at.is_some() {
        alert.notified.clear();
        return std::mem::take(&mut alert.told).into_iter().map(Due::news).collect();
    }

    let mut due = Vec::new();
    for told in &mut alert.told {
        let is_reminder = !told.outdated
            && alert.acknowledged.is_none()
            && !told.takes_incidents()
            && is_reminder_due(routes, told, told.at, now);
        if told.outdated || is_reminder {
            (told.outdated, told.at) = (false, now);
            due.push(Due { to: told.clone(), is_reminder });
        }
    }
    if alert.acknowledged.is_some() {
        return Vec::new();
    }
    for new in audience(state, alert, routes) {
        if !alert.told.iter().any(|told| (told.rule, told.receiver) == (new.rule, new.receiver)) {
            if !alert.notified.contains(&new.rule) {
                alert.notified.push(new.rule);
            }
            alert.routing.rules.insert(new.rule_name.clone());
            alert.told.push(Told { at: now, ..new.clone() });
            due.push(Due::news(new));
        }
    }
    due
}

/// The same for a silenced alert. Alertmanager goes on paging until it hears of the end, so it hears at once.
pub fn tell_in_silence(alert: &mut AlertRow) -> Vec<Due> {
    if alert.resolved_at.is_none() {
        return Vec::new();
    }
    let (ended, waiting): (Vec<Told>, Vec<Told>) =
        std::mem::take(&mut alert.told).into_iter().partition(Told::is_alertmanager);
    let has = |all: &[Told], rule: Uuid| all.iter().any(|told| told.rule == rule);
    alert.notified.retain(|rule| !has(&ended, *rule) || has(&waiting, *rule));
    alert.told = waiting;
    ended.into_iter().map(Due::news).collect()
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
