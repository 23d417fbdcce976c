//! What a rule would have been told, had it been there.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use roost_model::search::{AlertField, Search};
use roost_model::{PreviewedIncident, RulePreview};

use crate::alerting::alert_matches;
use crate::rows::{AlertRow, IncidentRow};
use crate::state::State;

const SHOWN: usize = 3;

/// Each of the past `alerts` is matched as it was when it opened. `partial` says that there were more.
pub fn preview_rule(
    state: &State,
    search: &Search<AlertField>,
    alerts: Vec<AlertRow>,
    incidents: &[IncidentRow],
    partial: bool,
) -> RulePreview {
    let as_opened =
        alerts.into_iter().map(|alert| AlertRow { resolved_at: None, acknowledged: None, ..alert });
    let (silenced, told): (Vec<_>, Vec<_>) = as_opened
        .filter(|alert| alert_matches(state, alert, search, false))
        .partition(|alert| alert.routing.window.is_some());

    let summaries = BTreeMap::from_iter(incidents.iter().map(|it| (it.id, &it.summary)));
    let mut sent = BTreeMap::new();
    for alert in &told {
        let id = alert.incident.unwrap_or(alert.id);
        let incident = sent.entry(id).or_insert_with(|| PreviewedIncident {
            opened_at: alert.opened_at,
            summary: summaries.get(&id).copied().unwrap_or(&alert.summary).clone(),
            alert_count: 0,
        });
        incident.opened_at = incident.opened_at.min(alert.opened_at);
        incident.alert_count += 1;
    }
    let (incident_count, mut latest) = (sent.len(), Vec::from_iter(sent.into_values()));
    latest.sort_by_key(|incident| Reverse(incident.opened_at));
    latest.truncate(SHOWN);
    RulePreview {
        alert_count: told.len(),
        incident_count,
        silenced_count: silenced.len(),
        partial,
        latest,
    }
}
