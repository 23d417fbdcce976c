//! What Alertmanager must be sent again and again, since it ends an alert that it stops hearing of.

use std::collections::BTreeSet;

use roost_model::{AlertState, Notice};
use uuid::Uuid;

use super::notices::notice_for;
use super::shared::monitor_of;
use crate::rows::{AlertRow, ToldFields};
use crate::state::State;

/// Those of `alerts` that are open and that a receiver has been told of, as it knows them. A silence changes
/// nothing here, or Alertmanager would announce that the alert is over.
pub fn notices_to_renew(state: &State, receiver: Uuid, alerts: &[Uuid]) -> Vec<Notice> {
    let open = Vec::from_iter(
        alerts.iter().filter_map(|id| state.alerts.get(id)).filter(|it| it.resolved_at.is_none()),
    );
    let own = |alert: &&AlertRow| {
        let told = alert.told.iter().find(|told| told.receiver == receiver)?;
        Some(notice_for(state, alert.id, alert, told))
    };
    // Each site that sees a shared monitor fail renews what any of them announced.
    let failing = BTreeSet::from_iter(open.iter().filter_map(|it| monitor_of(state, &it.subject)));
    let by_sites = state.objects::<ToldFields>().map(|(_, told)| told).filter(|it| {
        failing.contains(&it.monitor)
            && it.last.notice.state == AlertState::Firing
            && it.last.told.iter().any(|told| told.receiver == receiver)
    });
    open.iter().filter_map(own).chain(by_sites.map(|it| it.last.notice)).collect()
}
