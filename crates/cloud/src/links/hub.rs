//! The links that this server holds.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use imbl::ordmap::DiffItem;
use parking_lot::{Mutex, MutexGuard};
use roost_link::{ListEntry, ServerFrame};
use roost_model::{AgentName, Instruction, ServerName, Time};
use roost_state::State;
use roost_state::links::{Claim, End, LinkFacts};
use roost_state::rows::AgentRow;
use tokio::sync::{Notify, watch};
use tokio::time::timeout;
use uuid::Uuid;

use super::beats::Beats;
use super::outbox::{Outbox, Outgoing};
use super::updates::Updates;
use crate::node::Node;

#[derive(Debug, Default)]
pub struct Hub {
    attachments: Mutex<HashMap<AgentName, Attachment>>,
    /// The state that the attachments were last brought up to.
    pub(super) followed: Mutex<Arc<State>>,
    /// There may be something new to record.
    pub(super) news: Notify,
    /// Whether a crowd of links is waiting to be recorded.
    pub(super) rush: watch::Sender<bool>,
}

/// One agent's link. It outlasts the socket until its end is on record.
#[derive(Debug)]
pub(super) struct Attachment {
    facts: LinkFacts,
    /// The facts were found to be on record, and neither they nor the record have changed since.
    pub is_recorded: bool,
    /// Dropping it closes the link.
    pub outbox: Option<Outbox>,
    /// What the agent has been told, and whether that has been checked against the state.
    pub updates: Updates,
    pub is_up_to_date: bool,
    /// Its agent's row in the state, once it has been looked up.
    row: OnceCell<Option<Arc<AgentRow>>>,
    /// Its primary when it arrived, which tells going home from being reassigned.
    pub first_primary: Option<ServerName>,
    /// The agent has spoken since the welcome. Until then it may have given this dial up and kept its
    /// old link, which putting this one on record would end.
    pub taken_up: bool,
    pub heard_at: Instant,
    pub beats: Beats,
    /// When it is to be sent a beat, unless another frame shows first that the server is there.
    pub beat_due: Instant,
    /// Steering has nothing to do for it before this time, unless the state or its facts change. A round reads
    /// only this of most links, which keeps it within the processor's cache.
    pub rests_until: Option<Instant>,
    /// What its last beat said.
    pub told_healthy: bool,
    /// When it arrived, or was last asked to try the other servers.
    pub proved_at: Instant,
    pub hold: Option<Hold>,
    /// When it said that it had moved to another server.
    pub moved_at: Option<Instant>,
    pub closed_at: Option<Instant>,
    /// The time of the last challenge that was passed on to the agent.
    challenged: Option<Time>,
}

impl Attachment {
    pub fn new(
        facts: LinkFacts,
        list: Vec<ListEntry>,
        hold: Option<Hold>,
        beats: Beats,
    ) -> (Self, Outgoing) {
        let ((outbox, frames), updates) = (Outbox::new(), Updates::new(list));
        let attachment = Self {
            outbox: Some(outbox),
            first_primary: updates.primary().cloned(),
            is_up_to_date: false,
            is_recorded: false,
            row: OnceCell::new(),
            taken_up: false,
            heard_at: Instant::now(),
            // Agents arrive in crowds, whose beats would otherwise stay together.
            beat_due: Instant::now() + beats.server_beat().mul_f64(rand::random()),
            rests_until: None,
            told_healthy: true,
            proved_at: Instant::now(),
            moved_at: None,
            closed_at: None,
            challenged: None,
            updates,
            facts,
            hold,
            beats,
        };
        (attachment, frames)
    }

    pub fn facts(&self) -> &LinkFacts {
        &self.facts
    }

    pub fn facts_mut(&mut self) -> &mut LinkFacts {
        (self.is_recorded, self.rests_until) = (false, None);
        &mut self.facts
    }

    /// Forgets its order to move, and says whether it had one.
    pub fn call_off(&mut self) -> bool {
        self.facts.ordered_at.is_some() && self.facts_mut().ordered_at.take().is_some()
    }

    /// Its agent's row, unless that is gone. `state` is the one that came with the attachment.
    pub fn row(&self, state: &State) -> Option<&Arc<AgentRow>> {
        let LinkFacts { agent, secret_hash, .. } = &self.facts;
        self.row.get_or_init(|| state.enrolled(agent, *secret_hash).cloned()).as_ref()
    }

    /// Sends what the agent has yet to be told. An update can be megabytes, so none is queued behind
    /// frames that are still waiting; the next round tries again.
    pub fn send_updates(&mut self, state: &State, agent: &AgentRow, now: Time) {
        self.is_up_to_date = self.outbox.as_ref().is_none_or(Outbox::is_empty);
        if self.is_up_to_date {
            for frame in self.updates.update(state, agent, &self.facts, now) {
                self.send(frame);
            }
        }
    }

    /// Notes that its process is on record as the holder, and passes a challenge to this link on.
    pub fn note_record(&mut self, agent: &AgentRow) {
        let Some(link) = agent.link.as_ref().filter(|link| link.boot == self.facts.boot) else {
            return;
        };
        self.facts.claim = Claim::Held;
        if let Some(challenge) = link.challenge.filter(|_| link.id() == self.facts.id())
            && self.challenged.replace(challenge.at) != Some(challenge.at)
        {
            // Any frame will do as an answer, and an agent replies to a ping at once.
            let (id, instruction) = (Uuid::new_v4(), Instruction::Ping);
            self.send(ServerFrame::Command { id, instruction, life_ms: 0 });
        }
    }

    /// Notes a frame from the agent, and says whether there is now something to record.
    pub fn hear(&mut self) -> bool {
        self.heard_at = Instant::now();
        let answers = self.facts.answered != self.challenged;
        if answers {
            self.facts_mut().answered = self.challenged;
        }
        !std::mem::replace(&mut self.taken_up, true) || answers
    }

    /// The state has changed in a way that may concern it.
    pub fn outdate(&mut self) {
        (self.row, self.is_up_to_date) = (OnceCell::new(), false);
        (self.is_recorded, self.rests_until) = (false, None);
    }

    /// It is to stay here, so steering may leave it alone until it needs a beat or has been silent for too long.
    pub fn rest(&mut self) {
        let is_settled = self.is_up_to_date && self.moved_at.is_none();
        self.rests_until =
            is_settled.then(|| self.beat_due.min(self.beats.silent_at(self.heard_at)));
    }

    /// Its agent has said that it is on another server now.
    pub fn note_moved(&mut self) {
        (self.outbox, self.moved_at, self.rests_until) = (None, Some(Instant::now()), None);
    }

    pub fn send(&mut self, frame: ServerFrame) {
        if self.told_healthy {
            self.beat_due = Instant::now() + self.beats.server_beat();
        }
        if self.outbox.as_ref().is_some_and(|outbox| !outbox.offer(frame)) {
            self.close(End::Lost);
        }
    }

    pub fn close(&mut self, end: End) {
        self.outbox = None;
        self.closed_at.get_or_insert_with(Instant::now);
        self.facts_mut().end.get_or_insert(end);
    }
}

impl Hub {
    pub(super) fn lock(&self) -> MutexGuard<'_, HashMap<AgentName, Attachment>> {
        self.attachments.lock()
    }

    /// How many links are open.
    pub fn attached(&self) -> usize {
        self.lock().values().filter(|attachment| attachment.outbox.is_some()).count()
    }

    /// Sends a frame over one particular link of an agent, if that is still open.
    pub fn send(&self, agent: &AgentName, link: (Uuid, u64), frame: ServerFrame) {
        self.with(agent, link, |attachment| attachment.send(frame));
    }

    pub(super) fn with<T>(
        &self,
        agent: &AgentName,
        link: (Uuid, u64),
        edit: impl FnOnce(&mut Attachment) -> T,
    ) -> Option<T> {
        self.lock().get_mut(agent).filter(|own| own.facts.id() == link).map(edit)
    }

    /// Waits while a crowd of links is being recorded, but no longer than `patience`.
    pub async fn wait_out_rush(&self, patience: Duration) {
        let mut rush = self.rush.subscribe();
        let _over_or_too_long = timeout(patience, rush.wait_for(|is_rush| !is_rush)).await;
    }

    /// Closes every link, unannounced.
    pub fn drop_all(&self) {
        self.lock().clear();
    }
}

/// A wait before an agent is ordered to these servers again. Any change to them lifts it.
#[derive(Debug)]
pub struct Hold {
    pub targets: Vec<(ServerName, i64)>,
    pub until: Instant,
    pub failures: u32,
}

impl Hub {
    /// The links, and the state that they have been brought up to.
    pub(super) fn current_links(
        &self,
        node: &Node,
    ) -> (MutexGuard<'_, HashMap<AgentName, Attachment>>, Arc<State>) {
        // Locked first, so that no link is newer than the state.
        let mut attachments = self.lock();
        let state = node.state();
        let earlier = std::mem::replace(&mut *self.followed.lock(), Arc::clone(&state));
        if Arc::ptr_eq(&earlier, &state) {
            return (attachments, state);
        }
        if concerns_all(&earlier, &state) {
            attachments.values_mut().for_each(Attachment::outdate);
            return (attachments, state);
        }
        for change in earlier.agents.diff(&state.agents) {
            let (DiffItem::Add(name, _)
            | DiffItem::Remove(name, _)
            | DiffItem::Update { new: (name, _), .. }) = change;
            attachments.get_mut(name).map(Attachment::outdate);
        }
        (attachments, state)
    }
}

/// Whether there may be news for an agent whose own row is as it was.
fn concerns_all(earlier: &State, state: &State) -> bool {
    let last_command = |state: &State| state.commands.last().map(|command| command.rev);
    // The writer is new when the whole state is.
    earlier.writer != state.writer
        || earlier.servers != state.servers
        || earlier.checks_rev != state.checks_rev
        || earlier.authorities != state.authorities
        || last_command(earlier) != last_command(state)
        || !earlier.revoked_agents.ptr_eq(&state.revoked_agents)
}

#[cfg(test)]
mod tests {
    use std::pin::pin;

    use futures::FutureExt;

    use super::*;

    #[tokio::test]
    async fn results_wait_for_a_rush_of_links_but_not_for_ever() {
        let (hub, long) = (Hub::default(), Duration::from_hours(1));
        assert!(hub.wait_out_rush(long).now_or_never().is_some());

        hub.rush.send_replace(true);
        let mut waiting = pin!(hub.wait_out_rush(long));
        assert!(waiting.as_mut().now_or_never().is_none());
        hub.wait_out_rush(Duration::from_millis(1)).await;
        hub.rush.send_replace(false);
        assert!(waiting.now_or_never().is_some());
    }
}
