//! How far a drain or a rebalance has come.

use std::collections::BTreeSet;
use std::time::Duration;

use roost_model::{Drain, Pace, Progress, Rebalance, ServerName, Time};

use crate::rows::{AgentRow, Duty, Link, RebalanceRow, ServerRow};
use crate::state::{Selection, State};

/// An agent that was told to move this long ago, and has not, is a straggler.
const STRAGGLING: Duration = Duration::from_secs(3);

/// `waiting` is each agent that has yet to move, and when it was told to, if it has been.
pub fn progress<'a>(
    total: usize,
    waiting: impl Iterator<Item = (&'a AgentRow, Option<Time>)>,
    now: Time,
) -> Progress {
    let (mut moving, mut remaining, mut stragglers) = (0, 0, Vec::new());
    for (agent, told_at) in waiting {
        *(if told_at.is_some() { &mut moving } else { &mut remaining }) += 1;
        if told_at.is_some_and(|at| now.since(at) >= STRAGGLING) && stragglers.len() < 100 {
            stragglers.push(agent.name.clone());
        }
    }
    let total = total.max(moving + remaining);
    Progress { total, moved: total - moving - remaining, moving, remaining, stragglers }
}

/// An agent's link, if its server is going to send it further up its list.
pub(crate) fn displaced<'a>(state: &State, agent: &'a AgentRow) -> Option<&'a Link> {
    let link = state.connection(agent).filter(|link| !link.pinned)?;
    let is_better = |name: &ServerName| {
        state.servers.get(name).is_some_and(ServerRow::accepts_agents)
            && link.unreachable.iter().all(|failure| failure.server != *name)
    };
    let mut preferred = agent.failover_list.iter().take_while(|name| **name != link.server);
    preferred.any(is_better).then_some(link)
}

/// The agents that the rebalance has yet to move.
pub fn unbalanced(state: &State) -> impl Iterator<Item = (&AgentRow, &Link)> {
    let members = state.rebalance.iter().flat_map(|rebalance| &rebalance.agents);
    let members = members.filter_map(|name| state.agents.get(name));
    members.filter_map(|agent| Some((&**agent, displaced(state, agent)?)))
}

/// The pace of the rebalance, if this agent is in it.
pub fn rebalance_pace(state: &State, agent: &AgentRow) -> Option<Pace> {
    state.rebalance.as_ref().filter(|row| row.agents.contains(&agent.name)).map(|row| row.pace)
}

pub fn describe_rebalance(state: &State, now: Time) -> Option<Rebalance> {
    let row = state.rebalance.as_ref()?;
    let waiting = unbalanced(state).map(|(agent, link)| (agent, link.ordered_at));
    let progress = progress(row.agents.len(), waiting, now);
    let agents = row.agents.iter().filter_map(|name| state.agents.get(name));
    let groups: BTreeSet<_> = agents.map(|agent| state.group_name(agent.group_id)).collect();
    (progress.moved < progress.total).then(|| Rebalance {
        by: row.started_by.clone(),
        since: row.since,
        groups: groups.into_iter().map(|group| group.cloned()).collect(),
        pace: row.pace,
        progress,
    })
}

pub(crate) fn unfinished_rebalance(state: &State) -> Option<&RebalanceRow> {
    state.rebalance.as_deref().filter(|_| unbalanced(state).next().is_some())
}

/// How far a server's drain has come. An agent that went silent during it has not moved: it holds
/// the drain up until it is seen elsewhere or, after the agent grace, called down.
pub(crate) fn drain_of(state: &State, server: &ServerRow, now: Time) -> Option<Drain> {
    let Duty::Draining { then, total, pace } = &server.duty else { return None };
    let (grace, own) = (state.agent_grace(), links_to(state, &server.name));
    let waiting = own.filter_map(|(agent, link)| match link.end {
        Some(end) if end.stopped || end.at < then.since || now.since(end.at) >= grace => None,
        Some(end) => Some((agent, link.ordered_at.or(Some(end.at)))),
        None => Some((agent, link.ordered_at)),
    });
    Some(Drain { maintenance: then.clone(), pace: *pace, progress: progress(*total, waiting, now) })
}

/// The agents whose latest link, open or ended, is to this server.
pub(crate) fn links_to<'a>(
    state: &'a State,
    server: &'a ServerName,
) -> impl Iterator<Item = (&'a AgentRow, &'a Link)> {
    let open = state.agents.select(&Selection::LinkedTo(server.clone()));
    let all = open.chain(state.agents.select(&Selection::Unlinked));
    all.filter_map(move |agent| {
        Some((agent, agent.link.as_ref().filter(|it| it.server == *server)?))
    })
}
