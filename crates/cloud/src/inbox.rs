//! The deliveries and replies that wait to be stored.
//!
//! There is no queue to grow: an agent has one delivery here at most, and waits for its receipt.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use roost_link::{DELIVERY_STREAMS, Delivery, Stream};
use roost_model::{AgentName, DatabaseKind, HostFacts, Observation};
use roost_state::commands::is_commanded;
use roost_state::rows::{RATE_WINDOW, ReplyRow};
use roost_state::secrets::hide_secrets_in_reply;
use tokio::sync::Notify;
use uuid::Uuid;

use crate::node::Node;

/// Rows in one commit on SQLite, where a heartbeat waits for it.
const BATCH: usize = 400;
/// The same on PostgreSQL, where a commit takes the same few round trips however large it is.
const LARGE_BATCH: usize = 16_000;

/// One delivery, and the link that its receipt goes back over.
#[derive(Debug)]
pub struct Received {
    pub agent: AgentName,
    pub link: (Uuid, u64),
    pub delivery: Delivery,
}

/// What one commit is to store.
#[derive(Debug, Default)]
pub struct Pending {
    /// In order of agent.
    pub batches: Vec<Received>,
    pub replies: Vec<ReplyRow>,
    /// How long the first of the deliveries has waited.
    pub waited: Duration,
}

impl Pending {
    pub fn len(&self) -> usize {
        self.batches.len() + self.replies.len()
    }

    /// Takes half of it away.
    pub fn split_off(&mut self) -> Self {
        let replies = self.replies.split_off(self.replies.len() / 2);
        let batches = self.batches.split_off(self.batches.len().div_ceil(2));
        Self { batches, replies, waited: self.waited }
    }
}

#[derive(Debug)]
pub struct Inbox {
    node: Arc<Node>,
    waiting: Mutex<Waiting>,
    arrived: Notify,
    /// How many results each recent commit stored.
    stored: Mutex<VecDeque<(Instant, usize)>>,
}

#[derive(Debug, Default)]
pub struct Waiting {
    turns: VecDeque<(AgentName, Instant)>,
    batches: HashMap<AgentName, Received>,
    replies: BTreeMap<(Uuid, String), ReplyRow>,
}

impl Inbox {
    pub fn new(node: Arc<Node>) -> Self {
        Self { node, waiting: Mutex::default(), arrived: Notify::new(), stored: Mutex::default() }
    }

    /// Takes a delivery, in place of any earlier one of the same agent. A malformed one is passed over,
    /// since it would fail the commit of all the others.
    pub fn deliver(&self, received: Received) {
        let Delivery { streams, latest, results, .. } = &received.delivery;
        let is_sound = |stream: &Stream| {
            (1..=stream.last.saturating_add(1)).contains(&stream.first) && stream.last < 1 << 60
        };
        let is_valid = (1..=DELIVERY_STREAMS).contains(&streams.len())
            && streams.is_sorted_by(|a, b| a.id < b.id)
            && streams.iter().all(is_sound)
            && latest.len().max(results.len()) <= BATCH;
        if !is_valid {
            return tracing::debug!("passing over a malformed delivery from {}", received.agent);
        }
        let (mut waiting, agent) = (self.waiting.lock(), received.agent.clone());
        if waiting.batches.insert(agent.clone(), received).is_none() {
            waiting.turns.push_back((agent, Instant::now()));
        }
        self.arrived.notify_one();
    }

    pub fn queue_replies(&self, replies: impl IntoIterator<Item = ReplyRow>) {
        let keyed =
            replies.into_iter().map(|reply| ((reply.command, reply.responder.clone()), reply));
        self.waiting.lock().replies.extend(keyed);
        self.arrived.notify_one();
    }

    /// Waits until something may have come.
    pub async fn arrival(&self) {
        self.arrived.notified().await;
    }

    /// What the next commit is to store, and whether more is waiting.
    pub fn take(&self) -> (Pending, bool) {
        let most = match self.node.store().kind() {
            DatabaseKind::Sqlite => BATCH,
            DatabaseKind::Postgres => LARGE_BATCH,
        };
        let mut waiting = self.waiting.lock();
        let waited = waiting.turns.front().map_or(Duration::ZERO, |(_, at)| at.elapsed());
        let (mut batches, mut rows) = (Vec::new(), 0);
        while rows < most
            && let Some(received) =
                waiting.turns.pop_front().and_then(|(agent, _)| waiting.batches.remove(&agent))
        {
            let Delivery { streams, latest, results, .. } = &received.delivery;
            rows += streams.len() + latest.len() + results.len();
            batches.push(received);
        }
        if waiting.turns.is_empty() {
            // After a backlog they have room for a delivery of every agent.
            waiting.turns.shrink_to(BATCH);
            waiting.batches.shrink_to(BATCH);
        }
        batches.sort_by(|a, b| a.agent.cmp(&b.agent));
        let replies = std::iter::from_fn(|| waiting.replies.pop_first())
            .take(BATCH)
            .map(|(_, reply)| reply)
            .collect();
        (
            Pending { batches, replies, waited },
            !(waiting.turns.is_empty() && waiting.replies.is_empty()),
        )
    }

    pub fn note_stored(&self, results: usize) {
        self.stored.lock().push_back((Instant::now(), results));
    }

    /// How many results were stored within [`RATE_WINDOW`].
    pub fn recent_results(&self) -> u64 {
        let mut stored = self.stored.lock();
        while stored.pop_front_if(|(at, _)| at.elapsed() > RATE_WINDOW).is_some() {}
        stored.iter().map(|(_, count)| *count as u64).sum()
    }

    /// Has the reply of an agent, or of this server as a monitor's owner, stored with the next commit.
    pub fn take_reply(
        &self,
        command: Uuid,
        responder: &str,
        mut observation: Observation,
        facts: Option<HostFacts>,
    ) {
        hide_secrets_in_reply(&self.node.state(), command, &mut observation);
        let Observation { status, output, metrics } = observation.bounded();
        self.queue_replies([ReplyRow {
            command,
            responder: responder.to_owned(),
            server: self.node.name().clone(),
            at: self.node.now(),
            status,
            output,
            metrics,
            facts,
        }]);
    }

    /// The same, if the command is for this agent and may still be answered.
    pub fn take_agent_reply(
        &self,
        command: Uuid,
        agent: &AgentName,
        observation: Observation,
        facts: Option<HostFacts>,
    ) {
        if is_commanded(&self.node.state(), agent, command) {
            self.take_reply(command, agent.as_str(), observation, facts);
        }
    }
}
