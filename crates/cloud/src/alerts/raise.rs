//! The master's round: it opens and resolves alerts, and queues what each rule has yet to be told.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use roost_engine::alerting::Vigil;
use roost_model::{AlertKind, AlertSubject, DeliveryState, Notice, Problem, Time};
use roost_store::{AgentThen, AlertRow, NotificationRow, Queued, Told};
use uuid::Uuid;

use super::conditions::{Condition, Conditions};
use super::listing::Silences;
use super::telling::{new_alert, notice_of, tell};
use crate::Cloud;
use crate::ledger::{Draft, View};
use crate::trouble::Trouble;
use crate::work::StoredCheck;

const ROUND: Duration = Duration::from_millis(500);
/// Alerts in one commit; the next round takes the rest.
const BATCH: usize = 300;

/// An alert as it should be, and the receivers that must be told so.
struct Step {
    alert: AlertRow,
    tell: Vec<Told>,
}

/// A master's unbroken watch. An outage ends it, as does the end of the term.
struct Watch {
    epoch: i64,
    began: Time,
    vigil: Vigil<AlertSubject>,
}

impl Cloud {
    pub(crate) async fn keep_alerting(self: Arc<Self>) {
        let mut trouble = Trouble::with("raise alerts");
        let mut watch: Option<Watch> = None;
        loop {
            tokio::time::sleep(ROUND).await;
            let epoch = self.acting_epoch().filter(|_| self.is_healthy());
            watch.take_if(|watch| Some(watch.epoch) != epoch);
            let round_began = Instant::now();
            let Some(epoch) = epoch else {
                self.storage.note_alerting(round_began, None);
                continue;
            };
            let began = self.ledger.now();
            let kept = watch.get_or_insert_with(|| Watch { epoch, began, vigil: Vigil::default() });
            let outcome = self.alerting_round(kept).await;
            watch.take_if(|_| outcome.is_err());
            let outcome = outcome.flatten();
            let failure = outcome.as_ref().err().filter(|_| self.is_healthy());
            self.storage.note_alerting(round_began, failure.map(ToString::to_string));
            trouble.note(outcome);
        }
    }

    /// The inner error is that of a table which could not be read. The round has done without it.
    async fn alerting_round(&self, watch: &mut Watch) -> Result<Result<(), Problem>, Problem> {
        let &mut Watch { epoch, began, ref mut vigil } = watch;
        self.apply_windows(epoch).await?;
        let checks_rev = self.view().checks_rev;
        let ((conditions, read), uptime) = (self.conditions().await, self.vitals.uptime());
        // If that waited out an outage, what was read before it is no evidence of how things are.
        if !self.is_healthy() {
            return Err(Problem::unavailable("the database was away"));
        }
        vigil.observe(
            uptime,
            conditions.iter().map(|(subject, condition)| (subject, condition.trigger)),
        );

        let unstored = self.unstored_alert.get();
        let round = Round { conditions: &conditions, vigil, uptime, unstored };
        if !round.steps(&self.view(), self.ledger.now()).is_empty() {
            self.change_as_master(epoch, |draft| {
                // Conditions know checks by name, and one may just have been renamed.
                if draft.view.checks_rev == checks_rev {
                    round
                        .steps(&draft.view, draft.now)
                        .into_iter()
                        .for_each(|step| draft.take(step));
                }
                Ok(())
            })
            .await?;
        }
        self.notify_for_sites(epoch, began).await?;
        Ok(read.map_err(Problem::from))
    }

    /// Makes a change only within this epoch. A takeover needs the lock under which that is checked.
    pub(super) async fn change_as_master(
        &self,
        epoch: i64,
        decide: impl FnOnce(&mut Draft) -> Result<(), Problem>,
    ) -> Result<(), Problem> {
        self.change(|draft| match draft.view.lease() {
            Some(term) if term.epoch == epoch => decide(draft),
            _ => Ok(()),
        })
        .await
    }
}

/// What the master has found in one round.
struct Round<'a> {
    conditions: &'a Conditions,
    vigil: &'a Vigil<AlertSubject>,
    uptime: Duration,
    /// An alert that has been told from memory, and keeps its id once it can be stored.
    unstored: Option<AlertRow>,
}

impl Round<'_> {
    /// All that differs between the alerts as they are and as they should be. Since it is derived afresh
    /// each round, a new master goes on where the old one stopped, and the end of a window needs no handling.
    fn steps(&self, view: &View, now: Time) -> Vec<Step> {
        let mut alerts: Vec<AlertRow> = view.alerts.values().cloned().collect();
        for alert in alerts.iter_mut().filter(|alert| alert.resolved_at.is_none()) {
            let agent = alert.subject.agent.as_ref().and_then(|name| view.agents.get(name));
            let is_of_removed_agent =
                agent.is_some_and(|agent| agent.enrolled_at > alert.opened_at);
            match self.conditions.get(&alert.subject).filter(|_| !is_of_removed_agent) {
                None => alert.resolved_at = Some(now),
                Some(condition) if self.vigil.is_ripe(&alert.subject, self.uptime) => {
                    update(alert, condition);
                }
                Some(_) => {}
            }
        }
        // An incident's end is told before the beginning of the next on its subject.
        alerts.sort_by_key(|alert| alert.opened_at);
        let open: BTreeSet<_> = view.open_alerts().map(|alert| &alert.subject).collect();
        let is_new =
            |subject| !open.contains(subject) && self.vigil.has_lasted(subject, self.uptime);
        let new = self.conditions.iter().filter(|(subject, _)| is_new(subject));
        alerts
            .extend(new.take(BATCH).map(|(subject, condition)| self.open(subject, condition, now)));

        let (routes, silences) = (view.routes(), Silences::at(view, now));
        let shared = view.shared_monitors();
        let step = |mut alert: AlertRow| {
            let is_shared = alert.resolved_at.is_none()
                && view.monitor_of(&alert.subject).is_some_and(|id| shared.contains(&id));
            let is_quiet = is_shared || silences.of(&alert).is_some();
            let tell = if is_quiet { Vec::new() } else { tell(view, &mut alert, &routes) };
            Step { alert, tell }
        };
        let differs = |step: &Step| {
            !step.tell.is_empty() || view.alerts.get(&step.alert.id) != Some(&step.alert)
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

impl Draft<'_> {
    /// Has open alerts follow the checks that they were about `before`. An incident outlasts a rename, and
    /// ends with a deletion, so that a new check of that name does not take it over.
    pub(crate) fn carry_alerts_over(&mut self, before: &BTreeMap<Uuid, StoredCheck>) {
        let ids: BTreeMap<_, _> = before.values().map(|it| (&it.fields.name, it.id)).collect();
        let carried = |alert: &AlertRow| {
            let old = alert.subject.check.as_ref()?;
            match self.view.checks.get(ids.get(old)?).map(|check| &check.fields.name) {
                None if alert.resolved_at.is_none() => {
                    Some(AlertRow { resolved_at: Some(self.now), ..alert.clone() })
                }
                Some(new) if new != old => {
                    let subject =
                        AlertSubject { check: Some(new.clone()), ..alert.subject.clone() };
                    Some(AlertRow { subject, ..alert.clone() })
                }
                _ => None,
            }
        };
        let alerts: Vec<_> = self.view.alerts.values().filter_map(carried).collect();
        alerts.into_iter().for_each(|alert| self.put_alert(alert));
    }

    fn take(&mut self, Step { mut alert, tell }: Step) {
        for told in &tell {
            self.queue(told, notice_of(&alert));
        }
        if let Some(agent) = self.view.agent_of(&alert) {
            alert.agent_then =
                Some(AgentThen { labels: Arc::clone(&agent.labels), group_id: agent.group_id });
        }
        self.remember_receivers();
        self.put_alert(alert);
    }

    /// Puts the rules' present receivers on record, for when one of them is no longer a rule's.
    fn remember_receivers(&mut self) {
        if self.history.receivers.is_empty() {
            self.history.receivers.extend(self.view.receivers().into_values());
        }
    }

    pub(super) fn queue(&mut self, to: &Told, notice: Notice) -> Queued {
        let (rev, place) = (self.stamp(), self.history.notifications.len());
        self.remember_receivers();
        self.history.notifications.push(NotificationRow {
            rev,
            place,
            lane: to.lane,
            receiver: Some(to.receiver),
            recipient: to.recipient.clone(),
            rule: to.rule_name.clone(),
            alert: Some(notice.alert_id),
            notice,
            delivery: DeliveryState::Pending,
            held: false,
            cancelled: false,
            queued_at: self.now,
            attempts: 0,
            attempted_at: None,
            attempted_by: None,
            answer: None,
        });
        Queued { site: self.view.cloud.id, rev, place }
    }
}
