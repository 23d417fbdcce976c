//! Opens and resolves alerts, and queues what each rule has yet to be told.
//!
//! All that is done is derived afresh in each round from how the alerts are and how they should be. So a new
//! master goes on where the old one stopped, and the end of a window needs no handling.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use roost_engine::alerting::ConditionTimer;
use roost_model::{AlertSubject, Problem};
use uuid::Uuid;

use super::announce::Announcer;
use super::conditions::{Condition, Conditions};
use super::grouping::{Cluster, find_clusters};
use super::incidents::{Expected, settle_incidents};
use super::listing::Silences;
use super::notices::new_alert;
use super::receivers::rule_routes;
use super::routing::Router;
use crate::draft::Draft;
use crate::rows::AlertRow;

/// How many alerts one commit changes, and how many it opens. The next takes the rest.
const BATCH: usize = 400;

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
    if draft.state().checks_rev != round.checks_rev {
        return Ok(());
    }
    let before = draft.state().clone();
    let routes = rule_routes(&before);
    let router = Router::new(&before, &routes, draft.now);
    let postponed = round.revise(draft, &router);
    let expected = round.open_new(draft, &router, &postponed);

    let state = draft.state().clone();
    let announcer =
        Announcer { state: &state, routes: &routes, silences: Silences::at(&state, draft.now) };
    settle_incidents(draft, &announcer, round.conditions, &expected);
    Ok(())
}

impl<'a> AlertRound<'a> {
    /// Updates and resolves the alerts that there are. Returns the subjects of those that must wait for the
    /// next commit, since an alert's end is told before the beginning of the next on its subject.
    fn revise(&self, draft: &mut Draft, router: &Router) -> BTreeSet<AlertSubject> {
        let state = router.state;
        let mut alerts = Vec::from_iter(state.alerts.values());
        alerts.sort_by_key(|alert| alert.opened_at);
        let (mut taken, mut postponed) = (0, BTreeSet::new());
        for before in alerts {
            let mut alert = before.clone();
            if alert.resolved_at.is_none() {
                let agent = alert.subject.agent.as_ref().and_then(|name| state.agents.get(name));
                let is_of_removed_agent =
                    agent.is_some_and(|agent| agent.enrolled_at > alert.opened_at);
                match self.conditions.get(&alert.subject).filter(|_| !is_of_removed_agent) {
                    None => alert.resolved_at = Some(draft.now),
                    // An earlier release raised it, and it first gets an incident.
                    Some(_) if alert.incident.is_none() => continue,
                    // The next time gets an alert of its own, so that this one's record stays true.
                    Some(condition) if condition.repeats(&alert) => {
                        alert.resolved_at = Some(draft.now);
                    }
                    Some(condition)
                        if self.timer.has_lasted_enough(&alert.subject, self.uptime) =>
                    {
                        update(&mut alert, condition);
                    }
                    Some(_) => {}
                }
            }
            let step = router.route(alert);
            if step.is_idle_after(before) {
                continue;
            }
            if taken < BATCH {
                step.take(draft);
                taken += 1;
            } else {
                postponed.insert(before.subject.clone());
            }
        }
        postponed
    }

    /// Opens the alerts whose conditions have lasted, each in its incident.
    fn open_new(
        &self,
        draft: &mut Draft,
        router: &Router,
        postponed: &BTreeSet<AlertSubject>,
    ) -> Expected<'a> {
        let state = draft.state().clone();
        let open = BTreeMap::from_iter(state.open_alerts().map(|alert| (&alert.subject, alert)));
        let is_new = |subject: &AlertSubject| {
            !postponed.contains(subject)
                && open.get(subject).map_or_else(
                    || self.timer.has_lasted(subject, self.uptime),
                    |it| it.incident.is_none(),
                )
        };
        let mut expected = Expected::new();
        if !self.conditions.keys().any(is_new) {
            return expected;
        }
        let mut incidents: BTreeMap<&AlertSubject, Uuid> = open
            .iter()
            .filter(|(_, alert)| !alert.is_aftermath())
            .filter_map(|(subject, alert)| Some((*subject, alert.incident?)))
            .collect();
        let is_alert = |subject: &AlertSubject| open.contains_key(subject) || is_new(subject);
        let mut room = BATCH;
        for Cluster { cause, members } in find_clusters(&state, self.conditions, is_new, is_alert) {
            let mut incident = match &cause {
                Some(cause) => incidents.get(cause).copied(),
                None => commonest(members.iter().filter_map(|it| incidents.get(*it).copied())),
            };
            let mut later = Vec::new();
            for subject in members {
                let Some(condition) =
                    self.conditions.get(subject).filter(|_| room > 0 && is_new(subject))
                else {
                    later.extend(Some(subject).filter(|it| !incidents.contains_key(*it)));
                    continue;
                };
                let mut alert = match open.get(subject) {
                    Some(known) => AlertRow::clone(known),
                    None => self.open(draft, subject, condition),
                };
                let id = *incident.get_or_insert(alert.id);
                alert.incident = Some(id);
                incidents.insert(subject, id);
                router.route(alert).take(draft);
                room -= 1;
            }
            if let Some(id) = incident {
                expected.entry(id).or_default().extend(later);
            }
        }
        expected
    }

    fn open(&self, draft: &mut Draft, subject: &AlertSubject, condition: &Condition) -> AlertRow {
        let Condition { severity, summary, flapping, output, .. } = condition;
        let unstored = self.unstored.clone().filter(|alert| alert.subject == *subject);
        unstored.unwrap_or_else(|| AlertRow {
            flapping: *flapping,
            output: output.clone(),
            ..new_alert(draft.new_id(), subject.clone(), *severity, summary.clone(), draft.now)
        })
    }
}

fn commonest(ids: impl Iterator<Item = Uuid>) -> Option<Uuid> {
    let mut counts = BTreeMap::<_, usize>::new();
    ids.for_each(|id| *counts.entry(id).or_default() += 1);
    counts.into_iter().max_by_key(|(_, count)| *count).map(|(id, _)| id)
}

/// Whatever gets worse is told again, and is no longer what somebody acknowledged.
fn update(alert: &mut AlertRow, condition: &Condition) {
    if condition.severity > alert.severity {
        alert.acknowledged = None;
        alert.told.iter_mut().for_each(|told| told.outdated = true);
    }
    if (condition.severity, condition.flapping) != (alert.severity, alert.flapping) {
        (alert.severity, alert.flapping) = (condition.severity, condition.flapping);
        alert.summary.clone_from(&condition.summary);
        alert.output.clone_from(&condition.output);
    }
}

/// Has open alerts follow the checks that they were about before. An alert outlasts a rename, and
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
