//! What maintenance windows covered in the past, which outlasts their being edited or deleted.

use std::iter::successors;
use std::sync::Arc;

use roost_model::search::{AlertField, Search};
use roost_model::{AlertSubject, CheckStatus, Spans, Time};
use uuid::Uuid;

use super::matching::alert_matches;
use super::notices::new_alert;
use super::windows::{occurrence, server_of};
use crate::access::is_within;
use crate::rows::{AgentRow, AgentThen, WindowFields, WindowRunRow};
use crate::state::State;

/// Each whole occurrence that has begun by `now` and had not ended at `since`, with the revision in which its window was
/// last saved.
pub fn window_runs(state: &State, since: Time, now: Time) -> Vec<(WindowRunRow, i64)> {
    let mut runs = Vec::new();
    for (id, window) in state.objects::<WindowFields>() {
        let saved_in = state.authored.get(&id).map_or(0, |it| it.row.rev);
        let server = server_of(state, &window).filter(|name| {
            is_within(window.groups.as_ref(), state.servers.get(*name).and_then(|it| it.group_id))
        });
        let spans = successors(occurrence(&window, since), |last| occurrence(&window, last.end));
        for span in spans.take_while(|span| span.start <= now) {
            let run = WindowRunRow {
                name: window.name.to_string(),
                began_at: span.start,
                ended_at: span.end,
                server: server.cloned(),
                // A silence answers an alert that has already opened, so it makes no downtime planned.
                query: window.query.clone().filter(|_| !window.is_silence),
            };
            runs.push((run, saved_in));
        }
    }
    runs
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
