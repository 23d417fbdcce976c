//! How far a drain or a rebalance has come.

use std::time::Duration;

use roost_model::{Pace, Progress, Rebalance, ServerName, Time};
use roost_store::{AgentRow, Link, ServerRow};

use crate::Cloud;
use crate::ledger::View;

/// An agent that was told to move this long ago, and has not, is a straggler.
const STRAGGLING: Duration = Duration::from_secs(3);

/// `waiting` is each agent that has yet to move, and when it was told to, if it has been.
pub(super) fn progress<'a>(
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

impl View {
    /// An agent's link, if its server is going to send it further up its list.
    pub(crate) fn displaced<'a>(&self, agent: &'a AgentRow) -> Option<&'a Link> {
        let link = self.connection(agent).filter(|link| !link.pinned)?;
        let is_better = |name: &ServerName| {
            self.servers.get(name).is_some_and(ServerRow::accepts_agents)
                && link.unreachable.iter().all(|failure| failure.server != *name)
        };
        let mut preferred = agent.failover_list.iter().take_while(|name| **name != link.server);
        preferred.any(is_better).then_some(link)
    }

    /// The agents that the rebalance has yet to move.
    pub(crate) fn unbalanced(&self) -> impl Iterator<Item = (&AgentRow, &Link)> {
        let members = self.rebalance.iter().flat_map(|rebalance| &rebalance.agents);
        let members = members.filter_map(|name| self.agents.get(name));
        members.filter_map(|agent| Some((&**agent, self.displaced(agent)?)))
    }

    /// The pace of the rebalance, if this agent is in it.
    pub(crate) fn rebalance_pace(&self, agent: &AgentRow) -> Option<Pace> {
        self.rebalance.as_ref().filter(|row| row.agents.contains(&agent.name)).map(|row| row.pace)
    }

    pub(crate) fn describe_rebalance(&self, now: Time) -> Option<Rebalance> {
        let row = self.rebalance.as_ref()?;
        let waiting = self.unbalanced().map(|(agent, link)| (agent, link.ordered_at));
        let progress = progress(row.agents.len(), waiting, now);
        (progress.moved < progress.total).then(|| Rebalance {
            by: row.started_by.clone(),
            since: row.since,
            pace: row.pace,
            progress,
        })
    }
}

impl Cloud {
    /// The rebalance that is under way.
    pub fn running_rebalance(&self) -> Option<Rebalance> {
        self.view().describe_rebalance(self.ledger.now())
    }
}
