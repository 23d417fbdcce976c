//! The master's round: it opens and resolves alerts, and queues what each rule has yet to be told.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use roost_engine::alerting::Vigil;
use roost_model::{AlertState, AlertSubject, DeliveryState, Notice, Problem, RuleName, Time};
use roost_store::{AlertRow, NotificationRow, Queued};
use uuid::Uuid;

use super::conditions::Conditions;
use super::listing::Silences;
use super::rules::Route;
use crate::Cloud;
use crate::ledger::{Draft, View};
use crate::trouble::Trouble;
use crate::work::StoredCheck;

const ROUND: Duration = Duration::from_millis(500);
/// Alerts in one commit; the next round takes the rest.
const BATCH: usize = 300;

/// An alert as it should be, and the lanes and rules that must be told so.
struct Step {
    alert: AlertRow,
    tell: Vec<(Uuid, RuleName)>,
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
            let Some(epoch) = epoch else { continue };
            let began = self.ledger.now();
            let kept = watch.get_or_insert_with(|| Watch { epoch, began, vigil: Vigil::default() });
            if trouble.note(self.alerting_round(kept).await).is_none() {
                watch = None;
            }
        }
    }

    async fn alerting_round(&self, watch: &mut Watch) -> Result<(), Problem> {
        let &mut Watch { epoch, began, ref mut vigil } = watch;
        self.apply_windows(epoch).await?;
        let checks_rev = self.view().checks_rev;
        let (conditions, uptime) = (self.conditions().await?, self.vitals.uptime());
        // If that waited out an outage, what was read before it is no evidence of how things are.
        if !self.is_healthy() {
            return Err(Problem::unavailable("the database was away"));
        }
        vigil.observe(
            uptime,
            conditions.iter().map(|(subject, condition)| (subject, condition.trigger)),
        );

        let is_ripe = |subject: &AlertSubject| vigil.is_ripe(subject, uptime);
        if !steps(&self.view(), &conditions, is_ripe, self.ledger.now()).is_empty() {
            self.change_as_master(epoch, |draft| {
                // Conditions know checks by name, and one may just have been renamed.
                if draft.view.checks_rev != checks_rev {
                    return Ok(());
                }
                steps(&draft.view, &conditions, is_ripe, draft.now)
                    .into_iter()
                    .for_each(|step| draft.take(step));
                Ok(())
            })
            .await?;
        }
        self.notify_for_sites(epoch, began).await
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

/// All that differs between the alerts as they are and as they should be. Since it is derived afresh each
/// round, a new master goes on where the old one stopped, and the end of a window needs no handling.
fn steps(
    view: &View,
    conditions: &Conditions,
    is_ripe: impl Fn(&AlertSubject) -> bool,
    now: Time,
) -> Vec<Step> {
    let open: BTreeSet<_> =
        view.alerts.values().filter(|a| a.resolved_at.is_none()).map(|a| &a.subject).collect();
    let mut alerts: Vec<AlertRow> = view.alerts.values().cloned().collect();
    for alert in alerts.iter_mut().filter(|alert| alert.resolved_at.is_none()) {
        match conditions.get(&alert.subject) {
            None => alert.resolved_at = Some(now),
            Some(condition) if condition.severity != alert.severity && is_ripe(&alert.subject) => {
                (alert.severity, alert.summary) = (condition.severity, condition.summary.clone());
            }
            Some(_) => {}
        }
    }
    // An incident's end is told before the beginning of the next on its subject.
    alerts.sort_by_key(|alert| alert.opened_at);
    let new = conditions.iter().filter(|(subject, _)| !open.contains(subject) && is_ripe(subject));
    alerts.extend(new.take(BATCH).map(|(subject, condition)| AlertRow {
        id: Uuid::new_v4(),
        subject: subject.clone(),
        severity: condition.severity,
        summary: condition.summary.clone(),
        opened_at: now,
        resolved_at: None,
        acknowledged: None,
        notified: Vec::new(),
        rev: 0,
    }));

    let (routes, silences) = (view.routes(), Silences::at(view, now));
    let shared = view.shared_monitors();
    let step = |mut alert: AlertRow| {
        let is_shared = alert.resolved_at.is_none()
            && view.monitor_of(&alert.subject).is_some_and(|id| shared.contains(&id));
        let tell = if is_shared || silences.of(&alert).is_some() {
            Vec::new()
        } else {
            notify(view, &mut alert, &routes)
        };
        Step { alert, tell }
    };
    alerts
        .into_iter()
        .map(step)
        .filter(|step| view.alerts.get(&step.alert.id) != Some(&step.alert))
        .take(BATCH)
        .collect()
}

/// Notes on the alert who is now told, and returns them. A rule that heard it fire hears it resolve.
fn notify(view: &View, alert: &mut AlertRow, routes: &[Route]) -> Vec<(Uuid, RuleName)> {
    let is_due = |route: &&Route| match alert.resolved_at {
        Some(_) => alert.notified.contains(&route.id),
        None => route.is_due(view, alert),
    };
    let due: Vec<_> = routes.iter().filter(is_due).collect();
    match alert.resolved_at {
        Some(_) => alert.notified.clear(),
        None => alert.notified.extend(due.iter().map(|route| route.id)),
    }
    due.into_iter().map(|route| (route.lane, route.name.clone())).collect()
}

/// What there is to tell of an alert as it stands.
pub(super) fn notice_of(alert: &AlertRow) -> Notice {
    Notice {
        id: Uuid::new_v4(),
        alert_id: alert.id,
        state: if alert.resolved_at.is_some() { AlertState::Resolved } else { AlertState::Firing },
        summary: alert.summary.clone(),
        severity: alert.severity,
        subject: alert.subject.clone(),
        at: alert.resolved_at.unwrap_or(alert.opened_at),
    }
}

impl Draft<'_> {
    /// Gives open alerts the new names of monitors that were `before` called otherwise, so that an incident
    /// outlasts a rename.
    pub(crate) fn carry_alerts_over(&mut self, before: &BTreeMap<Uuid, StoredCheck>) {
        let renamed = |alert: &AlertRow| {
            let old = alert.subject.check.as_ref().filter(|_| alert.subject.agent.is_none())?;
            let id = before.values().find(|check| check.fields.name == *old)?.id;
            let check =
                Some(self.view.checks.get(&id)?.fields.name.clone()).filter(|new| new != old);
            let subject = AlertSubject { check: Some(check?), ..alert.subject.clone() };
            Some(AlertRow { subject, ..alert.clone() })
        };
        let alerts: Vec<_> = self.view.alerts.values().filter_map(renamed).collect();
        alerts.into_iter().for_each(|alert| self.put_alert(alert));
    }

    fn take(&mut self, Step { alert, tell }: Step) {
        for (lane, rule) in tell {
            self.queue(lane, rule, notice_of(&alert));
        }
        self.put_alert(alert);
    }

    pub(super) fn queue(&mut self, lane: Uuid, rule: RuleName, notice: Notice) -> Queued {
        let (rev, place) = (self.stamp(), self.history.notifications.len());
        self.history.notifications.push(NotificationRow {
            rev,
            place,
            lane,
            rule,
            notice,
            delivery: DeliveryState::Pending,
            queued_at: self.now,
            attempts: 0,
            attempted_at: None,
            attempted_by: None,
            answer: None,
        });
        Queued { site: self.view.cloud.id, rev, place }
    }
}
