//! Answers the first frame of a link.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use roost_link::{
    AgentFrame, Arrival, Hello, PROTOCOL, Purpose, Refusal, Refused, ServerFrame, Welcome,
};
use roost_model::words::one_line;
use roost_model::{EventKind, HostFacts, MoveCause, Problem};
use roost_store::{AgentRow, Clash, Duty, Life, RevokedAgentRow, SecretHash, ServerRow};

use super::hub::{Facts, Session, tidy_report};
use crate::Cloud;
use crate::ledger::{Subject, View};

/// A superseded process gets its identity back once the other has been gone this long: more than any
/// failover takes, so that the two do not swap places in one.
const RECLAIM_AFTER: Duration = Duration::from_secs(10);
/// How often a clone that keeps dialling is written down again.
const CLASH_REFRESH: Duration = Duration::from_secs(15);

/// A server's answer, and the session if the link stays open.
#[derive(Debug)]
pub struct Greeting {
    pub answer: ServerFrame,
    pub session: Option<Session>,
}

impl Cloud {
    pub async fn greet(self: &Arc<Self>, first: AgentFrame, from: IpAddr) -> Greeting {
        let greeted = match first {
            AgentFrame::Enrol(enrol) => self.enrol(*enrol).await.map(|welcome| (welcome, None)),
            AgentFrame::Hello(hello) => self.hello(*hello, from.to_canonical().to_string()).await,
            _ => Err(Refusal::Denied.because("a link must begin with an enrolment or a hello")),
        };
        match greeted {
            Ok((welcome, session)) => Greeting { answer: ServerFrame::Welcome(welcome), session },
            Err(refused) => Greeting { answer: ServerFrame::Refused(refused), session: None },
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
    ) -> Result<(Welcome, Option<Session>), Refused> {
        let secret_hash = SecretHash::of(&hello.secret);
        self.check_destination(&hello)?;
        if matches!(hello.purpose, Purpose::Attach(Arrival { cause: MoveCause::Reassigned, .. })) {
            // The server that sent it has seen a new plan. By the old one, this would send it back.
            self.ledger.catch_up().await.map_err(|error| later(error.into()))?;
        }
        let agent = self.recognize(&hello, secret_hash).await?;
        if self.readiness().is_err() && self.is_healthy() {
            // Its maintenance may have been ended through another server a moment ago.
            self.ledger.catch_up().await.map_err(|error| later(error.into()))?;
        }
        let view = self.view();
        let welcome = self.welcome(&view, &agent);
        self.readiness().map_err(|refused| Refused { list: welcome.list.clone(), ..refused })?;
        let Purpose::Attach(arrival) = hello.purpose else { return Ok((welcome, None)) };

        if arrival.cause == MoveCause::Unhealthy && self.is_recovering() {
            // The first server to come out of an outage must not take the agents of all the others.
            let message = format!("{} has only just got its database back", self.name());
            return Err(Refusal::Later.because(message));
        }
        let mut reclaims = None;
        if agent.past_boots.contains(&hello.boot) {
            let absent = view.connection(&agent).is_none()
                && self.ledger.now().since(view.connection_changed_at(&agent)) >= RECLAIM_AFTER;
            if !absent {
                return Err(self.turn_clone_away(&agent, address).await);
            }
            reclaims = agent.link.as_ref().map(|link| link.boot);
        }

        let hold = self.hold_after(&view, &agent, arrival);
        let facts = Facts {
            agent: hello.agent,
            boot: hello.boot,
            number: hello.number,
            version: one_line(&hello.version, 40),
            labels: hello.labels,
            host: hello.facts.map(tidy_facts),
            report: tidy_report(hello.report),
            ordered_at: None,
            end: None,
            secret_hash,
            reclaims,
            address,
            arrival,
        };
        let session = Session::open(self, facts, welcome.list.clone(), hold);
        let session = session
            .ok_or_else(|| Refusal::Later.because("a later link of this agent is already here"))?;
        Ok((welcome, Some(session)))
    }

    pub(super) fn welcome(&self, view: &View, agent: &AgentRow) -> Welcome {
        Welcome { cloud: view.cloud.id, server: self.name().clone(), list: view.list_for(agent) }
    }

    fn check_destination(&self, hello: &Hello) -> Result<(), Refused> {
        check_protocol(hello.protocol)?;
        let name = self.name();
        if hello.cloud != self.view().cloud.id {
            return Err(Refusal::Misdialled
                .because(format!("{name} belongs to another cloud than this agent")));
        }
        match &hello.server {
            Some(wanted) if wanted != name => {
                Err(Refusal::Misdialled.because(format!("this is {name}, not {wanted}")))
            }
            _ => Ok(()),
        }
    }

    async fn recognize(&self, hello: &Hello, secret: SecretHash) -> Result<Arc<AgentRow>, Refused> {
        let look = |view: &View| match view.revoked_agents.get(&secret) {
            Some(revoked) => Some(Err(revocation(revoked))),
            None => view.enrolled(&hello.agent, secret).cloned().map(Ok),
        };
        let unknown = || {
            Refusal::UnknownAgent.because(format!("this cloud has no record of {}", hello.agent))
        };
        self.ledger.find(look).await.map_err(later)?.unwrap_or_else(|| Err(unknown()))
    }

    async fn turn_clone_away(&self, agent: &AgentRow, address: String) -> Refused {
        let name = &agent.name;
        let is_fresh = |agent: &AgentRow, now: roost_model::Time| {
            agent.clash.as_ref().is_some_and(|clash| now.since(clash.heard_at) < CLASH_REFRESH)
        };
        if !is_fresh(agent, self.ledger.now()) {
            let flagged = self.change(|draft| {
                let agent = AgentRow::clone(draft.view.agent(name)?);
                if agent.clash_at(draft.now).is_none() {
                    draft.note(Subject::Agent(name), "conflict", None, Some(&address));
                    let event = draft.event(
                        EventKind::AgentConflict,
                        format!("Two processes claim to be {name}."),
                    );
                    event.reason = Some(format!(
                        "A superseded one dialled again from {address}, and was refused."
                    ));
                }
                draft.put_agent(AgentRow {
                    clash: Some(Clash { heard_at: draft.now, address }),
                    ..agent
                });
                Ok(())
            });
            if let Err(problem) = flagged.await {
                return later(problem);
            }
        }
        Refusal::Clone.because(format!(
            "another process is running as {name}, as happens when a machine is cloned with its agent's \
             data; on the clone, empty the data directory and enrol under a name of its own"
        ))
    }
}

pub(super) fn check_protocol(protocol: u32) -> Result<(), Refused> {
    if protocol <= PROTOCOL {
        return Ok(());
    }
    let message = format!(
        "this server speaks protocol {PROTOCOL}, not {protocol}; upgrade servers before agents"
    );
    Err(Refusal::Other.because(message))
}

pub(super) fn revocation(RevokedAgentRow { name, removal, .. }: &RevokedAgentRow) -> Refused {
    Refusal::Revoked
        .because(format!("{} removed {name} from the cloud at {}", removal.by, removal.at))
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
