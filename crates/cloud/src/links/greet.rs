//! Answers the first frame of a link.

use std::net::IpAddr;
use std::sync::Arc;

use roost_link::{
    AgentFrame, Arrival, Enrol, Fault, Hello, Purpose, Refusal, Refused, ServerFrame, Welcome,
};
use roost_model::words::one_line;
use roost_model::{MoveCause, Problem, RefusalReason};
use roost_state::State;
use roost_state::departures::leave;
use roost_state::links::LinkFacts;
use roost_state::rows::{AgentRow, Duty, Life, SecretHash, ServerRow};
use roost_store::Result;

use super::beats::Beats;
use super::claim::settle_claim;
use super::enrol::Enrolments;
use super::hub::Hub;
use super::refusals::{Dialler, Refusals, Rejection, check_protocol, later, revocation};
use super::session::{Session, tidy_facts};
use super::steer::hold_after;
use super::updates::list_for;
use crate::inbox::Inbox;
use crate::node::Node;

/// A server's answer, and the session if the link stays open.
#[derive(Debug)]
pub struct Greeting {
    pub answer: ServerFrame,
    pub session: Option<Session>,
}

impl Greeting {
    pub fn refusing(refused: Refused) -> Self {
        Self { answer: ServerFrame::Refused(refused), session: None }
    }
}

/// Where agents arrive.
#[derive(Debug)]
pub struct Links {
    node: Arc<Node>,
    inbox: Arc<Inbox>,
    pub(crate) hub: Arc<Hub>,
    pub(crate) enrolments: Arc<Enrolments>,
    pub(crate) refusals: Arc<Refusals>,
}

impl Links {
    pub(crate) fn new(node: &Arc<Node>, inbox: &Arc<Inbox>) -> Self {
        let (hub, enrolments, refusals) = Default::default();
        Self { node: Arc::clone(node), inbox: Arc::clone(inbox), hub, enrolments, refusals }
    }

    /// The answer to a first frame that breaks the protocol.
    pub fn refuse_fault(&self, fault: &Fault, from: IpAddr) -> Greeting {
        if self.refusals.may_log() {
            tracing::warn!(
                "a link from {} ends for a protocol fault: {fault}",
                from.to_canonical()
            );
        }
        Greeting::refusing(Refusal::Other.because(format!("the first frame is not valid: {fault}")))
    }

    pub async fn greet(&self, first: AgentFrame, from: IpAddr) -> Greeting {
        let (dialler, address) = (Dialler::of(&first), from.to_canonical().to_string());
        let greeted = match first {
            AgentFrame::Enrol(enrol) => self.enrol(*enrol).await.map(|welcome| (welcome, None)),
            AgentFrame::Hello(hello) => self.hello(*hello, address.clone()).await,
            _ => return self.refuse_fault(&Fault::NoGreeting, from),
        };
        match greeted {
            Ok((welcome, session)) => Greeting { answer: ServerFrame::Welcome(welcome), session },
            Err(rejection) => {
                if let Some(dialler) = dialler {
                    self.refusals.note(&self.node, dialler, address, &rejection);
                }
                Greeting::refusing(rejection.refused)
            }
        }
    }

    /// Whether this server is fit to be sent agents, and if not, why.
    pub fn readiness(&self) -> Result<(), Refused> {
        self.admission()?;
        self.worker_refusal().map_or(Ok(()), Err)
    }

    fn worker_refusal(&self) -> Option<Refused> {
        let trouble = self.node.supervisor.trouble().filter(|it| it.is_essential)?;
        Some(Refusal::Later.because(format!(
            "{} is not ready: {}",
            self.node.name(),
            trouble.cause
        )))
    }

    /// Whether another server could take an agent that this one turns away. A full disk fails every server's
    /// workers alike, and must not leave agents with no server at all.
    fn has_relief(&self, state: &State) -> bool {
        let heartbeats = self.node.journal.heartbeats();
        let is_troubled = |server| {
            heartbeats
                .row(server)
                .and_then(|it| it.worker_trouble.as_ref())
                .is_some_and(|it| it.is_essential)
        };
        let others = state.servers.values().filter(|server| server.name != *self.node.name());
        others
            .filter(|it| it.accepts_agents() && heartbeats.is_beating(it))
            .any(|it| !is_troubled(it))
    }

    /// Whether an agent that dialled now would be welcome, and if not, why.
    fn admission(&self) -> Result<(), Refused> {
        let (state, name) = (self.node.state(), self.node.name());
        if !self.node.is_healthy() {
            return Err(Refusal::Later.because(format!("{name} has no database")));
        }
        if let Some(refusal) = self.worker_refusal().filter(|_| self.has_relief(&state)) {
            return Err(refusal);
        }
        let obstacle = match self.node.own_row(&state).map(|own| (own.life, &own.duty)) {
            Some((Life::Up, Duty::Normal)) if !self.node.supervisor.is_halted() => return Ok(()),
            // A drain must not be what leaves agents with no server at all.
            Some((Life::Up, Duty::Draining { .. }))
                if !state.servers.values().any(ServerRow::accepts_agents) =>
            {
                return Ok(());
            }
            Some((Life::Up, Duty::Draining { .. })) => "draining",
            Some((Life::Up, Duty::Maintenance(_))) => "in maintenance",
            Some((Life::Down { .. }, _)) => "rejoining its cloud",
            Some((Life::Up | Life::Stopping, _)) | None => "stopping",
        };
        Err(Refusal::Closed.because(format!("{name} is {obstacle}")))
    }

    async fn hello(
        &self,
        hello: Hello,
        address: String,
    ) -> Result<(Welcome, Option<Session>), Rejection> {
        let secret_hash = SecretHash::of(&hello.secret);
        self.check_destination(&hello)?;
        if matches!(hello.purpose, Purpose::Attach(Arrival { cause: MoveCause::Reassigned, .. })) {
            // The server that sent it has seen a new plan. By the old one, this would send it back.
            self.node.journal.catch_up().await.map_err(|error| later(error.into()))?;
        }
        let mut agent = self.recognize(&hello, secret_hash).await?;
        if hello.purpose == Purpose::Leave {
            return Box::pin(self.leave(&agent, &hello)).await.map(|welcome| (welcome, None));
        }
        let is_holder = agent.link.as_ref().is_none_or(|link| link.boot == hello.boot);
        if (self.admission().is_err() || !is_holder) && self.node.is_healthy() {
            // A moment ago, another server may have ended this one's maintenance, or welcomed the holder.
            self.node.journal.catch_up().await.map_err(|error| later(error.into()))?;
            agent = self.recognize(&hello, secret_hash).await?;
        }
        let state = self.node.state();
        let welcome = self.welcome(&state, &agent);
        self.admission().map_err(|refused| Refused { list: welcome.list.clone(), ..refused })?;
        let Purpose::Attach(arrival) = hello.purpose else { return Ok((welcome, None)) };

        if arrival.cause == MoveCause::Unhealthy && self.node.own_heartbeats.is_recovering() {
            // The first server to come out of an outage must not take the agents of all the others.
            let message = format!("{} has only just got its database back", self.node.name());
            return Err(Refusal::Later.because(message).into());
        }
        let claim = Box::pin(settle_claim(&self.node, &agent, &hello, arrival, &address)).await?;

        let beats = Beats::new(hello.takes_slowdown.then(|| state.agents.slowdown()));
        let hold = hold_after(&self.node, &state, &agent, arrival);
        let facts = LinkFacts {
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
            closed_at: None,
            end: None,
            secret_hash,
            claim,
            address,
            arrival,
            arrived_at: self.node.now(),
        };
        let session = Session::open(
            &self.hub,
            &self.inbox,
            facts,
            welcome.list.clone(),
            hold,
            beats,
            hello.takes_parts,
        )?;
        Ok((Welcome { slowdown: beats.slowdown(), ..welcome }, Some(session)))
    }

    /// Any server with a database lets an agent go, as any enrols one.
    async fn leave(&self, agent: &AgentRow, hello: &Hello) -> Result<Welcome, Rejection> {
        let AgentRow { name, secret_hash, .. } = agent;
        let left = self
            .node
            .journal
            .decide(name.as_str(), |draft| leave(draft, name, *secret_hash, hello.boot));
        match left.await {
            Ok(()) => Ok(self.welcome(&self.node.state(), agent)),
            Err(problem @ Problem { status: 409, .. }) => {
                Err(Refusal::Contested.because(problem.detail).into())
            }
            Err(problem) => Err(later(problem).into()),
        }
    }

    fn welcome(&self, state: &State, agent: &AgentRow) -> Welcome {
        Welcome {
            cloud: state.cloud.id,
            server: self.node.name().clone(),
            list: list_for(state, agent),
            ephemeral: agent.ephemeral_ms.is_some(),
            slowdown: state.agents.slowdown(),
        }
    }

    fn check_destination(&self, hello: &Hello) -> Result<(), Rejection> {
        check_protocol(hello.protocol)?;
        let name = self.node.name();
        if hello.cloud != self.node.state().cloud.id {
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
        let look = |state: &State| match state.revoked_agents.get(&secret) {
            Some(revoked) => Some(Err(revocation(revoked))),
            None => state.enrolled(&hello.agent, secret).cloned().map(Ok),
        };
        let unknown = || {
            let message = format!("this cloud has no record of {}", hello.agent);
            Rejection::listed(RefusalReason::Unknown, Refusal::UnknownAgent.because(message))
        };
        self.node.journal.find(look).await.map_err(later)?.unwrap_or_else(|| Err(unknown()))
    }

    async fn enrol(&self, request: Enrol) -> Result<Welcome, Rejection> {
        let name = request.agent.clone();
        self.enrolments.enrol(&self.node, request).await?;
        let state = self.node.state();
        Ok(self.welcome(&state, state.agent(&name).map_err(later)?))
    }
}
