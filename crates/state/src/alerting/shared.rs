//! Notifications for monitors that several sites probe. Each site has its own alert; one tells the rules,
//! and what it told replicates.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use roost_engine::notifying;
use roost_engine::notifying::{Duty, Sight};
use roost_model::{AlertState, AlertSubject, CheckStatus, Notice, Problem, Time};
use uuid::Uuid;

use super::listing::Silences;
use super::matching::alert_matches;
use super::notices::{alert_of, ending_of, notice_of};
use super::outbox::queue_notice;
use super::receivers::{Route, is_reminder_due, rule_routes};
use super::triage::pages_until_told;
use crate::draft::Draft;
use crate::rows::{AlertRow, MonitorRow, Queued, Telling, Told, ToldFields};
use crate::site_contact::SiteContact;
use crate::state::{State, StoredCheck};

/// A notice to queue, and the object that records it.
struct SiteNotice {
    id: Uuid,
    record: ToldFields,
    to: Vec<Told>,
    /// What it replaces, if that had another severity. To Alertmanager that is another alert, and must end.
    replaced: Option<Notice>,
}

impl SiteNotice {
    fn stops_pages(&self) -> bool {
        self.record.last.notice.state == AlertState::Resolved
            && !self.to.is_empty()
            && self.to.iter().all(|told| told.kind.is_some_and(pages_until_told))
    }
}

/// One monitor's incidents, as one rule has been told of them.
struct Case<'a> {
    monitor: Uuid,
    rule: Uuid,
    state: &'a State,
    routes: &'a [Route],
    now: Time,
    /// The rule's receivers now; none if it has been deleted.
    receivers: Vec<Told>,
    /// This site's open alert, if the rule is for it or has been told of it.
    alert: Option<&'a AlertRow>,
    incidents: &'a [(Uuid, Telling)],
}

/// The monitors whose alerts go by what sites have told: those that several probe, or did when an
/// incident that is still open began.
pub fn shared_monitors(state: &State) -> BTreeSet<Uuid> {
    let is_open = |last: &Telling| last.notice.state == AlertState::Firing || last.queued.is_some();
    let open = state.objects::<ToldFields>().filter(|(_, told)| is_open(&told.last));
    let shared = state.checks.values().filter(|check| check.fields.site_ids.len() > 1);
    shared.map(|check| check.id).chain(open.map(|(_, told)| told.monitor)).collect()
}

/// An `ok` from before an outage of this site is no ground to end an incident that another announced
/// meanwhile. Only changes are stored, so it counts once there has been time for a probe.
fn is_freshly_ok(state: &State, monitor: &StoredCheck, watch: &Range<Time>) -> bool {
    let is_fresh = |row: &MonitorRow| row.since >= watch.start || has_probed(monitor, watch);
    state
        .monitors
        .get(&monitor.id)
        .is_some_and(|row| row.status == CheckStatus::Ok && is_fresh(row))
}

fn has_probed(monitor: &StoredCheck, watch: &Range<Time>) -> bool {
    let spec = &monitor.fields.spec;
    watch.end.since(watch.start) > spec.interval() + spec.timeout()
}

/// Whether the alert that a notice told of is still open, here or at the site that announced it.
pub fn is_firing(state: &State, notice: &Notice) -> bool {
    let is_open =
        |last: &Notice| last.alert_id == notice.alert_id && last.state == AlertState::Firing;
    let is_open_here = match notice.incident {
        Some(_) => state.incidents.get(&notice.alert_id).is_some_and(|it| it.resolved_at.is_none()),
        None => state.alerts.get(&notice.alert_id).is_some_and(|it| it.resolved_at.is_none()),
    };
    is_open_here || state.objects::<ToldFields>().any(|(_, told)| is_open(&told.last.notice))
}

/// What has been announced of a monitor, and not yet ended.
fn firing(state: &State, monitor: Uuid) -> impl Iterator<Item = Telling> {
    let all = state.objects::<ToldFields>().filter(move |(_, told)| told.monitor == monitor);
    all.map(|(_, told)| told.last).filter(|last| last.notice.state == AlertState::Firing)
}

/// The id under which some site has announced a monitor's incident. Every site takes it for its own.
pub fn announced_incident(state: &State, monitor: Uuid) -> Option<Uuid> {
    firing(state, monitor).map(|last| last.notice.incident_id.unwrap_or(last.notice.alert_id)).min()
}

/// The receivers that the notifying site has told of this site's open alert.
pub fn told_by_sites(state: &State, alert: &AlertRow) -> Vec<Told> {
    let is_shared = alert.routing.is_shared && alert.resolved_at.is_none();
    let monitor = is_shared.then(|| monitor_of(state, &alert.subject)).flatten();
    let told =
        monitor.into_iter().flat_map(|monitor| firing(state, monitor)).flat_map(|last| last.told);
    told.map(|told| Told { by_sites: true, ..told }).collect()
}

/// The monitor that an alert is about, if it is about one.
pub fn monitor_of(state: &State, subject: &AlertSubject) -> Option<Uuid> {
    let name = subject.check.as_ref().filter(|_| subject.agent.is_none())?;
    Some(state.check(name).ok()?.id)
}

/// The deciding master has been watching without a break since `began`. The `sent` records have left this
/// site's outbox.
pub fn notify_for_sites(
    draft: &mut Draft,
    sent: &[(Uuid, ToldFields)],
    contact: &SiteContact,
    began: Time,
) -> Result<(), Problem> {
    for (id, told) in sent {
        if draft.state().object::<ToldFields>(*id).as_ref() == Some(told) {
            let last = Telling { queued: None, ..told.last.clone() };
            draft.author(*id, Some(&ToldFields { last, ..told.clone() }))?;
        }
    }
    let (state, now) = (draft.state().clone(), draft.now);
    let notices =
        site_notices(&state, &rule_routes(&state), contact, began..now, || draft.new_id());
    for SiteNotice { id, mut record, to, replaced } in notices {
        for receiver in &to {
            if let Some(old) = replaced.clone().filter(|_| receiver.is_alertmanager()) {
                let ending = ending_of(old, draft.new_id(), now);
                queue_notice(draft, receiver, ending);
            }
            record.last.queued = Some(queue_notice(draft, receiver, record.last.notice.clone()));
        }
        draft.author(id, Some(&record))?;
    }
    Ok(())
}

fn site_notices(
    state: &State,
    routes: &[Route],
    contact: &SiteContact,
    watch: Range<Time>,
    mut new_id: impl FnMut() -> Uuid,
) -> Vec<SiteNotice> {
    if !contact.is_current {
        return Vec::new();
    }
    let now = watch.end;
    let (here, order, silences) = (state.cloud.id, state.sites(), Silences::at(state, now));
    let mut incidents = BTreeMap::<_, Vec<_>>::new();
    for (id, ToldFields { monitor, rule, last }) in state.objects() {
        incidents.entry((monitor, rule)).or_default().push((id, last));
    }
    let open: BTreeMap<_, _> = state
        .open_alerts()
        .filter_map(|alert| Some((monitor_of(state, &alert.subject)?, alert)))
        .collect();
    let is_silent = |queued: Queued| contact.is_silent(queued.site);

    let mut site_notices = Vec::new();
    for monitor in shared_monitors(state) {
        // The incidents of a deleted monitor are any site's to end.
        let check = state.checks.get(&monitor);
        let mut sites = order.clone();
        sites.retain(|site| check.is_none_or(|check| check.fields.site_ids.contains(site)));
        if contact.notifier(&sites) != Some(here) {
            continue;
        }
        let alert = open.get(&monitor).copied();
        let is_ok = check.is_some_and(|check| is_freshly_ok(state, check, &watch));
        let told_rules = incidents.keys().filter(|(of, _)| *of == monitor).map(|(_, rule)| *rule);
        for rule in BTreeSet::from_iter(routes.iter().map(|route| route.id).chain(told_rules)) {
            let route = routes.iter().find(|route| route.id == rule);
            let incidents = incidents.get(&(monitor, rule)).map_or(&[][..], Vec::as_slice);
            let is_for_rule = |alert: &&AlertRow| {
                incidents.iter().any(|(_, last)| last.notice.state == AlertState::Firing)
                    || route.is_some_and(|route| alert_matches(state, alert, &route.search, false))
            };
            let case = Case {
                monitor,
                rule,
                state,
                routes,
                now,
                receivers: route
                    .into_iter()
                    .flat_map(Route::told)
                    .map(|it| Told { at: now, ..it })
                    .collect(),
                alert: alert.filter(|alert| alert.acknowledged.is_none()).filter(is_for_rule),
                incidents,
            };
            // Another site may have ended this very alert while this one was without its database.
            let is_stale = |alert: &AlertRow| {
                let ends_it = |last: &Telling| {
                    (last.notice.alert_id, last.notice.state) == (alert.id, AlertState::Resolved)
                };
                incidents.iter().any(|(_, last)| ends_it(last))
                    && check.is_some_and(|it| !has_probed(it, &watch))
            };
            let sight = match (case.alert, alert) {
                (Some(alert), _) if is_stale(alert) => Sight::Unsure,
                (Some(_), _) => Sight::Firing,
                (None, None) if is_ok || check.is_none() => Sight::Well,
                (None, _) => Sight::Unsure,
            };
            let told = |(_, last): &(Uuid, Telling)| notifying::Told {
                state: last.notice.state,
                stranded: last.queued.is_some_and(is_silent),
                outdated: case.is_worse_than(last)
                    || case.untold(last).next().is_some()
                    || case.told(last).iter().any(|it| case.is_to_remind(it)),
            };
            let duties = notifying::duties(sight, &Vec::from_iter(incidents.iter().map(told)));
            let due = duties.into_iter().filter_map(|duty| case.site_notice(duty, here, new_id()));
            site_notices.extend(due.filter(|it| {
                it.stops_pages() || silences.of(&alert_of(&it.record.last.notice)).is_none()
            }));
        }
    }
    site_notices
}

impl Case<'_> {
    fn is_worse_than(&self, last: &Telling) -> bool {
        self.alert.is_some_and(|alert| alert.severity > last.notice.severity)
    }

    fn is_to_remind(&self, told: &Told) -> bool {
        is_reminder_due(self.routes, told, told.at, self.now)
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

    fn site_notice(&self, duty: Duty, here: Uuid, notice_id: Uuid) -> Option<SiteNotice> {
        let present = || Some(notice_of(self.state, notice_id, self.alert?, Some(self.rule)));
        let mut replaced = None;
        let (id, notice, told, to) = match duty {
            Duty::Fire => {
                let id = told_id(self.monitor, self.rule, here);
                (id, present()?, self.receivers.clone(), self.receivers.clone())
            }
            Duty::Update(place) => {
                let (id, last) = self.incidents.get(place)?;
                let (is_worse, mut told) = (self.is_worse_than(last), self.told(last));
                let mut to: Vec<_> = self.untold(last).collect();
                let reminder = !is_worse && to.is_empty();
                told.extend(to.clone());
                for known in told.iter_mut().filter(|it| is_worse || self.is_to_remind(it)) {
                    known.at = self.now;
                    if !to.contains(known) {
                        to.push(known.clone());
                    }
                }
                let Notice { alert_id, incident_id, opened_at, .. } = last.notice;
                let notice = match is_worse {
                    true => Notice { alert_id, incident_id, opened_at, ..present()? },
                    false => Notice { id: notice_id, reminder, ..last.notice.clone() },
                };
                replaced = is_worse.then(|| last.notice.clone());
                (*id, notice, told, to)
            }
            Duty::Repeat(place) => {
                let (id, last) = self.incidents.get(place)?;
                (*id, last.notice.clone(), self.told(last), self.told(last))
            }
            Duty::Resolve(place) => {
                let (id, last) = self.incidents.get(place)?;
                let notice = ending_of(last.notice.clone(), notice_id, self.now);
                (*id, notice, self.told(last), self.told(last))
            }
        };
        let last = Telling { notice, queued: None, told };
        Some(SiteNotice {
            id,
            record: ToldFields { monitor: self.monitor, rule: self.rule, last },
            to,
            replaced,
        })
    }
}

/// One object for each monitor, rule and announcing site, so that their number does not grow with time.
fn told_id(monitor: Uuid, rule: Uuid, site: Uuid) -> Uuid {
    Uuid::from_u128(monitor.as_u128() ^ rule.as_u128() ^ site.as_u128())
}
