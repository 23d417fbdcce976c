//! Stores agents' deliveries, many to a commit, and acknowledges each only after that.
//!
//! There is no queue to grow: an agent has one delivery here at most, and waits for its receipt.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use roost_engine::delivery::{Holding, accept};
use roost_link::{DELIVERY_STREAMS, Delivery, Receipt, ServerFrame, Stream};
use roost_model::words::count;
use roost_model::{AgentName, CheckResult, HostFacts, Observation, Time};
use roost_store::{LatestRow, ReplyRow, ResultRow, StreamRow};
use tokio::sync::Notify;
use uuid::Uuid;

use crate::Cloud;
use crate::trouble::Trouble;

/// Rows in one commit: on SQLite, a heartbeat waits for it.
const BATCH: usize = 400;
/// A commit that is not full is followed by this pause, in which the next one gathers.
const GATHER: Duration = Duration::from_millis(25);
/// The pause while many agents each have only a few results: a commit then costs more than its rows.
const TRICKLE: Duration = Duration::from_millis(150);
pub(crate) const RATE_WINDOW: Duration = Duration::from_secs(10);

/// One delivery, and the link that its receipt goes back over.
#[derive(Debug)]
pub struct Parcel {
    pub agent: AgentName,
    pub link: (Uuid, u64),
    pub delivery: Delivery,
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
    turns: VecDeque<AgentName>,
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
            waiting.turns.push_back(agent);
        }
        self.arrived.notify_one();
    }

    fn queue_replies(&self, replies: impl IntoIterator<Item = ReplyRow>) {
        let keyed =
            replies.into_iter().map(|reply| ((reply.command, reply.responder.clone()), reply));
        self.waiting.lock().replies.extend(keyed);
        self.arrived.notify_one();
    }

    /// The next batch, in order of agent, and whether more is waiting.
    fn take(&self) -> (Vec<Parcel>, Vec<ReplyRow>, bool) {
        let mut waiting = self.waiting.lock();
        let (mut parcels, mut rows) = (Vec::new(), 0);
        while rows < BATCH
            && let Some(parcel) =
                waiting.turns.pop_front().and_then(|agent| waiting.parcels.remove(&agent))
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
        (parcels, replies, !(waiting.turns.is_empty() && waiting.replies.is_empty()))
    }

    /// How many results were stored within [`RATE_WINDOW`].
    pub fn recent_results(&self) -> u64 {
        let mut stored = self.stored.lock();
        while stored.pop_front_if(|(at, _)| at.elapsed() > RATE_WINDOW).is_some() {}
        stored.iter().map(|(_, count)| *count as u64).sum()
    }
}

impl Cloud {
    /// Has the reply of an agent, or of this server as a monitor's owner, stored with the next commit.
    pub(crate) fn take_reply(
        &self,
        command: Uuid,
        responder: &str,
        observation: Observation,
        facts: Option<HostFacts>,
    ) {
        let Observation { status, output, metrics } = observation.bounded();
        self.inbox.queue_replies([ReplyRow {
            command,
            responder: responder.to_owned(),
            server: self.name().clone(),
            at: self.ledger.now(),
            status,
            output,
            metrics,
            facts,
        }]);
    }

    pub(crate) async fn keep_storing(self: Arc<Self>) {
        let mut trouble = Trouble::with("store results");
        loop {
            let (parcels, replies, more) = self.inbox.take();
            if parcels.is_empty() && replies.is_empty() {
                self.inbox.arrived.notified().await;
                continue;
            }
            let is_small = |parcel: &Parcel| parcel.delivery.results.len() <= 2;
            let is_trickle =
                replies.is_empty() && parcels.len() > 4 && parcels.iter().all(is_small);
            let pause = match trouble.note(self.store(&parcels, &replies).await) {
                Some(()) if more => Duration::from_millis(2),
                Some(()) if is_trickle => TRICKLE,
                Some(()) => GATHER,
                None => {
                    // Agents make their deliveries again, but a reply is sent once on a link.
                    for Parcel { agent, link, delivery } in &parcels {
                        let unstored = ServerFrame::Unstored { number: delivery.number };
                        self.hub.send(agent, *link, unstored);
                    }
                    self.inbox.queue_replies(replies);
                    Duration::from_millis(250)
                }
            };
            tokio::time::sleep(pause).await;
        }
    }

    async fn store(&self, parcels: &[Parcel], replies: &[ReplyRow]) -> roost_store::Result<()> {
        let now = self.ledger.now();
        let blank = |agent: &AgentName, stream: &Stream| StreamRow {
            agent: agent.clone(),
            id: stream.id,
            first_seq: stream.first,
            last_seq: stream.last,
            mark: stream.first - 1,
            dropped: 0,
            dropped_at: None,
            heard_at: now,
        };
        let wanted: Vec<_> = parcels
            .iter()
            .flat_map(|p| p.delivery.streams.iter().map(|s| blank(&p.agent, s)))
            .collect();
        let (intake, on_record) = self.ledger.store().begin_intake(&wanted).await?;

        let on_record =
            on_record.into_iter().map(|row| ((row.agent.clone(), row.id), row)).collect();
        let mut batch =
            Batch { now, on_record, streams: Vec::new(), results: Vec::new(), latest: Vec::new() };
        let receipts: Vec<_> = parcels.iter().map(|parcel| batch.unpack(parcel)).collect();
        intake.commit(&batch.streams, &batch.results, &batch.latest, replies).await?;

        self.inbox.stored.lock().push_back((Instant::now(), batch.results.len()));
        for (parcel, receipt) in parcels.iter().zip(receipts) {
            self.hub.send(&parcel.agent, parcel.link, ServerFrame::Receipt(receipt));
        }
        Ok(())
    }
}

/// The rows of one commit.
struct Batch {
    now: Time,
    on_record: HashMap<(AgentName, i64), StreamRow>,
    streams: Vec<StreamRow>,
    results: Vec<ResultRow>,
    latest: Vec<LatestRow>,
}

impl Batch {
    fn unpack(&mut self, Parcel { agent, delivery, .. }: &Parcel) -> Receipt {
        let mut marks = Vec::new();
        for &Stream { id, first, oldest, last } in &delivery.streams {
            let Some(mut row) = self.on_record.remove(&(agent.clone(), id)) else { continue };
            let offered = delivery.results.iter().map(|result| result.seq);
            let accepted = accept(Some(row.mark), Holding { first, oldest, last }, offered);

            let mut due = accepted.store.peekable();
            for result in
                delivery.results.iter().filter(|result| due.next_if_eq(&result.seq).is_some())
            {
                self.results.push(self.row(agent, id, result));
            }
            if accepted.lost > 0 {
                tracing::warn!(
                    "{agent} dropped {} before it could deliver them",
                    count(accepted.lost as usize, "result")
                );
                (row.dropped, row.dropped_at) = (row.dropped + accepted.lost, Some(self.now));
            }
            marks.push((id, accepted.mark));
            self.streams.push(StreamRow {
                mark: accepted.mark,
                last_seq: row.last_seq.max(last),
                heard_at: self.now,
                ..row
            });
        }

        let present = delivery.streams.last().map_or(0, |stream| stream.id);
        let newest: BTreeMap<_, _> =
            delivery.latest.iter().map(|result| (&result.check, result)).collect();
        for result in newest.into_values() {
            let ResultRow {
                agent,
                check_name,
                stream,
                seq,
                at,
                status,
                output,
                metrics,
                stored_at,
            } = self.row(agent, present, result);
            self.latest.push(LatestRow {
                agent,
                check_name,
                stream,
                seq,
                at,
                status,
                output,
                metrics,
                stored_at,
                failures: delivery.failures.get(&result.check).copied().unwrap_or_default(),
                since: self.now,
            });
        }
        Receipt { number: delivery.number, marks }
    }

    fn row(&self, agent: &AgentName, stream: i64, result: &CheckResult) -> ResultRow {
        let CheckResult { seq, check, at, observation } = result.clone();
        let Observation { status, output, metrics } = observation.bounded();
        ResultRow {
            agent: agent.clone(),
            check_name: check,
            stream,
            seq,
            at,
            status,
            output,
            metrics,
            stored_at: self.now,
        }
    }
}
