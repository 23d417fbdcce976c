//! Stores agents' deliveries, many to a commit, and acknowledges each only after that.

use std::sync::Arc;
use std::time::{Duration, Instant};

use roost_engine::storage::Commit;
use roost_link::ServerFrame;
use roost_model::{HostFacts, Observation};
use roost_store::{Error, ReplyRow};
use tokio::time::{sleep, timeout};
use uuid::Uuid;

use super::batch::{Batch, result_row, streams_of};
use super::inbox::{Load, Parcel};
use super::storage::try_storing;
use crate::Cloud;
use crate::trouble::Trouble;

/// A commit that is not full is followed by this pause, in which the next one gathers.
const GATHER: Duration = Duration::from_millis(25);
/// The pause while many agents each have only a few results: a commit then costs more than its rows.
const TRICKLE: Duration = Duration::from_millis(150);
const RETRY: Duration = Duration::from_millis(250);
/// A server that has had nothing to store for this long tries whether it could.
const IDLE: Duration = Duration::from_secs(3);
const REFUSED_TEXT: &str = "(The database refused the text of this result.)";

impl Cloud {
    /// Has the reply of an agent, or of this server as a monitor's owner, stored with the next commit.
    pub(crate) fn take_reply(
        &self,
        command: Uuid,
        responder: &str,
        mut observation: Observation,
        facts: Option<HostFacts>,
    ) {
        self.view().hide_secrets_in_reply(command, &mut observation);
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
        let mut tried_at = Instant::now();
        loop {
            let (load, more) = self.inbox.take();
            let patience = IDLE.saturating_sub(tried_at.elapsed());
            if load.len() == 0 && timeout(patience, self.inbox.arrival()).await.is_ok() {
                continue;
            }
            let is_small = |parcel: &Parcel| parcel.delivery.results.len() <= 2;
            let is_trickle = load.replies.is_empty()
                && load.parcels.len() > 4
                && load.parcels.iter().all(is_small);

            self.storage.begin();
            let outcome = match load.len() {
                0 => try_storing(self.ledger.store()).await.map(|()| Commit::default()),
                _ => self.store_what_can_be(load).await,
            };
            self.storage.finish(&outcome, self.can_read_database());
            tried_at = Instant::now();
            sleep(match trouble.note(outcome) {
                Some(_) if more => Duration::from_millis(2),
                Some(_) if is_trickle => TRICKLE,
                Some(_) => GATHER,
                None => RETRY,
            })
            .await;
        }
    }

    /// If the database takes other results and refuses this load, the load is halved until what it refuses
    /// stands alone, so that this holds up nothing else.
    async fn store_what_can_be(&self, mut load: Load) -> roost_store::Result<Commit> {
        let view = self.view();
        let is_deleted = |id| view.authored.contains_key(&id) && !view.checks.contains_key(&id);
        for Parcel { delivery, .. } in &mut load.parcels {
            let ids = delivery.check_ids.iter().filter(|(_, id)| is_deleted(**id));
            let deleted = Vec::from_iter(ids.map(|(name, _)| name));
            delivery.latest.retain(|result| !deleted.contains(&&result.check));
        }
        let deliveries = load.parcels.iter_mut().map(|parcel| &mut parcel.delivery);
        view.hide_secrets(deliveries.flat_map(|it| it.latest.iter_mut().chain(&mut it.results)));

        let (mut outcome, mut loads) =
            (Ok(Commit { waited: load.waited, ..Commit::default() }), vec![load]);
        while let Some(mut load) = loads.pop() {
            let error = match self.store(&load).await {
                Ok((arrived, stored)) => {
                    if let Ok(commit) = &mut outcome {
                        commit.arrived += arrived;
                        commit.stored += stored;
                    }
                    continue;
                }
                Err(error) => error,
            };
            let is_own_fault = error.is_refusal() && try_storing(self.ledger.store()).await.is_ok();
            if !is_own_fault {
                loads.into_iter().chain([load]).for_each(|load| self.give_back(load));
                return Err(error);
            }
            if load.len() > 1 {
                loads.extend([load.split_off(), load]);
            } else if error.is_about_data() && self.replace_refused_text(&mut load, &error).await {
                loads.push(load);
            } else {
                self.give_back(load);
                outcome = Err(error);
            }
        }
        outcome
    }

    /// Keeps the status of each result whose text the database refuses, and says whether there was any.
    async fn replace_refused_text(&self, load: &mut Load, error: &Error) -> bool {
        let mut replaced = false;
        for reply in load.replies.iter_mut().filter(|reply| reply.output != REFUSED_TEXT) {
            (reply.output, reply.metrics, reply.facts) = (REFUSED_TEXT.into(), Vec::new(), None);
            replaced = true;
        }
        for Parcel { agent, delivery, .. } in &mut load.parcels {
            let results = delivery.latest.iter_mut().chain(&mut delivery.results);
            for result in results.filter(|result| result.observation.output != REFUSED_TEXT) {
                let row = result_row(agent, -1, result, self.ledger.now());
                if self.ledger.store().try_storing(&[row]).await.is_err_and(|it| it.is_about_data())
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
    fn give_back(&self, Load { parcels, replies, .. }: Load) {
        for Parcel { agent, link, delivery } in &parcels {
            self.hub.send(agent, *link, ServerFrame::Unstored { number: delivery.number });
        }
        self.inbox.queue_replies(replies);
    }

    /// Says how many results have arrived at these agents, and how many it stored.
    async fn store(&self, Load { parcels, replies, .. }: &Load) -> roost_store::Result<(u64, u64)> {
        let now = self.ledger.now();
        let (intake, on_record) =
            self.ledger.store().begin_intake(&streams_of(parcels, now)).await?;
        let mut batch = Batch::new(on_record, now);
        let receipts: Vec<_> = parcels.iter().map(|parcel| batch.unpack(parcel)).collect();
        intake.commit(&batch.streams, &batch.results, &batch.latest, replies).await?;

        self.inbox.note_stored(batch.results.len());
        for (parcel, receipt) in parcels.iter().zip(receipts) {
            self.hub.send(&parcel.agent, parcel.link, ServerFrame::Receipt(receipt));
        }
        Ok((batch.arrived, batch.results.len() as u64))
    }
}
