//! Settles which process has an agent's identity, when one that is not the holder dials.

use std::time::Duration;

use roost_engine::claim::{Claimant, Holder, Verdict, judge};
use roost_link::{Arrival, Hello, Refusal};
use roost_model::{EventKind, Mode, Problem, RefusalReason, Time};
use roost_store::{AgentRow, Challenge, Clash, Link};
use uuid::Uuid;

use super::greet::later;
use super::refusals::Rejection;
use crate::Cloud;
use crate::ledger::{Subject, View};

/// How often a clone that keeps dialling is written down again.
const CLASH_REFRESH: Duration = Duration::from_secs(15);

/// On what ground a link's process has its agent's identity.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Claim {
    /// It has been on record as the holder.
    Held,
    /// It may take the place of this link, whose process was judged gone, and of no other.
    Follows(Option<(Uuid, u64)>),
}

impl Cloud {
    pub(super) async fn settle_claim(
        &self,
        agent: &AgentRow,
        hello: &Hello,
        arrival: Arrival,
        address: &str,
    ) -> Result<Claim, Rejection> {
        let Some(link) = &agent.link else { return Ok(Claim::Follows(None)) };
        if link.boot == hello.boot {
            return Ok(Claim::Held);
        }
        let name = &agent.name;
        let holder = self.holder(&self.view(), agent, link, arrival);
        match judge(claimant(agent, link, hello), holder) {
            Verdict::Welcome => return Ok(Claim::Follows(Some(link.id()))),
            Verdict::Refuse => {
                self.flag_clash(agent, hello.boot, address).await.map_err(later)?;
                let (is, or) = match self.view().connection(agent) {
                    Some(_) => ("is", ""),
                    None => ("was", ", or restart it if it is to replace the other for good"),
                };
                let refused = Refusal::Clone.because(format!(
                    "another process {is} running as {name}, as happens when a machine is cloned with \
                     its agent's data; start the clone with a token and a --name of its own{or}"
                ));
                return Err(Rejection::listed(RefusalReason::Clone, refused));
            }
            Verdict::Ask => self.challenge(agent, link).await.map_err(later)?,
            Verdict::Wait => {}
        }
        let message =
            format!("the cloud is finding out whether the last process of {name} still runs");
        Err(Refusal::Contested.because(message).into())
    }

    fn holder(&self, view: &View, agent: &AgentRow, link: &Link, arrival: Arrival) -> Holder {
        let (now, server) = (self.ledger.now(), view.servers.get(&link.server));
        // Only time in which the holder could have been heard counts against it.
        let normal = view.servers.values().filter(|server| server.mode() == Mode::Normal);
        let open_since = normal.map(|server| server.since).min().filter(|_| !self.is_recovering());
        let since = |at: Time| now.since(at.max(open_since.unwrap_or(now)));

        if view.connection(agent).is_some() {
            let dialling_since = now - Duration::from_millis(arrival.gap_ms);
            let is_heard = server.is_some_and(|server| self.pulses.is_beating(server));
            return match link.challenge {
                Some(Challenge { at, answered: true }) if at >= dialling_since => Holder::Answered,
                Some(Challenge { answered: true, .. }) | None => Holder::Linked,
                Some(Challenge { at, .. }) if is_heard => Holder::Asked(since(at)),
                Some(_) => Holder::Asked(Duration::ZERO),
            };
        }
        let gone = since(view.connection_changed_at(agent));
        let works = |stint| server.is_some_and(|it| it.mode() == Mode::Normal && it.stint == stint);
        match link.end {
            Some(end) if end.stopped => Holder::Stopped(gone),
            Some(end) if works(end.stint) => Holder::Closed(gone),
            _ => Holder::Searching(gone),
        }
    }

    /// Has the link's server ask its process whether it is there.
    async fn challenge(&self, agent: &AgentRow, link: &Link) -> Result<(), Problem> {
        self.change(|draft| {
            let mut agent = AgentRow::clone(draft.view.agent(&agent.name)?);
            let is_as_seen =
                |now: &&mut Link| (now.id(), now.challenge) == (link.id(), link.challenge);
            if let Some(link) = agent.link.as_mut().filter(is_as_seen) {
                link.challenge = Some(Challenge { at: draft.now, answered: false });
                draft.put_agent(agent);
            }
            Ok(())
        })
        .await
    }

    async fn flag_clash(&self, agent: &AgentRow, boot: Uuid, address: &str) -> Result<(), Problem> {
        let (name, now) = (&agent.name, self.ledger.now());
        if agent.clash.as_ref().is_some_and(|clash| now.since(clash.heard_at) < CLASH_REFRESH) {
            return Ok(());
        }
        self.change(|draft| {
            let agent = AgentRow::clone(draft.view.agent(name)?);
            if agent.clash_at(draft.now).is_none() {
                draft.note(Subject::Agent(name), "conflict", None, Some(address));
                let summary = format!("Two processes claim to be {name}.");
                draft.event(EventKind::AgentConflict, summary).reason =
                    Some(format!("The second dialled from {address}, and was refused."));
            }
            let clash =
                Clash { heard_at: draft.now, address: address.to_owned(), boot: Some(boot) };
            draft.put_agent(AgentRow { clash: Some(clash), ..agent });
            Ok(())
        })
        .await
    }
}

fn claimant(agent: &AgentRow, link: &Link, hello: &Hello) -> Claimant {
    let is_flagged = agent.clash.as_ref().is_some_and(|clash| clash.boot == Some(hello.boot));
    if agent.past_boots.contains(&hello.boot) {
        Claimant::Displaced
    } else if hello.is_clone || is_flagged {
        Claimant::Clone
    } else if hello.place.is_some() && hello.place == link.place {
        Claimant::Successor
    } else {
        Claimant::Newcomer
    }
}
