//! Searching, showing and acknowledging alerts, and which of them are silenced.

use std::cmp::Reverse;

use roost_model::search::{AlertField, Search};
use roost_model::{
    Acknowledgement, Alert, AlertKind, Caller, Page, Paging, Problem, SearchQuery, StatusCounts,
    Time, WindowName,
};
use uuid::Uuid;

use super::matching::alert_matches;
use super::windows::{running_windows, server_of};
use crate::draft::Draft;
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
            server.is_some() && server.as_ref() == server_of(self.state, window)
                || search.as_ref().is_some_and(is_picked)
        };
        self.windows.iter().find(covers).map(|(window, _)| &window.name)
    }

    fn describe(&self, row: AlertRow) -> Alert {
        let silenced_by = self.of(&row).filter(|_| row.resolved_at.is_none()).cloned();
        let AlertRow {
            id,
            subject,
            severity,
            summary,
            flapping,
            opened_at,
            resolved_at,
            acknowledged,
            ..
        } = row;
        Alert {
            id,
            subject,
            severity,
            summary,
            flapping,
            opened_at,
            resolved_at,
            acknowledged,
            silenced_by,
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

    let is_over = |alert: &AlertRow| {
        resolved.iter().any(|row| row.id == alert.id && row.rev > state.cloud.revision)
    };
    let mut rows: Vec<_> = state.open_alerts().filter(|alert| !is_over(alert)).cloned().collect();
    let is_stored = |id| state.alerts.contains_key(&id) || resolved.iter().any(|row| row.id == id);
    rows.extend(unstored.filter(|alert| !is_stored(alert.id)));
    rows.sort_by_key(|alert| (Reverse(alert.opened_at), alert.subject.clone()));
    rows.extend(resolved);

    let silences = Silences::at(state, now);
    rows.retain(|row| {
        alert_matches(state, row, &search, row.resolved_at.is_none() && silences.of(row).is_some())
    });
    Ok(paging.cut(rows).map(|row| silences.describe(row)))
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

pub fn acknowledge(draft: &mut Draft, caller: &Caller, id: Uuid) -> Result<Alert, Problem> {
    let missing =
        || Problem::not_found(format!("There is no open alert {id}; it may have resolved."));
    let mut alert =
        draft.state().open_alerts().find(|alert| alert.id == id).ok_or_else(missing)?.clone();
    if alert.acknowledged.is_none() {
        alert.acknowledged = Some(Acknowledgement { by: caller.name.clone(), at: draft.now });
        draft.apply(alert.clone());
    }
    Ok(Silences::at(draft.state(), draft.now).describe(alert))
}
