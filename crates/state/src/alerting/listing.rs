//! Searching and showing alerts, and which of them are silenced.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use roost_model::search::{AlertField, Search};
use roost_model::{
    Alert, AlertKind, Page, Paging, Problem, SearchQuery, StatusCounts, Time, WindowName,
};
use uuid::Uuid;

use super::matching::alert_matches;
use super::windows::{running_windows, server_of};
use crate::access::is_within;
use crate::rows::{AlertRow, WindowFields};
use crate::state::State;

/// The windows that are running, with their queries parsed.
pub struct Silences<'a> {
    state: &'a State,
    windows: Vec<(WindowFields, Option<Search<AlertField>>)>,
}

impl<'a> Silences<'a> {
    pub fn at(state: &'a State, now: Time) -> Self {
        let parsed = |window: WindowFields| {
            let search = window.query.as_ref().and_then(|query| query.parse().ok());
            (window, search)
        };
        Self {
            state,
            windows: running_windows(state, now).map(|(window, _)| parsed(window)).collect(),
        }
    }

    /// The windows as they are defined, to tell when what is silenced may have changed.
    pub fn into_windows(self) -> Vec<WindowFields> {
        self.windows.into_iter().map(|(window, _)| window).collect()
    }

    pub fn of(&self, alert: &AlertRow) -> Option<&WindowName> {
        let server = &alert.subject.server;
        let covers = |(window, search): &&(WindowFields, Option<Search<AlertField>>)| {
            let is_picked = |search| alert_matches(self.state, alert, search, false);
            let is_about = server.is_some() && server.as_ref() == server_of(self.state, window)
                || window.subjects.contains(&alert.subject)
                || search.as_ref().is_some_and(is_picked);
            is_about && is_within(window.groups.as_ref(), self.group_of(alert))
        };
        self.windows.iter().find(covers).map(|(window, _)| &window.name)
    }

    /// The group that an alert is about, or else that of its agent or its server.
    fn group_of(&self, alert: &AlertRow) -> Option<Uuid> {
        let subject = &alert.subject;
        match (&subject.group, &subject.agent) {
            (Some(group), _) => Some(self.state.group(group).ok()?.id),
            (None, Some(agent)) => match self.state.agents.get(agent) {
                Some(agent) => agent.group_id,
                None => alert.agent_then.as_ref()?.group_id,
            },
            (None, None) => self.state.servers.get(subject.server.as_ref()?)?.group_id,
        }
    }

    /// Whether a search finds an alert, which may ask whether it is silenced.
    pub(crate) fn finds(&self, search: &Search<AlertField>, row: &AlertRow) -> bool {
        alert_matches(self.state, row, search, row.resolved_at.is_none() && self.of(row).is_some())
    }

    pub fn describe(&self, row: AlertRow) -> Alert {
        let silenced_by = self.of(&row).filter(|_| row.resolved_at.is_none()).cloned();
        let of_member = || match (&row.subject.agent, &row.subject.server) {
            (Some(agent), _) => self.state.agents.get(agent)?.group_id,
            (None, server) => self.state.servers.get(server.as_ref()?)?.group_id,
        };
        let belongs_to =
            row.subject.group.clone().or_else(|| self.state.group_name(of_member()).cloned());
        let AlertRow {
            id,
            subject,
            severity,
            summary,
            flapping,
            opened_at,
            resolved_at,
            acknowledged,
            incident,
            comments,
            ..
        } = row;
        Alert {
            id,
            manual_path: subject.kind.manual_path(),
            subject,
            severity,
            summary,
            flapping,
            opened_at,
            resolved_at,
            acknowledged,
            silenced_by,
            incident_id: incident,
            comments,
            belongs_to,
        }
    }
}

/// The open alerts and then the `resolved`, each newest first. An `unstored` one has been told from memory.
pub fn list_alerts(
    state: &State,
    resolved: Vec<AlertRow>,
    unstored: Option<AlertRow>,
    query: &SearchQuery,
    paging: Paging,
    now: Time,
) -> Result<Page<Alert>, Problem> {
    let search = Search::checked(query.q.as_deref().unwrap_or_default())?;

    let newer = resolved.iter().filter(|row| row.rev > state.cloud.revision);
    let just_over = BTreeSet::from_iter(newer.map(|row| row.id));
    let mut rows: Vec<_> =
        state.open_alerts().filter(|alert| !just_over.contains(&alert.id)).collect();
    let is_stored = |id| state.alerts.contains_key(&id) || resolved.iter().any(|row| row.id == id);
    rows.extend(unstored.as_ref().filter(|alert| !is_stored(alert.id)));
    rows.sort_by_key(|&alert| (Reverse(alert.opened_at), &alert.subject));
    rows.extend(&resolved);

    let silences = Silences::at(state, now);
    rows.retain(|row| silences.finds(&search, row));
    Ok(paging.cut(rows).map(|row| silences.describe(row.clone())))
}

/// How many alerts nobody has dealt with.
pub fn alert_count(state: &State, now: Time) -> usize {
    let silences = Silences::at(state, now);
    state
        .open_alerts()
        .filter(|alert| alert.acknowledged.is_none() && silences.of(alert).is_none())
        .count()
}

/// The open alerts on checks that no window silences, by severity.
pub fn check_alerts(state: &State, now: Time) -> StatusCounts {
    let (silences, mut counts) = (Silences::at(state, now), StatusCounts::default());
    let on_checks = state.open_alerts().filter(|alert| alert.subject.kind == AlertKind::Check);
    on_checks.filter(|alert| silences.of(alert).is_none()).for_each(|it| counts.add(it.severity));
    counts
}
