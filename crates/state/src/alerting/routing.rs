//! Takes one alert through the windows and the rules, and queues what is sent of it alone.

use std::collections::BTreeSet;
use std::sync::Arc;

use roost_model::{Notice, Time};
use uuid::Uuid;

use super::audience::{Due, tell, tell_in_silence};
use super::listing::Silences;
use super::matching::{agent_of, labels_of};
use super::notices::{ending_of, notice_for};
use super::outbox::{queue_notice, remember_receivers};
use super::receivers::Route;
use super::shared::{announced_incident, monitor_of, shared_monitors};
use crate::draft::Draft;
use crate::rows::{AgentThen, AlertRow, KnownAs, Told};
use crate::state::State;

pub struct Router<'a> {
    pub state: &'a State,
    routes: &'a [Route],
    silences: Silences<'a>,
    shared: BTreeSet<Uuid>,
    now: Time,
}

/// An alert as it should be, and the receivers that must be told so.
pub struct Step {
    alert: AlertRow,
    due: Vec<Due>,
    /// The Alertmanagers that know it under labels which are no longer true, with those labels.
    withdrawn: Vec<Told>,
}

impl<'a> Router<'a> {
    pub fn new(state: &'a State, routes: &'a [Route], now: Time) -> Self {
        Self {
            state,
            routes,
            silences: Silences::at(state, now),
            shared: shared_monitors(state),
            now,
        }
    }

    pub fn route(&self, mut alert: AlertRow) -> Step {
        let monitor = monitor_of(self.state, &alert.subject).filter(|id| self.shared.contains(id));
        if let Some(monitor) = monitor.filter(|_| alert.resolved_at.is_none()) {
            alert.incident = announced_incident(self.state, monitor).or(alert.incident);
            alert.routing.is_shared = true;
            return Step { alert, due: Vec::new(), withdrawn: Vec::new() };
        }
        let window = self.silences.of(&alert);
        if alert.resolved_at.is_none() {
            alert.routing.window = window.filter(|_| alert.routing.rules.is_empty()).cloned();
            alert.routing.is_shared = false;
        }
        if window.is_some() {
            let due = tell_in_silence(&mut alert);
            return Step { alert, due, withdrawn: Vec::new() };
        }
        let mut due = tell(self.state, &mut alert, self.routes, self.now);
        due.retain(|it| !it.to.takes_incidents());
        let withdrawn = self.relabel(&mut alert, &mut due);
        Step { alert, due, withdrawn }
    }

    /// To Alertmanager, an alert with another severity is another alert. So the one that it knows is ended,
    /// and a new one begun. Returns the receivers as they were before.
    fn relabel(&self, alert: &mut AlertRow, due: &mut Vec<Due>) -> Vec<Told> {
        let severity = alert.severity;
        let is_stale = |told: &Told| {
            told.is_alertmanager()
                && told.known_as.as_ref().is_none_or(|it| it.severity != severity)
        };
        if !alert.told.iter().any(is_stale) {
            return Vec::new();
        }
        let present = KnownAs {
            severity,
            check: alert.subject.check.clone(),
            labels: labels_of(self.state, alert),
        };
        let mut withdrawn = Vec::new();
        for told in alert.told.iter_mut().filter(|told| is_stale(told)) {
            withdrawn.extend(told.known_as.is_some().then(|| told.clone()));
            told.known_as = Some(present.clone());
            due.retain(|it| (it.to.rule, it.to.receiver) != (told.rule, told.receiver));
            due.push(Due { to: told.clone(), is_reminder: false });
        }
        withdrawn
    }
}

impl Step {
    pub fn is_idle_after(&self, before: &AlertRow) -> bool {
        self.due.is_empty() && self.alert == *before
    }

    pub fn take(self, draft: &mut Draft) {
        let Self { mut alert, due, withdrawn } = self;
        for to in &withdrawn {
            let id = draft.new_id();
            let notice = ending_of(notice_for(draft.state(), id, &alert, to), id, draft.now);
            queue_notice(draft, to, notice);
        }
        for Due { to, is_reminder } in &due {
            let id = draft.new_id();
            let notice =
                Notice { reminder: *is_reminder, ..notice_for(draft.state(), id, &alert, to) };
            queue_notice(draft, to, notice);
        }
        if let Some(agent) = agent_of(draft.state(), &alert) {
            alert.agent_then =
                Some(AgentThen { labels: Arc::clone(&agent.labels), group_id: agent.group_id });
        }
        remember_receivers(draft);
        draft.apply(alert);
    }
}
