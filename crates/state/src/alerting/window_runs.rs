//! What maintenance windows covered in the past, which outlasts their being edited or deleted.

use std::sync::Arc;

use roost_model::search::{AlertField, Search};
use roost_model::{AlertSubject, CheckStatus, Spans, Time};
use uuid::Uuid;

use super::matching::alert_matches;
use super::notices::new_alert;
use super::windows::{running_windows, server_of};
use crate::rows::{AgentRow, AgentThen, WindowFields, WindowRunRow};
use crate::state::State;

/// The windows that are running, each with the whole of its present occurrence.
pub fn window_runs(state: &State, now: Time) -> Vec<WindowRunRow> {
    let run = |(window, span): (WindowFields, std::ops::Range<Time>)| WindowRunRow {
        name: window.name.to_string(),
        began_at: span.start,
        ended_at: span.end,
        server: server_of(state, &window).cloned(),
        // A silence answers an alert that has already opened, so it makes no downtime planned.
        query: window.query.filter(|_| !window.is_silence),
    };
    running_windows(state, now).map(run).collect()
}

/// Runs of windows, with their queries parsed.
pub struct PastWindows<'a>(Vec<(&'a WindowRunRow, Option<Search<AlertField>>)>);

impl<'a> PastWindows<'a> {
    pub fn of(runs: &'a [WindowRunRow]) -> Self {
        Self(
            runs.iter()
                .map(|run| (run, run.query.as_ref().and_then(|it| it.parse().ok())))
                .collect(),
        )
    }

    /// The times in which a critical alert on `subject`, which may be about an `agent`, would have been silenced.
    pub fn covering(
        &self,
        state: &State,
        subject: AlertSubject,
        agent: Option<&AgentRow>,
    ) -> Spans {
        // It opens before every enrolment, so it is about this agent, whichever has the name now.
        let mut alert = new_alert(
            Uuid::nil(),
            subject,
            CheckStatus::Critical,
            String::new(),
            Time::from_millis(i64::MIN),
        );
        alert.agent_then =
            agent.map(|it| AgentThen { labels: Arc::clone(&it.labels), group_id: it.group_id });
        let covers = |(run, search): &&(&WindowRunRow, Option<Search<AlertField>>)| {
            run.server.is_some() && run.server == alert.subject.server
                || search.as_ref().is_some_and(|search| alert_matches(state, &alert, search, false))
        };
        self.0.iter().filter(covers).map(|(run, _)| run.began_at..run.ended_at).collect()
    }
}
