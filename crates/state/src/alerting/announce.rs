//! Tells Slack, e-mail and PagerDuty of whole incidents.
//!
//! Each receiver hears of the part of an incident that its rules match: the alerts that list it as told. What
//! is sent is the difference between that part and what the receiver last heard.

use std::collections::BTreeMap;
use std::time::Duration;

use roost_model::words::one_line;
use roost_model::{DestinationKind, IncidentNotice, Notice, Time};
use uuid::Uuid;

use super::listing::Silences;
use super::notices::{alerts_page, new_alert, notice_of};
use super::outbox::queue_notice;
use super::receivers::{Route, is_reminder_due};
use super::shared::told_by_sites;
use crate::draft::Draft;
use crate::rows::{AlertRow, IncidentRow, IncidentTold, Told};
use crate::state::State;

/// How long the first message waits for alerts that are about to open, so that it can list them.
const GATHER: Duration = Duration::from_millis(1_500);
/// An incident is told again when it is this many times as large, but not within the pause.
const MUCH_LARGER: usize = 2;
const GROWTH_PAUSE: Duration = Duration::from_secs(10);
/// Any other alert that joins is told this long after the last message, with all that have joined by then.
const JOINER_PAUSE: Duration = Duration::from_secs(30);
/// How many alerts a message lists.
const LISTED: usize = 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum News {
    Firing,
    Reminder,
    Acknowledged,
    /// It is no longer acknowledged.
    Reopened,
    Resolved,
}

/// The part of an incident that one receiver's rules match.
#[derive(Default)]
struct Part<'a> {
    /// One entry for each of those rules.
    rules: BTreeMap<Uuid, Told>,
    /// Its alerts that are open and not silenced.
    audible: Vec<&'a AlertRow>,
    /// Its alerts that are open and silenced, once for each rule.
    silenced: Vec<&'a AlertRow>,
}

pub struct Announcer<'a> {
    pub state: &'a State,
    pub routes: &'a [Route],
    pub silences: Silences<'a>,
}

impl Announcer<'_> {
    /// `alerts` are the incident's that are open, or whose end has yet to be told.
    pub fn announce(&self, draft: &mut Draft, incident: &mut IncidentRow, alerts: &[&AlertRow]) {
        let now = draft.now;
        let mut parts = self.parts(alerts);
        for heard in &incident.told {
            parts.entry(heard.to.receiver).or_default();
        }
        let is_gathering =
            incident.alert_count < incident.size && now.since(incident.opened_at) < GATHER;
        let mut told = Vec::new();
        for (receiver, part) in parts {
            let heard = incident.told.iter().find(|it| it.to.receiver == receiver);
            let present = part.standing(incident, now);
            let news = match (heard, &present) {
                (Some(_), _) if part.rules.is_empty() => Some(News::Resolved),
                (Some(heard), Some(present)) => self.news(&part, heard, present, now),
                (Some(heard), None) => part.news_in_silence(heard),
                (None, Some(_)) if !is_gathering => Some(News::Firing),
                _ => None,
            };
            let next = match (news, heard, present) {
                (Some(news @ (News::Acknowledged | News::Reopened)), Some(heard), _) => {
                    Some(IncidentTold { acknowledged: news == News::Acknowledged, ..heard.clone() })
                }
                (Some(_), _, present) => present,
                // One that has eased is told again if it gets worse again.
                (None, Some(heard), Some(present)) => {
                    Some(IncidentTold { severity: present.severity, ..heard.clone() })
                }
                (None, heard, _) => heard.cloned(),
            };
            if let Some((news, standing)) = news.zip(next.as_ref().or(heard))
                && is_sent(news, &standing.to)
            {
                let notice = self.notice(draft.new_id(), incident, &part, standing, news, now);
                queue_notice(draft, &standing.to, notice);
            }
            told.extend(next);
        }
        incident.told = told;
    }

    fn parts<'a>(&self, alerts: &[&'a AlertRow]) -> BTreeMap<Uuid, Part<'a>> {
        let mut parts = BTreeMap::<_, Part>::new();
        for &alert in alerts {
            let by_sites = told_by_sites(self.state, alert);
            let receivers = alert.told.iter().chain(&by_sites).filter(|it| it.takes_incidents());
            for told in receivers {
                let part = parts.entry(told.receiver).or_default();
                part.rules.entry(told.rule).or_insert_with(|| told.clone());
                let is_listed = part.audible.last().is_some_and(|last| last.id == alert.id);
                if !is_listed && alert.resolved_at.is_none() {
                    match self.silences.of(alert) {
                        Some(_) => part.silenced.push(alert),
                        None => part.audible.push(alert),
                    }
                }
            }
        }
        parts
    }

    fn news(
        &self,
        part: &Part,
        heard: &IncidentTold,
        present: &IncidentTold,
        now: Time,
    ) -> Option<News> {
        let is_much_larger = present.size >= MUCH_LARGER * heard.size
            && present.alert_count > heard.alert_count
            && now.since(heard.to.at) >= GROWTH_PAUSE;
        let has_joiner = present.size > heard.size
            && now.since(heard.to.at) >= JOINER_PAUSE
            && part
                .audible
                .iter()
                .any(|it| it.opened_at > heard.to.at && it.acknowledged.is_none());
        let waiting = part.audible.iter().filter(|alert| alert.acknowledged.is_none()).count();
        let wants_reminder = |rule| is_reminder_due(self.routes, rule, heard.to.at, now);
        if heard.to.outdated || present.severity > heard.severity || is_much_larger || has_joiner {
            Some(News::Firing)
        } else if waiting == 0 {
            (!heard.acknowledged).then_some(News::Acknowledged)
        } else if heard.acknowledged && waiting == part.audible.len() {
            Some(News::Reopened)
        } else {
            part.rules.values().any(wants_reminder).then_some(News::Reminder)
        }
    }

    fn notice(
        &self,
        id: Uuid,
        incident: &IncidentRow,
        part: &Part,
        standing: &IncidentTold,
        news: News,
        now: Time,
    ) -> Notice {
        let IncidentRow { subject, summary, opened_at, .. } = incident.clone();
        let mut whole = new_alert(incident.id, subject, standing.severity, summary, opened_at);
        whole.resolved_at = (news == News::Resolved).then_some(now);
        let mut alerts = Vec::new();
        match part.audible[..] {
            [only] if incident.size == 1 => whole.output.clone_from(&only.output),
            _ => {
                let mut worst_first = part.audible.clone();
                worst_first
                    .sort_by_key(|&it| (std::cmp::Reverse(it.severity), it.opened_at, &it.subject));
                alerts.extend(worst_first.iter().take(LISTED).map(|it| one_line(&it.summary, 300)));
            }
        }
        let (alert_count, acknowledged) = (part.audible.len(), news == News::Acknowledged);
        Notice {
            console_url: alerts_page(self.state, &format!("?q=incident:{}", incident.id)),
            reminder: news == News::Reminder,
            incident: Some(IncidentNotice { alert_count, alerts, acknowledged }),
            ..notice_of(self.state, id, &whole, Some(standing.to.rule))
        }
    }
}

impl Part<'_> {
    /// How it would stand with its receiver if that were told now. `None` while there is nothing to tell of.
    fn standing(&self, incident: &IncidentRow, now: Time) -> Option<IncidentTold> {
        Some(IncidentTold {
            to: Told { at: now, outdated: false, ..self.rules.values().next()?.clone() },
            severity: self.audible.iter().map(|alert| alert.severity).max()?,
            size: incident.size.max(incident.alert_count),
            alert_count: self.audible.len(),
            acknowledged: false,
        })
    }

    /// PagerDuty pages until it hears of an acknowledgement or of the end, so no silence keeps those from it.
    fn news_in_silence(&self, heard: &IncidentTold) -> Option<News> {
        if heard.to.kind != Some(DestinationKind::PagerDuty) {
            None
        } else if self.silenced.is_empty() {
            Some(News::Resolved)
        } else {
            let is_taken = self.silenced.iter().all(|alert| alert.acknowledged.is_some());
            (is_taken && !heard.acknowledged).then_some(News::Acknowledged)
        }
    }
}

/// Only PagerDuty keeps track of acknowledgements, and they are all that is left to send to a receiver that
/// the notifying site tells.
fn is_sent(news: News, to: &Told) -> bool {
    match news {
        News::Acknowledged | News::Reopened => to.kind == Some(DestinationKind::PagerDuty),
        News::Firing | News::Reminder | News::Resolved => !to.by_sites,
    }
}
