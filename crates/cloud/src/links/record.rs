//! Writes the hub's links to the database, many to a commit, until the two agree.
//!
//! While many links wait, as after a failover, it declares a rush. Commits of results and tries of the failover
//! lists then give way, because they need the same cores and the same database.

use std::sync::Arc;
use std::time::{Duration, Instant};

use roost_engine::beats::gathering;
use roost_model::Mode;
use roost_model::words::count;
use roost_state::State;
use roost_state::links::{LinkFacts, needs_recording, record_links};
use tokio::sync::watch;
use tokio::time::sleep;

use super::hub::{Attachment, Hub};
use crate::node::Node;
use crate::supervisor::{Job, Round, Work, worker};

const BATCH: usize = 500;
/// While this many links are waiting to be recorded, results wait for them.
pub(super) const RUSH: usize = 200;
/// The pause after a commit, in which the next batch gathers and other servers get the lock.
const BREATHER: Duration = Duration::from_millis(15);
/// Every server reads every commit, so news that a way works is saved up for this long.
const PROOFS_EVERY: Duration = Duration::from_secs(2);

worker! {
    LinkRecorder { node: Node, hub: Hub }
}

#[derive(Debug, Default)]
pub struct RecorderMemory {
    proofs_at: Option<Instant>,
    /// The last round left links for the next.
    is_behind: bool,
    /// Set if the last round found nothing to write. It wakes at the next revision.
    idle: Option<watch::Receiver<Arc<State>>>,
}

impl RecorderMemory {
    fn until_proofs(&self) -> Duration {
        self.proofs_at.map_or(Duration::ZERO, |at| PROOFS_EVERY.saturating_sub(at.elapsed()))
    }
}

impl Work for LinkRecorder {
    const JOB: Job =
        Job::new("record-links", "record its agents' links", Duration::from_millis(250))
            .essential();
    type Memory = RecorderMemory;

    async fn round(&self, memory: &mut RecorderMemory) -> Round {
        let (revisions, with_proofs) =
            (self.node.journal.subscribe(), memory.until_proofs().is_zero());
        if with_proofs {
            memory.proofs_at = Some(Instant::now());
        }
        let links = self.unrecorded(with_proofs);
        self.hub.rush.send_replace(links.len() >= RUSH);
        memory.is_behind = links.len() == BATCH;
        memory.idle = links.is_empty().then_some(revisions);
        if links.is_empty() {
            return Ok(None);
        }
        let summary = format!("It recorded {}.", count(links.len(), "link"));
        self.node.decide(|draft| record_links(draft, links)).await?;
        Ok(Some(summary))
    }

    async fn wait(&self, memory: &mut RecorderMemory) {
        // Even a sleep of no length lasts until the timer's next tick.
        let gathering = gathering(self.node.state().agents.slowdown());
        if !memory.is_behind && !gathering.is_zero() {
            sleep(gathering).await;
        }
        let Some(mut revisions) = memory.idle.take() else { return sleep(BREATHER).await };
        tokio::select! {
            () = self.hub.news.notified() => {}
            _ = revisions.changed() => {}
            () = sleep(memory.until_proofs()) => {}
        }
    }
}

impl LinkRecorder {
    /// The links that the database has wrong. Those that are over, and need no more writing, are forgotten.
    fn unrecorded(&self, with_proofs: bool) -> Vec<LinkFacts> {
        let (mut attachments, state) = self.hub.current_links(&self.node);
        let own = self.node.own_row(&state);
        if own.is_none_or(|own| own.mode() != Mode::Normal) {
            return Vec::new();
        }
        let mut unrecorded = Vec::new();
        attachments.retain(|_, attachment| {
            let differs = |attachment: &Attachment, with_proofs| {
                attachment
                    .row(&state)
                    .is_some_and(|row| needs_recording(row, attachment.facts(), with_proofs))
            };
            attachment.is_recorded = attachment.is_recorded || !differs(attachment, true);
            let is_news =
                attachment.taken_up && !attachment.is_recorded && differs(attachment, with_proofs);
            let facts = attachment.facts();
            if is_news && unrecorded.len() < BATCH {
                let closed_at = attachment.closed_at.map(|at| self.node.now() - at.elapsed());
                unrecorded.push(LinkFacts { closed_at, ..facts.clone() });
            }
            is_news || facts.end.is_none()
        });
        unrecorded
    }
}
