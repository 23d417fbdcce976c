//! The socket's side of a link.

use std::collections::VecDeque;
use std::sync::Arc;

use roost_link::{AgentFrame, Assigned, Fault, ListEntry, Packed, Refusal, Refused, ServerFrame};
use roost_model::words::{count, list, one_line};
use roost_model::{AgentName, HostFacts};
use roost_state::links::{Claim, End, LinkFacts};
use roost_store::Result;
use uuid::Uuid;

use super::beats::Beats;
use super::hub::{Attachment, Hold, Hub};
use super::outbox::Outgoing;
use crate::inbox::{Inbox, Received};

/// The socket's side of an attachment. Dropping it ends the link.
#[derive(Debug)]
pub struct Session {
    hub: Arc<Hub>,
    inbox: Arc<Inbox>,
    agent: AgentName,
    link: (Uuid, u64),
    outbox: Outgoing,
    takes_parts: bool,
    /// The frames of checks that have yet to go.
    parts: VecDeque<ServerFrame>,
}

impl Session {
    /// Attaches an agent in place of any earlier link of its own, unless one here has a better claim.
    pub(super) fn open(
        hub: &Arc<Hub>,
        inbox: &Arc<Inbox>,
        facts: LinkFacts,
        list: Vec<ListEntry>,
        hold: Option<Hold>,
        beats: Beats,
        takes_parts: bool,
    ) -> Result<Self, Refused> {
        let (agent, link) = (facts.agent.clone(), facts.id());
        let mut attachments = hub.lock();
        let prevails = |other: &Attachment| match facts.claim {
            _ if other.facts().boot == facts.boot => other.facts().number >= facts.number,
            Claim::Held => false,
            // It may be too new to be on record.
            Claim::Follows(gone) => {
                other.outbox.is_some()
                    && other.facts().secret_hash == facts.secret_hash
                    && gone != Some(other.facts().id())
            }
        };
        if attachments.get(&agent).is_some_and(prevails) {
            return Err(Refusal::Later.because("a later link of this agent is already here"));
        }
        let (attachment, outbox) = Attachment::new(facts, list, hold, beats);
        attachments.insert(agent.clone(), attachment);
        Ok(Self {
            hub: Arc::clone(hub),
            inbox: Arc::clone(inbox),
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
            match self.outbox.next().await? {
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
        let Self { hub, inbox, agent, link, .. } = self;
        // A link that has been superseded or revoked speaks for nobody.
        let Some(is_news) = hub.with(agent, *link, Attachment::hear) else { return };
        if is_news {
            hub.news.notify_one();
        }
        match frame {
            AgentFrame::Delivery(delivery) => {
                inbox.deliver(Received { agent: agent.clone(), link: *link, delivery })
            }
            AgentFrame::Reply { command, observation, facts } => {
                inbox.take_agent_reply(
                    command,
                    agent,
                    observation,
                    facts.map(|facts| tidy_facts(*facts)),
                );
            }
            AgentFrame::Report(report) => {
                let take = |attachment: &mut Attachment| {
                    let facts = attachment.facts_mut();
                    let (old, new) =
                        (std::mem::replace(&mut facts.report, report.bounded()), &facts.report);
                    old.pinned != new.pinned
                        || old.unreachable != new.unreachable
                        || old.authorities != new.authorities
                };
                // The ways that work can wait for the recorder's next round.
                if hub.with(agent, *link, take) == Some(true) {
                    hub.news.notify_one();
                }
            }
            AgentFrame::Stopping => self.amend(|attachment| attachment.close(End::Stopped)),
            // The other server is about to record the new link; an end now would show as a gap.
            AgentFrame::Moved => self.amend(Attachment::note_moved),
            AgentFrame::Beat
            | AgentFrame::Enrol(_)
            | AgentFrame::Hello(_)
            | AgentFrame::Unknown => {}
        }
    }

    /// Changes what the database should say of this link.
    fn amend(&self, edit: impl FnOnce(&mut Attachment)) {
        self.hub.with(&self.agent, self.link, edit);
        self.hub.news.notify_one();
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

pub fn tidy_facts(mut facts: HostFacts) -> HostFacts {
    for text in [&mut facts.host_name, &mut facts.os, &mut facts.kernel, &mut facts.architecture] {
        *text = one_line(text, 255);
    }
    facts
}
