//! Receivers: the single URLs and e-mail addresses behind rules, and which of them take nothing.
//!
//! A receiver keeps its id for as long as it is the same place. So after an edit, the old one can be told
//! that an alert has ended, and the new one that it fires.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use roost_model::{AlertKind, AlertState, DestinationKind, Time};
use roost_store::{Reach, ReceiverFailureRow, ReceiverRow, ToldFields};
use sha2::{Digest, Sha256};
use uuid::Uuid;

use crate::Cloud;
use crate::ledger::View;

/// A receiver that has taken nothing for this long is an alert.
pub const PATIENCE: Duration = Duration::from_secs(10);

/// How notifications to one destination stand.
#[derive(Debug)]
pub struct DeliveryHealth {
    /// Or the rule, if that has a webhook of its own.
    pub destination: String,
    pub is_failing: bool,
    pub pending: u64,
}

/// Each address of an e-mail is a receiver of its own, so that one which is refused holds up no other.
pub fn receivers_of(lane: Uuid, reach: &Reach) -> Vec<ReceiverRow> {
    let receiver = |place: &str, destination| {
        let digest = Sha256::new().chain_update(lane).chain_update(place).finalize();
        let id = Uuid::from_slice(&digest[..16]).unwrap_or_default();
        ReceiverRow { id, lane, destination }
    };
    if reach.kind != DestinationKind::Email {
        return vec![receiver(reach.url.expose(), reach.clone())];
    }
    let addresses = BTreeSet::from_iter(&reach.to).into_iter();
    addresses.map(|to| receiver(to, Reach { to: vec![to.clone()], ..reach.clone() })).collect()
}

impl View {
    /// The receivers that some rule sends to now.
    pub(super) fn receivers(&self) -> BTreeMap<Uuid, ReceiverRow> {
        self.routes().into_iter().flat_map(|route| route.receivers).map(|it| (it.id, it)).collect()
    }

    /// Those, and the ones that have yet to be told that an alert has ended.
    pub(crate) fn receivers_in_use(&self) -> Vec<Uuid> {
        let of_alerts = self.alerts.values().flat_map(|alert| alert.told.clone());
        let tellings = self.objects::<ToldFields>().map(|(_, told)| told.last);
        let of_sites =
            tellings.filter(|it| it.notice.state == AlertState::Firing).flat_map(|it| it.told);
        let told = of_alerts.chain(of_sites).map(|told| told.receiver);
        Vec::from_iter(self.receivers().into_keys().chain(told).collect::<BTreeSet<_>>())
    }

    /// The destinations that a rule uses and that have a failing receiver, each with what to say of it.
    pub(crate) fn failing_lanes(
        &self,
        failures: &[ReceiverFailureRow],
        now: Time,
    ) -> BTreeMap<String, String> {
        let mut failing = BTreeMap::new();
        for route in self.routes() {
            let is_own =
                |it: &&ReceiverFailureRow| route.receivers.iter().any(|to| to.id == it.receiver);
            if let Some(failure) =
                failures.iter().filter(is_own).find(|it| now.since(it.since) >= PATIENCE)
            {
                let summary = format!(
                    "Notifications to {} have not been delivered since {}: {}",
                    route.lane_name,
                    failure.since.time_of_day(),
                    failure.cause,
                );
                failing.insert(route.lane_name, summary);
            }
        }
        failing
    }

    /// The destinations that have an open `delivery_failing` alert.
    pub(crate) fn failing_destinations(&self) -> Vec<String> {
        let failing = self.open_alerts().filter(|it| it.subject.kind == AlertKind::DeliveryFailing);
        failing.filter_map(|alert| alert.subject.destination.clone()).collect()
    }
}

impl Cloud {
    /// One for each destination that a rule uses.
    pub async fn delivery_health(&self) -> Vec<DeliveryHealth> {
        let backlogs = self.if_at_hand(self.ledger.store().backlogs()).await;
        let view = self.view();
        let failing = view.failing_destinations();
        let lanes: BTreeMap<_, _> =
            view.routes().into_iter().map(|it| (it.lane, it.lane_name)).collect();
        let describe = |(lane, destination)| DeliveryHealth {
            is_failing: failing.contains(&destination),
            pending: backlogs.iter().find(|it| it.lane == lane).map_or(0, |it| it.pending),
            destination,
        };
        lanes.into_iter().map(describe).collect()
    }
}
