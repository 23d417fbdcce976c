//! Settles which process has an agent's identity, when one that is not the holder dials, and whether a new
//! agent may have the name of an old one.

use std::sync::Arc;
use std::time::Duration;

use roost_engine::claim::{Claimant, FAILOVER, Holder, Verdict, judge};
use roost_link::{Arrival, Hello, Refusal};
use roost_model::{AgentName, Mode, RefusalReason, Time};
use roost_state::State;
use roost_state::agents::may_succeed;
use roost_state::links::{Claim, challenge_link, flag_clash};
use roost_state::rows::{AgentRow, Challenge, Link, TokenGrant};
use roost_store::Result;

use super::refusals::{Rejection, later};
use crate::node::Node;

/// How often a clone that keeps dialling is written down again.
const CLASH_REFRESH: Duration = Duration::from_secs(15);

pub async fn settle_claim(
    node: &Node,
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
    let holder = holder_of(node, &node.state(), agent, link, Duration::from_millis(arrival.gap_ms));
    match judge(claimant(agent, link, hello), holder) {
        Verdict::Welcome => return Ok(Claim::Follows(Some(link.id()))),
        Verdict::Refuse => {
            if agent.clash.as_ref().is_none_or(|it| node.now().since(it.heard_at) >= CLASH_REFRESH)
            {
                node.decide(|draft| flag_clash(draft, name, hello.boot, address))
                    .await
                    .map_err(later)?;
            }
            let (is, or) = match node.state().connection(agent) {
                Some(_) => ("is", ""),
                None => ("was", ", or restart it if it is to replace the other for good"),
            };
            let refused = Refusal::Clone.because(format!(
                "another process {is} running as {name}, as happens when a machine is cloned with \
                 its agent's data; start the clone with a token and a --name of its own{or}"
            ));
            return Err(Rejection::listed(RefusalReason::Clone, refused));
        }
        Verdict::Ask => {
            node.decide(|draft| challenge_link(draft, name, link)).await.map_err(later)?
        }
        Verdict::Wait => {}
    }
    let message = format!("the cloud is finding out whether the last process of {name} still runs");
    Err(Refusal::Contested.because(message).into())
}

/// The agent whose name a newcomer is to take, if its token allows that and the agent is gone. While that is not
/// known, the newcomer is told to wait.
pub async fn find_predecessor(
    node: &Node,
    name: &AgentName,
    token: &TokenGrant,
) -> Result<Option<Arc<AgentRow>>, Rejection> {
    let state = node.state();
    let Some(agent) = state.agents.holder_of(name).filter(|it| may_succeed(token, it)) else {
        return Ok(None);
    };
    let is_gone = match &agent.link {
        None => node.now().since(agent.enrolled_at) >= FAILOVER,
        // An enrolment does not say how long it has been tried, and tries are closer together than this.
        Some(link) => {
            match judge(Claimant::Newcomer, holder_of(node, &state, agent, link, FAILOVER)) {
                Verdict::Refuse => return Ok(None),
                Verdict::Welcome => state.connection(agent).is_none(),
                Verdict::Wait => false,
                Verdict::Ask => {
                    node.decide(|draft| challenge_link(draft, &agent.name, link))
                        .await
                        .map_err(later)?;
                    false
                }
            }
        }
    };
    if is_gone {
        return Ok(Some(Arc::new(agent.clone())));
    }
    let message =
        format!("the cloud is finding out whether the agent that is called {name} still runs");
    Err(Refusal::Contested.because(message).into())
}

/// The claimant has been dialling for `dialled`.
fn holder_of(
    node: &Node,
    state: &State,
    agent: &AgentRow,
    link: &Link,
    dialled: Duration,
) -> Holder {
    let (now, server) = (node.now(), state.servers.get(&link.server));
    // Only time in which the holder could have been heard counts against it.
    let normal = state.servers.values().filter(|server| server.mode() == Mode::Normal);
    let open_since =
        normal.map(|server| server.since).min().filter(|_| !node.own_heartbeats.is_recovering());
    let since = |at: Time| now.since(at.max(open_since.unwrap_or(now)));
    let delay = state.agents.slowdown().delay();

    if state.connection(agent).is_some() {
        let dialling_since = now - dialled;
        let is_heard = server.is_some_and(|server| node.journal.heartbeats().is_beating(server));
        return match link.challenge {
            Some(Challenge { at, answered: true }) if at >= dialling_since => Holder::Answered,
            Some(Challenge { answered: true, .. }) | None => Holder::Linked,
            Some(Challenge { at, .. }) if is_heard => {
                Holder::Asked(since(at).saturating_sub(delay))
            }
            Some(_) => Holder::Asked(Duration::ZERO),
        };
    }
    let gone = since(state.connection_changed_at(agent));
    let works = |generation| {
        server.is_some_and(|it| it.mode() == Mode::Normal && it.generation == generation)
    };
    match link.end {
        Some(end) if end.stopped => Holder::Stopped(gone),
        Some(end) if works(end.generation) => Holder::Closed(gone),
        _ => Holder::Searching(gone.saturating_sub(delay)),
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
