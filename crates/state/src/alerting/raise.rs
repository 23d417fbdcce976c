//! Opens and resolves alerts, and queues what each rule has yet to be told.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use roost_engine::alerting::ConditionTimer;
use roost_model::{AlertKind, AlertSubject, Problem, Time};

use super::audience::{new_alert, notice_of, tell};
use super::conditions::{Condition, Conditions};
use super::listing::Silences;
use super::matching::agent_of;
use super::outbox::{queue_notice, remember_receivers};
use super::receivers::rule_routes;
use super::shared::{monitor_of, shared_monitors};
use crate::draft::Draft;
use crate::rows::{AgentThen, AlertRow, Told};
use crate::state::State;

/// Alerts in one commit; the next round takes the rest.
const BATCH: usize = 300;

/// An alert as it should be, and the receivers that must be told so.
struct Step {
    alert: AlertRow,
    tell: Vec<Told>,
}

/// What the master has found in one round.
#[derive(Debug)]
pub struct AlertRound<'a> {
    /// That of the state in which the conditions were found.
    pub checks_rev: i64,
    pub conditions: &'a Conditions,
    pub timer: &'a ConditionTimer<AlertSubject>,
    pub uptime: Duration,
    /// An alert that has been told from memory, and keeps its id once it can be stored.
    pub unstored: Option<AlertRow>,
}

pub fn raise_alerts(draft: &mut Draft, round: &AlertRound) -> Result<(), Problem> {
    // Conditions know checks by name, and one may just have been renamed.
    if draft.state().checks_rev == round.checks_rev {
        round.steps(draft.state(), draft.now).into_iter().for_each(|step| take_step(draft, step));
    }
    Ok(())
}

impl AlertRound<'_> {
    /// All that differs between the alerts as they are and as they should be. Since it is derived afresh
    /// each round, a new master goes on where the old one stopped, and the end of a window needs no handling.
    fn steps(&self, state: &State, now: Time) -> Vec<Step> {
        let mut alerts: Vec<AlertRow> = state.alerts.values().cloned().collect();
        for alert in alerts.iter_mut().filter(|alert| alert.resolved_at.is_none()) {
            let agent = alert.subject.agent.as_ref().and_then(|name| state.agents.get(name));
            let is_of_removed_agent =
                agent.is_some_and(|agent| agent.enrolled_at > alert.opened_at);
            match self.conditions.get(&alert.subject).filter(|_| !is_of_removed_agent) {
                None => alert.resolved_at = Some(now),
                Some(condition) if self.timer.has_lasted_enough(&alert.subject, self.uptime) => {
                    update(alert, condition);
                }
                Some(_) => {}
            }
        }
        // An incident's end is told before the beginning of the next on its subject.
        alerts.sort_by_key(|alert| alert.opened_at);
        let open: BTreeSet<_> = state.open_alerts().map(|alert| &alert.subject).collect();
        let is_new =
            |subject| !open.contains(subject) && self.timer.has_lasted(subject, self.uptime);
        let new = self.conditions.iter().filter(|(subject, _)| is_new(subject));
        alerts
            .extend(new.take(BATCH).map(|(subject, condition)| self.open(subject, condition, now)));

        let (routes, silences) = (rule_routes(state), Silences::at(state, now));
        let shared = shared_monitors(state);
        let step = |mut alert: AlertRow| {
            let is_shared = alert.resolved_at.is_none()
                && monitor_of(state, &alert.subject).is_some_and(|id| shared.contains(&id));
            let is_quiet = is_shared || silences.of(&alert).is_some();
            let tell = if is_quiet { Vec::new() } else { tell(state, &mut alert, &routes) };
            Step { alert, tell }
        };
        let differs = |step: &Step| {
            !step.tell.is_empty() || state.alerts.get(&step.alert.id) != Some(&step.alert)
        };
        alerts.into_iter().map(step).filter(differs).take(BATCH).collect()
    }

    fn open(&self, subject: &AlertSubject, condition: &Condition, now: Time) -> AlertRow {
        let Condition { severity, summary, flapping, .. } = condition;
        let unstored = self.unstored.clone().filter(|alert| alert.subject == *subject);
        unstored.unwrap_or_else(|| AlertRow {
            flapping: *flapping,
            ..new_alert(subject.clone(), *severity, summary.clone(), now)
        })
    }
}

/// Whatever gets worse is told again, and is no longer what somebody acknowledged.
fn update(alert: &mut AlertRow, condition: &Condition) {
    // This alert is about something that happened, so other words mean that it has happened again.
    let is_repeated =
        alert.subject.kind == AlertKind::MasterChanged && condition.summary != alert.summary;
    if is_repeated || condition.severity > alert.severity {
        alert.acknowledged = None;
        alert.told.iter_mut().for_each(|told| told.outdated = true);
    }
    if is_repeated || (condition.severity, condition.flapping) != (alert.severity, alert.flapping) {
        (alert.severity, alert.flapping) = (condition.severity, condition.flapping);
        alert.summary.clone_from(&condition.summary);
    }
}

/// Has open alerts follow the checks that they were about before. An incident outlasts a rename, and
/// ends with a deletion, so that a new check of that name does not take it over.
pub fn carry_alerts_over(draft: &mut Draft) {
    let before = Arc::clone(&draft.base().checks);
    let ids: BTreeMap<_, _> = before.values().map(|it| (&it.fields.name, it.id)).collect();
    let carried = |alert: &AlertRow| {
        let old = alert.subject.check.as_ref()?;
        match draft.state().checks.get(ids.get(old)?).map(|check| &check.fields.name) {
            None if alert.resolved_at.is_none() => {
                Some(AlertRow { resolved_at: Some(draft.now), ..alert.clone() })
            }
            Some(new) if new != old => {
                let subject = AlertSubject { check: Some(new.clone()), ..alert.subject.clone() };
                Some(AlertRow { subject, ..alert.clone() })
            }
            _ => None,
        }
    };
    let alerts: Vec<_> = draft.state().alerts.values().filter_map(carried).collect();
    alerts.into_iter().for_each(|alert| draft.apply(alert));
}

fn take_step(draft: &mut Draft, Step { mut alert, tell }: Step) {
    for told in &tell {
        queue_notice(draft, told, notice_of(&alert));
    }
    if let Some(agent) = agent_of(draft.state(), &alert) {
        alert.agent_then =
            Some(AgentThen { labels: Arc::clone(&agent.labels), group_id: agent.group_id });
    }
    remember_receivers(draft);
    draft.apply(alert);
}
