//! Who has proved that they can reach what, and why an agent is where it is.

use std::collections::BTreeMap;

use roost_model::{AgentName, GroupName, Page, Paging, Problem, Reachability, Time, Whereabouts};

use super::agents::read_agent;
use super::group_reason::group_reason;
use super::servers::describe_servers;
use crate::heartbeats::Heartbeats;
use crate::progress::rebalance_pace;
use crate::rows::{AgentRow, Link, ServerRow};
use crate::state::State;

/// A cell for each server and each group with connected agents, group by group.
pub fn reachability(state: &State, paging: Paging) -> Page<Reachability> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for agent in state.agents.values() {
        if let Some(link) = state.connection(agent) {
            let group = state.group_name(agent.group_id);
            groups.entry((group.is_none(), group)).or_default().push((&**agent, link));
        }
    }
    let pairs = groups.iter().flat_map(|((_, group), agents)| {
        state.servers.values().map(move |server| (*group, server, agents))
    });
    let page = paging.cut(pairs.collect::<Vec<_>>());
    page.map(|(group, server, agents)| cell(group, server, agents))
}

fn cell(
    group: Option<&GroupName>,
    server: &ServerRow,
    agents: &[(&AgentRow, &Link)],
) -> Reachability {
    let (mut reached, mut failures) = (0, Vec::new());
    for (agent, link) in agents.iter().filter(|_| server.accepts_agents()) {
        let mut known =
            link.unreachable.iter().filter(|failure| failure.endpoint == server.endpoint);
        if let Some(failure) = known.find(|failure| failure.server == server.name) {
            failures.push((agent, failure));
        } else if link.server == server.name || link.reached.contains(&server.name) {
            reached += 1;
        }
    }
    let last = failures.iter().max_by_key(|(agent, _)| agent.rev);
    Reachability {
        group: group.cloned(),
        server: server.name.clone(),
        accepts_agents: server.accepts_agents(),
        reached,
        failed: failures.len(),
        untried: agents.len() - reached - failures.len(),
        last_error: last
            .map(|(_, failure)| format!("{}: {}", failure.endpoint.dialled(), failure.error)),
        last_agent: last.map(|(agent, _)| agent.name.clone()),
    }
}

pub fn whereabouts(
    state: &State,
    name: &AgentName,
    now: Time,
    heartbeats: &Heartbeats,
) -> Result<Whereabouts, Problem> {
    let (pace, servers) =
        (rebalance_pace(state, state.agent(name)?), describe_servers(state, now, heartbeats));
    Ok(roost_engine::whereabouts::explain(
        read_agent(state, name, now)?,
        group_reason(state, state.agent(name)?),
        &servers,
        pace,
    ))
}
