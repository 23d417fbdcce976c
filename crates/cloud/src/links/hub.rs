//! The links that this server holds.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::{Mutex, MutexGuard};
use roost_link::{AgentFrame, Arrival, ListEntry, Report, SERVER_BEAT, ServerFrame};
use roost_model::words::one_line;
use roost_model::{AgentName, HostFacts, Labels, ServerName, Time};
use roost_store::{AgentRow, SecretHash};
use tokio::sync::{Notify, mpsc};
use uuid::Uuid;

use super::brief::Briefing;
use super::greet::tidy_facts;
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
}

/// What the database should say of a link.
#[derive(Debug, Clone)]
pub(super) struct Facts {
    pub agent: AgentName,
    pub secret_hash: SecretHash,
    pub boot: Uuid,
    pub number: u64,
    /// The absent boot that this superseded one may take the identity back from.
    pub reclaims: Option<Uuid>,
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
    /// Whether a later link, of this process or of a newer one, is on record.
    pub fn is_superseded(&self, row: &AgentRow) -> bool {
        row.link.as_ref().is_some_and(|link| match link.boot == self.boot {
            true => link.number > self.number,
            false => row.past_boots.contains(&self.boot) && self.reclaims != Some(link.boot),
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

    /// Sends what the agent has yet to be told.
    pub fn brief(&mut self, view: &View, agent: &AgentRow, now: Time) {
        for frame in self.briefing.update(view, agent, &self.facts, now) {
            self.send(frame);
        }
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
        self.lock()
            .get_mut(agent)
            .filter(|own| (own.facts.boot, own.facts.number) == link)
            .map(edit)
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
}

impl Session {
    /// Attaches an agent in place of any earlier link of its own; `None` if a later one is here already.
    pub(super) fn open(
        cloud: &Arc<Cloud>,
        facts: Facts,
        list: Vec<ListEntry>,
        hold: Option<Hold>,
    ) -> Option<Self> {
        let (agent, link) = (facts.agent.clone(), (facts.boot, facts.number));
        let mut attachments = cloud.hub.lock();
        let is_later = |other: &Attachment| {
            other.facts.boot == facts.boot && other.facts.number >= facts.number
        };
        if attachments.get(&agent).is_some_and(is_later) {
            return None;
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
            briefing,
            facts,
            hold,
        };
        attachments.insert(agent.clone(), attachment);
        Some(Self { cloud: Arc::clone(cloud), agent, link, outbox })
    }

    /// The next frame for the agent; `None` when the link is to be closed.
    pub async fn next(&mut self) -> Option<ServerFrame> {
        self.outbox.recv().await
    }

    pub fn receive(&self, frame: AgentFrame) {
        let Self { cloud, agent, link, .. } = self;
        let hear = |attachment: &mut Attachment| {
            attachment.heard_at = Instant::now();
            !std::mem::replace(&mut attachment.taken_up, true)
        };
        // A link that has been superseded or revoked speaks for nobody.
        let Some(is_first_word) = cloud.hub.with(agent, *link, hear) else { return };
        if is_first_word {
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
                        (std::mem::replace(&mut facts.report, tidy_report(report)), &facts.report);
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

pub(super) fn tidy_report(mut report: Report) -> Report {
    report.unreachable.truncate(16);
    report.reached.truncate(1_000);
    report.unreachable.iter_mut().for_each(|failure| failure.error = one_line(&failure.error, 200));
    report
}
