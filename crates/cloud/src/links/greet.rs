//! Answers the first frame of a link.

use std::net::IpAddr;
use std::sync::Arc;

use roost_link::{
    AgentFrame, Arrival, Fault, Hello, PROTOCOL, Purpose, Refusal, Refused, ServerFrame, Welcome,
};
use roost_model::words::one_line;
use roost_model::{HostFacts, MoveCause, Problem, RefusalReason};
use roost_store::{AgentRow, Duty, Life, RevokedAgentRow, SecretHash, ServerRow};

use super::brief::list_for;
use super::hub::{Facts, Session};
use super::refusals::{Dialler, Rejection};
use crate::Cloud;
use crate::ledger::View;

/// A server's answer, and the session if the link stays open.
#[derive(Debug)]
pub struct Greeting {
    pub answer: ServerFrame,
    pub session: Option<Session>,
}

impl Greeting {
    /// The answer to a first frame that breaks the protocol.
    pub fn of_fault(cloud: &Cloud, fault: &Fault, from: IpAddr) -> Self {
        if cloud.hub.refusals.may_log() {
            tracing::warn!(
                "a link from {} ends for a protocol fault: {fault}",
                from.to_canonical()
            );
        }
        Self::refusing(Refusal::Other.because(format!("the first frame is not valid: {fault}")))
    }

    pub fn refusing(refused: Refused) -> Self {
        Self { answer: ServerFrame::Refused(refused), session: None }
    }
}

impl Cloud {
    pub async fn greet(self: &Arc<Self>, first: AgentFrame, from: IpAddr) -> Greeting {
        let (dialler, address) = (Dialler::of(&first), from.to_canonical().to_string());
        let greeted = match first {
            AgentFrame::Enrol(enrol) => self.enrol(*enrol).await.map(|welcome| (welcome, None)),
            AgentFrame::Hello(hello) => self.hello(*hello, address.clone()).await,
            _ => return Greeting::of_fault(self, &Fault::NoGreeting, from),
        };
        match greeted {
            Ok((welcome, session)) => Greeting { answer: ServerFrame::Welcome(welcome), session },
            Err(rejection) => {
                if let Some(dialler) = dialler {
                    self.note_refusal(dialler, address, &rejection);
                }
                Greeting::refusing(rejection.refused)
            }
        }
    }

    /// Whether an agent that dialled now would be welcome, and if not, why.
    pub fn readiness(&self) -> Result<(), Refused> {
        let (view, name) = (self.view(), self.name());
        if !self.is_healthy() {
            return Err(Refusal::Later.because(format!("{name} has no database")));
        }
        let state = match view
            .incarnation(self.ledger.store().incarnation())
            .map(|own| (own.life, &own.duty))
        {
            Some((Life::Up, Duty::Normal)) if !self.halt.is_cancelled() => return Ok(()),
            // A drain must not be what leaves agents with no server at all.
            Some((Life::Up, Duty::Draining { .. }))
                if !view.servers.values().any(ServerRow::accepts_agents) =>
            {
                return Ok(());
            }
            Some((Life::Up, Duty::Draining { .. })) => "draining",
            Some((Life::Up, Duty::Maintenance(_))) => "in maintenance",
            Some((Life::Down { .. }, _)) => "rejoining its cloud",
            Some((Life::Up | Life::Stopping, _)) | None => "stopping",
        };
        Err(Refusal::Closed.because(format!("{name} is {state}")))
    }

    async fn hello(
        self: &Arc<Self>,
        hello: Hello,
        address: String,
    ) -> Result<(Welcome, Option<Session>), Rejection> {
        let secret_hash = SecretHash::of(&hello.secret);
        self.check_destination(&hello)?;
        if matches!(hello.purpose, Purpose::Attach(Arrival { cause: MoveCause::Reassigned, .. })) {
            // The server that sent it has seen a new plan. By the old one, this would send it back.
            self.ledger.catch_up().await.map_err(|error| later(error.into()))?;
        }
        let mut agent = self.recognize(&hello, secret_hash).await?;
        let is_holder = agent.link.as_ref().is_none_or(|link| link.boot == hello.boot);
        if (self.readiness().is_err() || !is_holder) && self.is_healthy() {
            // A moment ago, another server may have ended this one's maintenance, or welcomed the holder.
            self.ledger.catch_up().await.map_err(|error| later(error.into()))?;
            agent = self.recognize(&hello, secret_hash).await?;
        }
        let view = self.view();
        let welcome = self.welcome(&view, &agent);
        self.readiness().map_err(|refused| Refused { list: welcome.list.clone(), ..refused })?;
        let Purpose::Attach(arrival) = hello.purpose else { return Ok((welcome, None)) };

        if arrival.cause == MoveCause::Unhealthy && self.is_recovering() {
            // The first server to come out of an outage must not take the agents of all the others.
            let message = format!("{} has only just got its database back", self.name());
            return Err(Refusal::Later.because(message).into());
        }
        let claim = self.settle_claim(&agent, &hello, arrival, &address).await?;

        let hold = self.hold_after(&view, &agent, arrival);
        let facts = Facts {
            agent: hello.agent,
            boot: hello.boot,
            number: hello.number,
            version: one_line(&hello.version, 40),
            labels: hello.labels,
            host: hello.facts.map(tidy_facts),
            report: hello.report.bounded(),
            place: hello.place.map(|place| one_line(&place, 100)),
            answered: None,
            ordered_at: None,
            end: None,
            secret_hash,
            claim,
            address,
            arrival,
        };
        let session = Session::open(self, facts, welcome.list.clone(), hold, hello.takes_parts)?;
        Ok((welcome, Some(session)))
    }

    pub(super) fn welcome(&self, view: &View, agent: &AgentRow) -> Welcome {
        Welcome { cloud: view.cloud.id, server: self.name().clone(), list: list_for(view, agent) }
    }

    fn check_destination(&self, hello: &Hello) -> Result<(), Rejection> {
        check_protocol(hello.protocol)?;
        let name = self.name();
        if hello.cloud != self.view().cloud.id {
            let refused = Refusal::Misdialled
                .because(format!("{name} belongs to another cloud than this agent"));
            return Err(Rejection::listed(RefusalReason::OtherCloud, refused));
        }
        match &hello.server {
            Some(wanted) if wanted != name => {
                Err(Refusal::Misdialled.because(format!("this is {name}, not {wanted}")).into())
            }
            _ => Ok(()),
        }
    }

    async fn recognize(
        &self,
        hello: &Hello,
        secret: SecretHash,
    ) -> Result<Arc<AgentRow>, Rejection> {
        let look = |view: &View| match view.revoked_agents.get(&secret) {
            Some(revoked) => Some(Err(revocation(revoked))),
            None => view.enrolled(&hello.agent, secret).cloned().map(Ok),
        };
        let unknown = || {
            let message = format!("this cloud has no record of {}", hello.agent);
            Rejection::listed(RefusalReason::Unknown, Refusal::UnknownAgent.because(message))
        };
        self.ledger.find(look).await.map_err(later)?.unwrap_or_else(|| Err(unknown()))
    }
}

pub(super) fn check_protocol(protocol: u32) -> Result<(), Rejection> {
    if protocol <= PROTOCOL {
        return Ok(());
    }
    let message = format!(
        "this server speaks protocol {PROTOCOL}, not {protocol}; upgrade servers before agents"
    );
    Err(Rejection::listed(RefusalReason::Protocol, Refusal::Other.because(message)))
}

pub(super) fn revocation(RevokedAgentRow { name, removal, .. }: &RevokedAgentRow) -> Rejection {
    let message = format!("{} removed {name} from the cloud at {}", removal.by, removal.at);
    Rejection::listed(RefusalReason::Removed, Refusal::Revoked.because(message))
}

pub(super) fn later(problem: Problem) -> Refused {
    Refusal::Later.because(problem.detail)
}

pub(super) fn tidy_facts(mut facts: HostFacts) -> HostFacts {
    for text in [&mut facts.host_name, &mut facts.os, &mut facts.kernel, &mut facts.architecture] {
        *text = one_line(text, 255);
    }
    facts
}
