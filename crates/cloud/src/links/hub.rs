//! The links that this server holds.

use std::cell::OnceCell;
use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Instant;

use parking_lot::{Mutex, MutexGuard};
use roost_link::{
    AgentFrame, Arrival, Assigned, Fault, ListEntry, Packed, Refusal, Refused, Report, SERVER_BEAT,
    ServerFrame,
};
use roost_model::words::{count, list};
use roost_model::{AgentName, HostFacts, Instruction, Labels, ServerName, Time};
use roost_store::{AgentRow, SecretHash};
use tokio::sync::{Notify, mpsc};
use uuid::Uuid;

use super::brief::Briefing;
use super::claim::Claim;
use super::greet::tidy_facts;
use super::refusals::Refusals;
use super::steer::Hold;
use crate::Cloud;
use crate::ledger::View;
use crate::work::Parcel;

/// An agent that falls this many frames behind is dropped, not buffered for.
const OUTBOX: usize = 256;

#[derive(Debug, Default)]
pub struct Hub {
    attachments: Mutex<HashMap<AgentName, Attachment>>,
    /// The view that the attachments were last brought up to.
    pub(super) followed: Mutex<Arc<View>>,
    /// There may be something new to record.
    pub(super) news: Notify,
    pub(super) refusals: Refusals,
}

/// One agent's link. It outlasts the socket until its end is on record.
#[derive(Debug)]
pub(super) struct Attachment {
    facts: Facts,
    /// The facts were found to be on record, and neither they nor the record have changed since.
    pub is_recorded: bool,
    /// Dropping it closes the link.
    pub outbox: Option<mpsc::Sender<ServerFrame>>,
    /// What the agent has been told, and whether that has been checked against the view.
    pub briefing: Briefing,
    pub is_briefed: bool,
    /// Its agent's row in the view, once it has been looked up.
    row: OnceCell<Option<Arc<AgentRow>>>,
    /// Its primary when it arrived, which tells going home from being reassigned.
    pub first_primary: Option<ServerName>,
    /// The agent has spoken since the welcome. Until then it may have given this dial up and kept its
    /// old link, which putting this one on record would end.
    pub taken_up: bool,
    pub heard_at: Instant,
    /// When it is to be sent a beat, unless another frame shows first that the server is there.
    pub beat_due: Instant,
    /// What its last beat said.
    pub told_healthy: bool,
    /// When it arrived, or was last asked to try the other servers.
    pub proved_at: Instant,
    pub hold: Option<Hold>,
    /// When it said that it had moved to another server.
    pub moved_at: Option<Instant>,
    /// The time of the last challenge that was passed on to the agent.
    challenged: Option<Time>,
}

/// What the database should say of a link.
#[derive(Debug, Clone)]
pub(super) struct Facts {
    pub agent: AgentName,
    pub secret_hash: SecretHash,
    pub boot: Uuid,
    pub number: u64,
    pub place: Option<String>,
    pub claim: Claim,
    /// The time of the last challenge that the agent has answered.
    pub answered: Option<Time>,
    pub address: String,
    pub arrival: Arrival,
    pub version: String,
    pub labels: Labels,
    pub host: Option<HostFacts>,
    pub report: Report,
    pub ordered_at: Option<Time>,
    pub end: Option<End>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum End {
    Lost,
    Stopped,
}

impl Facts {
    pub fn id(&self) -> (Uuid, u64) {
        (self.boot, self.number)
    }

    /// Whether a later link of this process is on record, or one of a process with a better claim.
    pub fn is_superseded(&self, row: &AgentRow) -> bool {
        row.link.as_ref().is_some_and(|link| match self.claim {
            _ if link.boot == self.boot => link.number > self.number,
            Claim::Held => row.past_boots.contains(&self.boot),
            Claim::Follows(gone) => gone != Some(link.id()),
        })
    }
}

impl Attachment {
    pub fn facts(&self) -> &Facts {
        &self.facts
    }

    pub fn facts_mut(&mut self) -> &mut Facts {
        self.is_recorded = false;
        &mut self.facts
    }

    /// Forgets its order to move, and says whether it had one.
    pub fn call_off(&mut self) -> bool {
        self.facts.ordered_at.is_some() && self.facts_mut().ordered_at.take().is_some()
    }

    /// Its agent's row, unless that is gone. `view` is the one that came with the attachment.
    pub fn row(&self, view: &View) -> Option<&Arc<AgentRow>> {
        let Facts { agent, secret_hash, .. } = &self.facts;
        self.row.get_or_init(|| view.enrolled(agent, *secret_hash).cloned()).as_ref()
    }

    /// Sends what the agent has yet to be told. A briefing can be megabytes, so none is queued behind
    /// frames that are still waiting; the next round tries again.
    pub fn brief(&mut self, view: &View, agent: &AgentRow, now: Time) {
        self.is_briefed = self.outbox.as_ref().is_none_or(|outbox| outbox.capacity() == OUTBOX);
        if self.is_briefed {
            for frame in self.briefing.update(view, agent, &self.facts, now) {
                self.send(frame);
            }
        }
    }

    /// Notes that its process is on record as the holder, and passes a challenge to this link on.
    pub fn heed_record(&mut self, agent: &AgentRow) {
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
    fn hear(&mut self) -> bool {
        self.heard_at = Instant::now();
        let answers = self.facts.answered != self.challenged;
        if answers {
            self.facts_mut().answered = self.challenged;
        }
        !std::mem::replace(&mut self.taken_up, true) || answers
    }

    /// The view has changed in a way that may concern it.
    pub fn outdate(&mut self) {
        (self.row, self.is_briefed, self.is_recorded) = (OnceCell::new(), false, false);
    }

    pub fn send(&mut self, frame: ServerFrame) {
        if self.told_healthy {
            self.beat_due = Instant::now() + SERVER_BEAT;
        }
        if self.outbox.as_ref().is_some_and(|outbox| outbox.try_send(frame).is_err()) {
            self.close(End::Lost);
        }
    }

    pub fn close(&mut self, end: End) {
        self.outbox = None;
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

    fn with<T>(
        &self,
        agent: &AgentName,
        link: (Uuid, u64),
        edit: impl FnOnce(&mut Attachment) -> T,
    ) -> Option<T> {
        self.lock().get_mut(agent).filter(|own| own.facts.id() == link).map(edit)
    }

    /// Closes every link, unannounced.
    pub fn drop_all(&self) {
        self.lock().clear();
    }
}

/// The socket's side of an attachment. Dropping it ends the link.
#[derive(Debug)]
pub struct Session {
    cloud: Arc<Cloud>,
    agent: AgentName,
    link: (Uuid, u64),
    outbox: mpsc::Receiver<ServerFrame>,
    takes_parts: bool,
    /// The frames of checks that have yet to go.
    parts: VecDeque<ServerFrame>,
}

impl Session {
    /// Attaches an agent in place of any earlier link of its own, unless one here has a better claim.
    pub(super) fn open(
        cloud: &Arc<Cloud>,
        facts: Facts,
        list: Vec<ListEntry>,
        hold: Option<Hold>,
        takes_parts: bool,
    ) -> Result<Self, Refused> {
        let (agent, link) = (facts.agent.clone(), facts.id());
        let mut attachments = cloud.hub.lock();
        let prevails = |other: &Attachment| match facts.claim {
            _ if other.facts.boot == facts.boot => other.facts.number >= facts.number,
            Claim::Held => false,
            // It may be too new to be on record.
            Claim::Follows(gone) => {
                other.outbox.is_some()
                    && other.facts.secret_hash == facts.secret_hash
                    && gone != Some(other.facts.id())
            }
        };
        if attachments.get(&agent).is_some_and(prevails) {
            return Err(Refusal::Later.because("a later link of this agent is already here"));
        }
        let (sender, outbox) = mpsc::channel(OUTBOX);
        let briefing = Briefing::new(list);
        let attachment = Attachment {
            outbox: Some(sender),
            first_primary: briefing.primary().cloned(),
            is_briefed: false,
            is_recorded: false,
            row: OnceCell::new(),
            taken_up: false,
            heard_at: Instant::now(),
            // Agents arrive in crowds, whose beats would otherwise stay together.
            beat_due: Instant::now() + SERVER_BEAT.mul_f64(rand::random()),
            told_healthy: true,
            proved_at: Instant::now(),
            moved_at: None,
            challenged: None,
            briefing,
            facts,
            hold,
        };
        attachments.insert(agent.clone(), attachment);
        Ok(Self {
            cloud: Arc::clone(cloud),
            agent,
            link,
            outbox,
            takes_parts,
            parts: VecDeque::new(),
        })
    }

    /// The next frame for the agent; `None` when the link is to be closed. Cancelling this loses none.
    pub async fn next(&mut self) -> Option<ServerFrame> {
        if self.parts.is_empty() {
            match self.outbox.recv().await? {
                ServerFrame::Checks { checks } => self.pack(checks),
                frame => return Some(frame),
            }
        }
        self.parts.pop_front()
    }

    fn pack(&mut self, checks: Vec<Assigned>) {
        let Packed { frames, left_out } = Packed::new(checks, self.takes_parts);
        if !left_out.is_empty() {
            tracing::warn!(
                "{} is not sent {}, for which its frames have no room; upgrade that agent: {}",
                self.agent,
                count(left_out.len(), "check"),
                list(left_out),
            );
        }
        self.parts = frames.into();
    }

    pub fn end_for(self, fault: &Fault) {
        tracing::warn!("the link of {} ends for a protocol fault: {fault}", self.agent);
    }

    pub fn receive(&self, frame: AgentFrame) {
        let Self { cloud, agent, link, .. } = self;
        // A link that has been superseded or revoked speaks for nobody.
        let Some(is_news) = cloud.hub.with(agent, *link, Attachment::hear) else { return };
        if is_news {
            cloud.hub.news.notify_one();
        }
        match frame {
            AgentFrame::Delivery(delivery) => {
                cloud.inbox.deliver(Parcel { agent: agent.clone(), link: *link, delivery })
            }
            AgentFrame::Reply { command, observation, facts } => {
                if cloud.view().is_commanded(agent, command) {
                    let facts = facts.map(|facts| tidy_facts(*facts));
                    cloud.take_reply(command, agent.as_str(), observation, facts);
                }
            }
            AgentFrame::Report(report) => {
                let take = |attachment: &mut Attachment| {
                    let facts = attachment.facts_mut();
                    let (old, new) =
                        (std::mem::replace(&mut facts.report, report.bounded()), &facts.report);
                    old.pinned != new.pinned || old.unreachable != new.unreachable
                };
                // The ways that work can wait for the recorder's next round.
                if cloud.hub.with(agent, *link, take) == Some(true) {
                    cloud.hub.news.notify_one();
                }
            }
            AgentFrame::Stopping => self.amend(|attachment| attachment.close(End::Stopped)),
            // The other server is about to record the new link; an end now would show as a gap.
            AgentFrame::Moved => self.amend(|attachment| {
                (attachment.outbox, attachment.moved_at) = (None, Some(Instant::now()));
            }),
            AgentFrame::Beat
            | AgentFrame::Enrol(_)
            | AgentFrame::Hello(_)
            | AgentFrame::Unknown => {}
        }
    }

    /// Changes what the database should say of this link.
    fn amend(&self, edit: impl FnOnce(&mut Attachment)) {
        self.cloud.hub.with(&self.agent, self.link, edit);
        self.cloud.hub.news.notify_one();
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.amend(|attachment| {
            if attachment.moved_at.is_none() {
                attachment.close(End::Lost);
            }
        });
    }
}
