//! Notifications for monitors that several sites probe. Each site has its own alert; one tells the rules,
//! and what it told replicates.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use roost_engine::notifying::{self, Duty, Sight};
use roost_model::{AlertState, AlertSubject, CheckStatus, Notice, Problem, Time};
use roost_store::{AlertRow, Queued, Telling, Told, ToldFields};
use uuid::Uuid;

use super::listing::Silences;
use super::rules::Route;
use super::telling::{alert_of, notice_of};
use crate::Cloud;
use crate::ledger::View;
use crate::work::StoredCheck;

/// A notice to queue, and the object that records it.
struct Errand {
    id: Uuid,
    record: ToldFields,
    to: Vec<Told>,
}

/// One monitor's incidents, as one rule has been told of them.
struct Case<'a> {
    monitor: Uuid,
    rule: Uuid,
    /// The rule's receivers now; none if it has been deleted.
    receivers: Vec<Told>,
    /// This site's open alert, if the rule is for it or has been told of it.
    alert: Option<&'a AlertRow>,
    incidents: &'a [(Uuid, Telling)],
}

impl View {
    /// The monitors whose alerts go by what sites have told: those that several probe, or did when an
    /// incident that is still open began.
    pub(super) fn shared_monitors(&self) -> BTreeSet<Uuid> {
        let is_open =
            |last: &Telling| last.notice.state == AlertState::Firing || last.queued.is_some();
        let open = self.objects::<ToldFields>().filter(|(_, told)| is_open(&told.last));
        let shared = self.checks.values().filter(|check| check.fields.site_ids.len() > 1);
        shared.map(|check| check.id).chain(open.map(|(_, told)| told.monitor)).collect()
    }

    /// An `ok` from before an outage of this site is no ground to end an incident that another announced
    /// meanwhile. Only changes are stored, so it counts once there has been time for a probe.
    fn is_freshly_ok(&self, monitor: &StoredCheck, watch: &Range<Time>) -> bool {
        let spec = &monitor.fields.spec;
        let has_probed = watch.end.since(watch.start) > spec.interval() + spec.timeout();
        let row = self.monitors.get(&monitor.id);
        row.is_some_and(|row| {
            row.status == CheckStatus::Ok && (row.since >= watch.start || has_probed)
        })
    }

    /// Whether the alert that a notice told of is still open, here or at the site that announced it.
    pub(super) fn is_firing(&self, notice: &Notice) -> bool {
        let is_open =
            |last: &Notice| last.alert_id == notice.alert_id && last.state == AlertState::Firing;
        self.open_alerts().any(|alert| alert.id == notice.alert_id)
            || self.objects::<ToldFields>().any(|(_, told)| is_open(&told.last.notice))
    }

    /// The monitor that an alert is about, if it is about one.
    pub(super) fn monitor_of(&self, subject: &AlertSubject) -> Option<Uuid> {
        let name = subject.check.as_ref().filter(|_| subject.agent.is_none())?;
        Some(self.check(name).ok()?.id)
    }
}

impl Cloud {
    /// The master has been watching without a break since `began`.
    pub(super) async fn notify_for_sites(&self, epoch: i64, began: Time) -> Result<(), Problem> {
        let view = self.view();
        if view.shared_monitors().is_empty() {
            return Ok(());
        }
        let mut sent = Vec::new();
        for (id, told) in view.objects::<ToldFields>() {
            if let Some(queued) = told.last.queued.filter(|queued| queued.site == view.cloud.id)
                && !self.ledger.store().is_pending(queued, told.last.notice.alert_id).await?
            {
                sent.push((id, told));
            }
        }
        if sent.is_empty()
            && self.errands(&view, &view.routes(), began..self.ledger.now()).is_empty()
        {
            return Ok(());
        }
        self.change_as_master(epoch, |draft| {
            for (id, mut told) in sent {
                if draft.view.object::<ToldFields>(id).as_ref() == Some(&told) {
                    told.last.queued = None;
                    draft.author(id, Some(&told))?;
                }
            }
            let routes = draft.view.routes();
            for Errand { id, mut record, to } in
                self.errands(&draft.view, &routes, began..draft.now)
            {
                for receiver in &to {
                    record.last.queued = Some(draft.queue(receiver, record.last.notice.clone()));
                }
                draft.author(id, Some(&record))?;
            }
            Ok(())
        })
        .await
    }

    fn errands(&self, view: &View, routes: &[Route], watch: Range<Time>) -> Vec<Errand> {
        if !self.is_abreast(view) {
            return Vec::new();
        }
        let now = watch.end;
        let (here, order, silences) = (view.cloud.id, view.sites(), Silences::at(view, now));
        let mut incidents = BTreeMap::<_, Vec<_>>::new();
        for (id, ToldFields { monitor, rule, last }) in view.objects() {
            incidents.entry((monitor, rule)).or_default().push((id, last));
        }
        let open: BTreeMap<_, _> = view
            .open_alerts()
            .filter_map(|alert| Some((view.monitor_of(&alert.subject)?, alert)))
            .collect();
        let is_silent = |queued: Queued| self.is_silent(queued.site);

        let mut errands = Vec::new();
        for monitor in view.shared_monitors() {
            // The incidents of a deleted monitor are any site's to end.
            let check = view.checks.get(&monitor);
            let mut sites = order.clone();
            sites.retain(|site| check.is_none_or(|check| check.fields.site_ids.contains(site)));
            if self.notifier(view, &sites) != Some(here) {
                continue;
            }
            let alert = open.get(&monitor).copied();
            let is_ok = check.is_some_and(|check| view.is_freshly_ok(check, &watch));
            let told_rules =
                incidents.keys().filter(|(of, _)| *of == monitor).map(|(_, rule)| *rule);
            for rule in BTreeSet::from_iter(routes.iter().map(|route| route.id).chain(told_rules)) {
                let route = routes.iter().find(|route| route.id == rule);
                let incidents = incidents.get(&(monitor, rule)).map_or(&[][..], Vec::as_slice);
                let is_for_rule = |alert: &&AlertRow| {
                    incidents.iter().any(|(_, last)| last.notice.state == AlertState::Firing)
                        || route
                            .is_some_and(|route| view.alert_matches(alert, &route.search, false))
                };
                let case = Case {
                    monitor,
                    rule,
                    receivers: route.into_iter().flat_map(Route::told).collect(),
                    alert: alert.filter(|alert| alert.acknowledged.is_none()).filter(is_for_rule),
                    incidents,
                };
                let sight = match (case.alert, alert) {
                    (Some(_), _) => Sight::Firing,
                    (None, None) if is_ok || check.is_none() => Sight::Well,
                    (None, _) => Sight::Unsure,
                };
                let told = |(_, last): &(Uuid, Telling)| notifying::Told {
                    state: last.notice.state,
                    stranded: last.queued.is_some_and(is_silent),
                    outdated: case.is_worse_than(last) || case.untold(last).next().is_some(),
                };
                let duties = notifying::duties(sight, &Vec::from_iter(incidents.iter().map(told)));
                let due = duties.into_iter().filter_map(|duty| case.errand(duty, here, now));
                errands.extend(
                    due.filter(|it| silences.of(&alert_of(&it.record.last.notice)).is_none()),
                );
            }
        }
        errands
    }
}

impl Case<'_> {
    fn is_worse_than(&self, last: &Telling) -> bool {
        self.alert.is_some_and(|alert| alert.severity > last.notice.severity)
    }

    /// Whom an incident was told to. A record of schema 7 does not say, and stands for the present receivers.
    fn told(&self, last: &Telling) -> Vec<Told> {
        if last.told.is_empty() { &self.receivers } else { &last.told }.clone()
    }

    fn untold(&self, last: &Telling) -> impl Iterator<Item = Told> {
        let told = self.told(last);
        self.receivers
            .iter()
            .filter(move |new| !told.iter().any(|it| it.receiver == new.receiver))
            .cloned()
    }

    fn errand(&self, duty: Duty, here: Uuid, now: Time) -> Option<Errand> {
        let (id, notice, told, to) = match duty {
            Duty::Fire => {
                let id = told_id(self.monitor, self.rule, here);
                (id, notice_of(self.alert?), self.receivers.clone(), self.receivers.clone())
            }
            Duty::Update(place) => {
                let (id, last) = self.incidents.get(place)?;
                let untold: Vec<_> = self.untold(last).collect();
                let told = [self.told(last), untold.clone()].concat();
                let notice = Notice { alert_id: last.notice.alert_id, ..notice_of(self.alert?) };
                (*id, notice, told.clone(), if self.is_worse_than(last) { told } else { untold })
            }
            Duty::Repeat(place) => {
                let (id, last) = self.incidents.get(place)?;
                (*id, last.notice.clone(), self.told(last), self.told(last))
            }
            Duty::Resolve(place) => {
                let (id, last) = self.incidents.get(place)?;
                let notice =
                    notice_of(&AlertRow { resolved_at: Some(now), ..alert_of(&last.notice) });
                (*id, notice, self.told(last), self.told(last))
            }
        };
        let last = Telling { notice, queued: None, told };
        Some(Errand { id, record: ToldFields { monitor: self.monitor, rule: self.rule, last }, to })
    }
}

/// One object for each monitor, rule and announcing site, so that their number does not grow with time.
fn told_id(monitor: Uuid, rule: Uuid, site: Uuid) -> Uuid {
    Uuid::from_u128(monitor.as_u128() ^ rule.as_u128() ^ site.as_u128())
}
