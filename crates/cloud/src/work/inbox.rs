//! The deliveries and replies that wait to be stored.
//!
//! There is no queue to grow: an agent has one delivery here at most, and waits for its receipt.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use roost_link::{DELIVERY_STREAMS, Delivery, Stream};
use roost_model::AgentName;
use roost_store::ReplyRow;
use tokio::sync::Notify;
use uuid::Uuid;

/// Rows in one commit: on SQLite, a heartbeat waits for it.
const BATCH: usize = 400;
pub(crate) const RATE_WINDOW: Duration = Duration::from_secs(10);

/// One delivery, and the link that its receipt goes back over.
#[derive(Debug)]
pub struct Parcel {
    pub agent: AgentName,
    pub link: (Uuid, u64),
    pub delivery: Delivery,
}

/// What one commit is to store.
#[derive(Debug, Default)]
pub(super) struct Load {
    /// In order of agent.
    pub parcels: Vec<Parcel>,
    pub replies: Vec<ReplyRow>,
    /// How long the first of the deliveries has waited.
    pub waited: Duration,
}

impl Load {
    pub fn len(&self) -> usize {
        self.parcels.len() + self.replies.len()
    }

    /// Takes half of it away.
    pub fn split_off(&mut self) -> Self {
        let replies = self.replies.split_off(self.replies.len() / 2);
        let parcels = self.parcels.split_off(self.parcels.len().div_ceil(2));
        Self { parcels, replies, waited: self.waited }
    }
}

#[derive(Debug, Default)]
pub struct Inbox {
    waiting: Mutex<Waiting>,
    arrived: Notify,
    /// How many results each recent commit stored.
    stored: Mutex<VecDeque<(Instant, usize)>>,
}

#[derive(Debug, Default)]
struct Waiting {
    turns: VecDeque<(AgentName, Instant)>,
    parcels: HashMap<AgentName, Parcel>,
    replies: BTreeMap<(Uuid, String), ReplyRow>,
}

impl Inbox {
    /// Takes a delivery, in place of any earlier one of the same agent. A malformed one is passed over,
    /// since it would fail the commit of all the others.
    pub fn deliver(&self, parcel: Parcel) {
        let Delivery { streams, latest, results, .. } = &parcel.delivery;
        let is_sound = |stream: &Stream| {
            (1..=stream.last.saturating_add(1)).contains(&stream.first) && stream.last < 1 << 60
        };
        let is_valid = (1..=DELIVERY_STREAMS).contains(&streams.len())
            && streams.is_sorted_by(|a, b| a.id < b.id)
            && streams.iter().all(is_sound)
            && latest.len().max(results.len()) <= BATCH;
        if !is_valid {
            return tracing::debug!("passing over a malformed delivery from {}", parcel.agent);
        }
        let (mut waiting, agent) = (self.waiting.lock(), parcel.agent.clone());
        if waiting.parcels.insert(agent.clone(), parcel).is_none() {
            waiting.turns.push_back((agent, Instant::now()));
        }
        self.arrived.notify_one();
    }

    pub(super) fn queue_replies(&self, replies: impl IntoIterator<Item = ReplyRow>) {
        let keyed =
            replies.into_iter().map(|reply| ((reply.command, reply.responder.clone()), reply));
        self.waiting.lock().replies.extend(keyed);
        self.arrived.notify_one();
    }

    /// Waits until something may have come.
    pub(super) async fn arrival(&self) {
        self.arrived.notified().await;
    }

    /// The next load, and whether more is waiting.
    pub(super) fn take(&self) -> (Load, bool) {
        let mut waiting = self.waiting.lock();
        let waited = waiting.turns.front().map_or(Duration::ZERO, |(_, at)| at.elapsed());
        let (mut parcels, mut rows) = (Vec::new(), 0);
        while rows < BATCH
            && let Some(parcel) =
                waiting.turns.pop_front().and_then(|(agent, _)| waiting.parcels.remove(&agent))
        {
            let Delivery { streams, latest, results, .. } = &parcel.delivery;
            rows += streams.len() + latest.len() + results.len();
            parcels.push(parcel);
        }
        parcels.sort_by(|a, b| a.agent.cmp(&b.agent));
        let replies = std::iter::from_fn(|| waiting.replies.pop_first())
            .take(BATCH)
            .map(|(_, reply)| reply)
            .collect();
        (
            Load { parcels, replies, waited },
            !(waiting.turns.is_empty() && waiting.replies.is_empty()),
        )
    }

    pub(super) fn note_stored(&self, results: usize) {
        self.stored.lock().push_back((Instant::now(), results));
    }

    /// How many results were stored within [`RATE_WINDOW`].
    pub fn recent_results(&self) -> u64 {
        let mut stored = self.stored.lock();
        while stored.pop_front_if(|(at, _)| at.elapsed() > RATE_WINDOW).is_some() {}
        stored.iter().map(|(_, count)| *count as u64).sum()
    }
}
