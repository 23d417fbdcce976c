//! Stores agents' deliveries, many to a commit, and acknowledges each only after that.

mod batch;
mod packer;

use std::time::{Duration, Instant};

use roost_engine::storage::Commit;
use roost_link::ServerFrame;
use roost_model::Observation;
use roost_model::words::count;
use roost_state::secrets::hide_secrets;
use roost_store::{Error, results};
use tokio::time::{sleep, timeout};

use self::batch::{Batch, result_row, streams_of};
pub use self::packer::ResultPacker;
use crate::inbox::{Inbox, Pending, Received};
use crate::links::Hub;
use crate::node::Node;
use crate::storage::{StorageHealth, try_storing};
use crate::supervisor::{Job, Round, Work, worker};

/// A commit that is not full is followed by this pause, in which the next one gathers.
const GATHER: Duration = Duration::from_millis(25);
/// The pause while many agents each have only a few results: a commit then costs more than its rows.
const TRICKLE: Duration = Duration::from_millis(150);
/// A server that has had nothing to store for this long tries whether it could.
const IDLE: Duration = Duration::from_secs(3);
/// The longest that a commit gives way to a rush of links, whose failover needs the same cores and database.
const GIVING_WAY: Duration = Duration::from_secs(4);
const REFUSED_TEXT: &str = "(The database refused the text of this result.)";

worker! {
    ResultWriter { node: Node, inbox: Inbox, hub: Hub, storage: StorageHealth }
}

#[derive(Debug, Default)]
pub struct WriterMemory {
    tried_at: Option<Instant>,
    has_failed: bool,
    /// How long the next commit is to gather. Without it, nothing was waiting.
    pause: Option<Duration>,
}

impl WriterMemory {
    fn until_trial(&self) -> Duration {
        self.tried_at.map_or(IDLE, |at| IDLE.saturating_sub(at.elapsed()))
    }
}

impl Work for ResultWriter {
    const JOB: Job = Job::new("store-results", "store results", Duration::from_millis(250));
    type Memory = WriterMemory;

    async fn round(&self, memory: &mut WriterMemory) -> Round {
        let (pending, more) = self.inbox.take();
        memory.tried_at.get_or_insert_with(Instant::now);
        if pending.len() == 0 && !memory.has_failed && !memory.until_trial().is_zero() {
            memory.pause = None;
            return Ok(None);
        }
        let is_small = |received: &Received| received.delivery.results.len() <= 2;
        let is_trickle = pending.replies.is_empty()
            && pending.batches.len() > 4
            && pending.batches.iter().all(is_small);
        memory.pause = Some(match (more, is_trickle) {
            (true, _) => Duration::from_millis(2),
            (false, true) => TRICKLE,
            (false, false) => GATHER,
        });

        self.storage.begin();
        let outcome = match pending.len() {
            0 => try_storing(self.node.store()).await.map(|()| None),
            _ => self.store_what_can_be(pending).await.map(Some),
        };
        self.storage.finish(outcome.as_ref().map(|commit| commit.unwrap_or_default()));
        // After a failure the trial is due, so that this is failing until a write has worked.
        memory.has_failed = outcome.is_err();
        let summary = match outcome? {
            Some(commit) => format!("It stored {}.", count(commit.stored as usize, "result")),
            None => "It had nothing to store, and a trial write worked.".to_owned(),
        };

        memory.tried_at = Some(Instant::now());
        Ok(Some(summary))
    }

    async fn wait(&self, memory: &mut WriterMemory) {
        self.node.load.hold_back_results().await;
        match memory.pause {
            Some(pause) => sleep(pause).await,
            None => drop(timeout(memory.until_trial(), self.inbox.arrival()).await),
        }
        self.hub.wait_out_rush(GIVING_WAY).await;
    }
}

impl ResultWriter {
    /// If the database takes other results and refuses these, they are halved until what it refuses
    /// stands alone, so that this holds up nothing else.
    async fn store_what_can_be(&self, mut pending: Pending) -> roost_store::Result<Commit> {
        let state = self.node.state();
        let is_deleted = |id| state.authored.contains_key(&id) && !state.checks.contains_key(&id);
        for Received { delivery, .. } in &mut pending.batches {
            let ids = delivery.check_ids.iter().filter(|(_, id)| is_deleted(**id));
            let deleted = Vec::from_iter(ids.map(|(name, _)| name));
            delivery.latest.retain(|result| !deleted.contains(&&result.check));
        }
        let deliveries = pending.batches.iter_mut().map(|received| &mut received.delivery);
        hide_secrets(&state, deliveries.flat_map(|it| it.latest.iter_mut().chain(&mut it.results)));

        let (mut outcome, mut parts) =
            (Ok(Commit { waited: pending.waited, ..Commit::default() }), vec![pending]);
        while let Some(mut pending) = parts.pop() {
            let error = match self.store(&pending).await {
                Ok((arrived, stored)) => {
                    if let Ok(commit) = &mut outcome {
                        commit.arrived += arrived;
                        commit.stored += stored;
                    }
                    continue;
                }
                Err(error) => error,
            };
            let is_own_fault = error.is_refusal() && try_storing(self.node.store()).await.is_ok();
            if !is_own_fault {
                parts.into_iter().chain([pending]).for_each(|pending| self.give_back(pending));
                return Err(error);
            }
            if pending.len() > 1 {
                parts.extend([pending.split_off(), pending]);
            } else if error.is_about_data() && self.replace_refused_text(&mut pending, &error).await
            {
                parts.push(pending);
            } else {
                self.give_back(pending);
                outcome = Err(error);
            }
        }
        outcome
    }

    /// Keeps the status of each reply and latest result whose text the database refuses, and says whether
    /// there was any.
    async fn replace_refused_text(&self, pending: &mut Pending, error: &Error) -> bool {
        let mut replaced = false;
        for reply in pending.replies.iter_mut().filter(|reply| reply.output != REFUSED_TEXT) {
            (reply.output, reply.metrics, reply.facts) = (REFUSED_TEXT.into(), Vec::new(), None);
            replaced = true;
        }
        for Received { agent, delivery, .. } in &mut pending.batches {
            // Other results go only into chunks, whose bytes the database does not look at.
            let latest = delivery.latest.iter_mut();
            for result in latest.filter(|result| result.observation.output != REFUSED_TEXT) {
                let row = result_row(agent, -1, result, self.node.now());
                if results::try_storing(self.node.store(), &[row])
                    .await
                    .is_err_and(|it| it.is_about_data())
                {
                    tracing::debug!("the text of {} on {agent} is refused: {error}", result.check);
                    result.observation = Observation::new(result.observation.status, REFUSED_TEXT);
                    replaced = true;
                }
            }
        }
        replaced
    }

    /// Agents make their deliveries again, but a reply is sent once on a link.
    fn give_back(&self, Pending { batches, replies, .. }: Pending) {
        for Received { agent, link, delivery } in &batches {
            self.hub.send(agent, *link, ServerFrame::Unstored { number: delivery.number });
        }
        self.inbox.queue_replies(replies);
    }

    /// Says how many results have arrived at these agents, and how many it stored.
    async fn store(
        &self,
        Pending { batches, replies, .. }: &Pending,
    ) -> roost_store::Result<(u64, u64)> {
        let now = self.node.now();
        let (intake, on_record) =
            results::begin_intake(self.node.store(), &streams_of(batches, now)).await?;
        let mut batch = Batch::new(on_record, now);
        let receipts: Vec<_> = batches.iter().map(|received| batch.unpack(received)).collect();
        intake.commit(&batch.streams, &batch.results, &batch.latest, replies).await?;

        self.inbox.note_stored(batch.results.len());
        for (received, receipt) in batches.iter().zip(receipts) {
            self.hub.send(&received.agent, received.link, ServerFrame::Receipt(receipt));
        }
        Ok((batch.arrived, batch.results.len() as u64))
    }
}
