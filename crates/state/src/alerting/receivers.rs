//! Receivers: the single URLs and e-mail addresses behind rules, and which of them take nothing.
//!
//! A receiver keeps its id for as long as it is the same place. So after an edit, the old one can be told
//! that an alert has ended, and the new one that it fires.
//!
//! The id is a digest of the URL or address, and a receiver's row outlasts its destination for as long as an alert
//! lists it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use roost_model::search::{AlertField, Search};
use roost_model::{AlertKind, AlertState, DestinationKind, RuleName, Time};
use sha2::{Digest, Sha256};
use uuid::Uuid;

use crate::rows::{
    DestinationFields, ReceiverFailureRow, ReceiverRow, RuleFields, SavedFields, Sink, Source,
    Told, ToldFields, Transport,
};
use crate::state::State;

/// A receiver that has taken nothing for this long is an alert.
pub const RECEIVER_PATIENCE: Duration = Duration::from_secs(10);

/// Each address of an e-mail is a receiver of its own, so that one which is refused holds up no other.
pub fn receivers_of(lane: Uuid, transport: &Transport) -> Vec<ReceiverRow> {
    let receiver = |place: &str, destination| {
        let digest = Sha256::new().chain_update(lane).chain_update(place).finalize();
        let id = Uuid::from_slice(&digest[..16]).unwrap_or_default();
        ReceiverRow { id, lane, destination }
    };
    let url = transport.url.expose();
    match (transport.kind, &transport.secret) {
        (DestinationKind::Email, _) => {}
        // PagerDuty drops a resolution that comes with another routing key than its trigger.
        (DestinationKind::PagerDuty, Some(key)) => {
            return vec![receiver(&format!("{url} {}", key.expose()), transport.clone())];
        }
        _ => return vec![receiver(url, transport.clone())],
    }
    let addresses = BTreeSet::from_iter(&transport.to).into_iter();
    addresses
        .map(|to| receiver(to, Transport { to: vec![to.clone()], ..transport.clone() }))
        .collect()
}

/// A rule, ready to be matched.
#[derive(Debug)]
pub struct Route {
    pub id: Uuid,
    pub name: RuleName,
    pub search: Search<AlertField>,
    /// Its destination, or itself if it has a webhook of its own.
    pub lane: Uuid,
    pub lane_name: String,
    pub receivers: Vec<ReceiverRow>,
    pub remind: Option<Duration>,
}

impl Route {
    /// Its receivers, as an alert notes them once they are told.
    pub(super) fn told(&self) -> impl Iterator<Item = Told> {
        self.receivers.iter().map(|receiver| Told {
            rule: self.id,
            rule_name: self.name.clone(),
            lane: self.lane,
            receiver: receiver.id,
            recipient: receiver.destination.to.first().cloned(),
            outdated: false,
            kind: Some(receiver.destination.kind),
            at: Time::default(),
            by_sites: false,
            known_as: None,
        })
    }
}

pub fn rule_routes(state: &State) -> Vec<Route> {
    let route = |(id, RuleFields { name, source, sink, remind_ms, .. })| {
        let (lane, search) = (lane(id, &sink), query_of(state, &source)?.parse().ok()?);
        let receivers = receivers_of(lane, &transport_of(state, id)?);
        let lane_name = state.authored.get(&lane)?.name()?.to_owned();
        Some(Route {
            id,
            name,
            search,
            lane,
            lane_name,
            receivers,
            remind: remind_ms.map(Duration::from_millis),
        })
    };
    state.objects().filter_map(route).collect()
}

/// Whether a receiver's rule wants it reminded by now. Alertmanager has reminders of its own.
pub fn is_reminder_due(routes: &[Route], told: &Told, last_told: Time, now: Time) -> bool {
    let route = routes.iter().find(|route| route.id == told.rule && !told.is_alertmanager());
    let current = route.filter(|route| route.receivers.iter().any(|it| it.id == told.receiver));
    current.and_then(|route| route.remind).is_some_and(|pause| now.since(last_told) >= pause)
}

/// `None` if it is a saved search that is gone.
pub fn query_of(state: &State, source: &Source) -> Option<String> {
    match source {
        Source::Query(query) => Some(query.clone()),
        Source::Search(saved) => Some(state.object::<SavedFields>(*saved)?.spec.query),
    }
}

/// How to send to a lane, unless its destination is gone.
pub fn transport_of(state: &State, lane: Uuid) -> Option<Transport> {
    match state.object::<RuleFields>(lane).map(|rule| rule.sink) {
        Some(Sink::Own(transport)) => Some(transport),
        Some(Sink::Destination(id)) => state.object::<DestinationFields>(id).map(|to| to.transport),
        None => state.object::<DestinationFields>(lane).map(|destination| destination.transport),
    }
}

pub fn lane(rule: Uuid, sink: &Sink) -> Uuid {
    if let Sink::Destination(id) = sink { *id } else { rule }
}

/// The receivers that some rule sends to now.
pub fn current_receivers(state: &State) -> BTreeMap<Uuid, ReceiverRow> {
    rule_routes(state).into_iter().flat_map(|route| route.receivers).map(|it| (it.id, it)).collect()
}

/// Those, and the ones that have yet to be told that an alert has ended.
pub fn receivers_in_use(state: &State) -> Vec<Uuid> {
    let of_alerts = state.alerts.values().flat_map(|alert| alert.told.clone());
    let tellings = state.objects::<ToldFields>().map(|(_, told)| told.last);
    let of_sites =
        tellings.filter(|it| it.notice.state == AlertState::Firing).flat_map(|it| it.told);
    let of_incidents = state.incidents.values().flat_map(|it| &it.told).map(|it| it.to.receiver);
    let told = of_alerts.chain(of_sites).map(|told| told.receiver).chain(of_incidents);
    Vec::from_iter(current_receivers(state).into_keys().chain(told).collect::<BTreeSet<_>>())
}

/// The destinations that a rule uses and that have a failing receiver, each with since when and what to say.
pub fn failing_lanes(
    state: &State,
    failures: &[ReceiverFailureRow],
    now: Time,
) -> BTreeMap<String, (Time, String)> {
    let mut failing = BTreeMap::new();
    for route in rule_routes(state) {
        let is_own =
            |it: &&ReceiverFailureRow| route.receivers.iter().any(|to| to.id == it.receiver);
        if let Some(failure) =
            failures.iter().filter(is_own).find(|it| now.since(it.since) >= RECEIVER_PATIENCE)
        {
            let summary = format!(
                "Notifications to {} have not been delivered since {}: {}",
                route.lane_name,
                failure.since.time_of_day(),
                failure.cause,
            );
            failing.insert(route.lane_name, (failure.since, summary));
        }
    }
    failing
}

/// The destinations that have an open `delivery_failing` alert.
pub fn failing_destinations(state: &State) -> Vec<String> {
    let failing = state.open_alerts().filter(|it| it.subject.kind == AlertKind::DeliveryFailing);
    failing.filter_map(|alert| alert.subject.destination.clone()).collect()
}
