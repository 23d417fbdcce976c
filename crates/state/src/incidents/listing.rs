//! Searching and showing incidents.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use roost_model::search::{AlertField, On, Search};
use roost_model::{Incident, Time};
use uuid::Uuid;

use crate::alerting::Silences;
use crate::rows::{AlertRow, IncidentRow};
use crate::state::State;

/// How the open alerts of one incident stand.
#[derive(Debug, Clone, Copy, Default)]
struct Counts {
    open: usize,
    acknowledged: usize,
    silenced: usize,
}

/// The one incident that a search is confined to, if it is.
pub fn named_incident(search: &Search<AlertField>) -> Option<Uuid> {
    let named =
        search.terms.iter().find(|it| it.on == On::Field(AlertField::Incident) && !it.negated)?;
    named.values.first().filter(|_| named.values.len() == 1)?.parse().ok()
}

/// The incidents of which the search finds an alert. The open ones come first: those that need somebody,
/// and among them the worst and the largest. The `resolved` follow in the order given.
pub fn list_incidents(
    state: &State,
    resolved: Vec<IncidentRow>,
    resolved_alerts: &[AlertRow],
    search: &Search<AlertField>,
    now: Time,
) -> Vec<Incident> {
    let silences = Silences::at(state, now);
    let matching =
        state.open_alerts().chain(resolved_alerts).filter(|it| silences.finds(search, it));
    let found = BTreeSet::from_iter(matching.filter_map(|alert| alert.incident));
    let is_found = |row: &IncidentRow| search.terms.is_empty() || found.contains(&row.id);

    let counts = count_members(state, &silences);
    let is_open = |row: &&IncidentRow| row.resolved_at.is_none() && is_found(row);
    let mut incidents = Vec::from_iter(
        state.incidents.values().filter(is_open).map(|row| describe(row.clone(), &counts)),
    );
    incidents.sort_by_key(|it| {
        let is_dealt_with = it.acknowledged_count.max(it.silenced_count) == it.open_count;
        (is_dealt_with, Reverse((it.severity, it.alert_count, it.opened_at)))
    });
    let open = BTreeSet::from_iter(incidents.iter().map(|it| it.id));
    let over = resolved.into_iter().filter(|row| is_found(row) && !open.contains(&row.id));
    incidents.extend(over.map(|row| describe(row, &counts)));
    incidents
}

pub fn describe_incident(state: &State, row: IncidentRow, now: Time) -> Incident {
    describe(row, &count_members(state, &Silences::at(state, now)))
}

fn count_members(state: &State, silences: &Silences) -> BTreeMap<Uuid, Counts> {
    let mut all = BTreeMap::<_, Counts>::new();
    for (id, alert) in state.open_alerts().filter_map(|alert| Some((alert.incident?, alert))) {
        let counts = all.entry(id).or_default();
        counts.open += 1;
        counts.acknowledged += usize::from(alert.acknowledged.is_some());
        counts.silenced += usize::from(silences.of(alert).is_some());
    }
    all
}

fn describe(row: IncidentRow, counts: &BTreeMap<Uuid, Counts>) -> Incident {
    let IncidentRow {
        id, severity, summary, began_at, opened_at, resolved_at, alert_count, ..
    } = row;
    let Counts { open, acknowledged, silenced } = counts.get(&id).copied().unwrap_or_default();
    Incident {
        id,
        kind: row.subject.kind,
        severity,
        summary,
        began_at,
        opened_at,
        resolved_at,
        alert_count,
        open_count: open,
        acknowledged_count: acknowledged,
        silenced_count: silenced,
        replay_query: row.agent_query.clone(),
        agent_query: row
            .agent_query
            .map(|past| if resolved_at.is_none() { format!("incident:{id}") } else { past }),
    }
}
