//! Notifications for monitors that several sites probe. Each site has its own alert; one tells the rules,
//! and what it told replicates.

use crate::work::StoredCheck;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use roost_engine::notifying::{self, Duty, Sight, Told};
use roost_model::{AlertState, AlertSubject, CheckStatus, Notice, Problem, Time};
use roost_store::{AlertRow, Queued, Telling, ToldFields};
use uuid::Uuid;

use super::listing::Silences;
use super::raise::notice_of;
use super::rules::Route;
use crate::Cloud;
use crate::ledger::View;

/// A notice to queue, and the object that records it.
struct Errand<'a> {
    told: Uuid,
    monitor: Uuid,
    route: &'a Route,
    notice: Notice,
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
                && !self.ledger.store().is_pending(queued).await?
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
            for Errand { told, monitor, route, notice } in
                self.errands(&draft.view, &routes, began..draft.now)
            {
                let queued = Some(draft.queue(route.lane, route.name.clone(), notice.clone()));
                draft.author(
                    told,
                    Some(&ToldFields { monitor, rule: route.id, last: Telling { notice, queued } }),
                )?;
            }
            Ok(())
        })
        .await
    }

    fn errands<'a>(&self, view: &View, routes: &'a [Route], watch: Range<Time>) -> Vec<Errand<'a>> {
        if !self.is_abreast(view) {
            return Vec::new();
        }
        let now = watch.end;
        let (here, order, silences) = (view.cloud.id, view.sites(), Silences::at(view, now));
        let mut incidents = BTreeMap::<_, Vec<_>>::new();
        for (id, ToldFields { monitor, rule, last }) in view.objects() {
            incidents.entry((monitor, rule)).or_default().push((id, last));
        }
        let open = view.alerts.values().filter(|alert| alert.resolved_at.is_none());
        let open: BTreeMap<_, _> =
            open.filter_map(|alert| Some((view.monitor_of(&alert.subject)?, alert))).collect();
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
            for route in routes {
                let sight = match alert {
                    Some(alert) if route.is_due(view, alert) => Sight::Firing,
                    None if is_ok || check.is_none() => Sight::Well,
                    _ => Sight::Unsure,
                };
                let incidents = incidents.get(&(monitor, route.id)).map_or(&[][..], Vec::as_slice);
                let told = |(_, last): &(Uuid, Telling)| Told {
                    state: last.notice.state,
                    stranded: last.queued.is_some_and(is_silent),
                };
                for duty in
                    notifying::duties(sight, &incidents.iter().map(told).collect::<Vec<_>>())
                {
                    let errand = match duty {
                        Duty::Fire => {
                            alert.map(|alert| (told_id(monitor, route.id, here), notice_of(alert)))
                        }
                        Duty::Repeat(place) => {
                            incidents.get(place).map(|(id, last)| (*id, last.notice.clone()))
                        }
                        Duty::Resolve(place) => incidents.get(place).map(|(id, last)| {
                            (
                                *id,
                                notice_of(&AlertRow {
                                    resolved_at: Some(now),
                                    ..alert_of(&last.notice)
                                }),
                            )
                        }),
                    };
                    let errand =
                        errand.filter(|(_, notice)| silences.of(&alert_of(notice)).is_none());
                    errands.extend(errand.map(|(told, notice)| Errand {
                        told,
                        monitor,
                        route,
                        notice,
                    }));
                }
            }
        }
        errands
    }
}

/// One object for each monitor, rule and announcing site, so that their number does not grow with time.
fn told_id(monitor: Uuid, rule: Uuid, site: Uuid) -> Uuid {
    Uuid::from_u128(monitor.as_u128() ^ rule.as_u128() ^ site.as_u128())
}

/// The alert, perhaps another site's, that a notice told of.
fn alert_of(notice: &Notice) -> AlertRow {
    AlertRow {
        id: notice.alert_id,
        subject: notice.subject.clone(),
        severity: notice.severity,
        summary: notice.summary.clone(),
        opened_at: notice.at,
        resolved_at: None,
        acknowledged: None,
        notified: Vec::new(),
        rev: 0,
    }
}
