//! Who has proved that they can reach what, and why an agent is where it is.

use std::collections::BTreeMap;

use roost_engine::whereabouts;
use roost_model::{AgentName, GroupName, Page, Paging, Problem, Reachability, Whereabouts};
use roost_store::{AgentRow, Link, ServerRow};

use crate::Cloud;

impl Cloud {
    /// A cell for each server and each group with connected agents, group by group.
    pub fn reachability(&self, paging: Paging) -> Page<Reachability> {
        let view = self.view();
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for agent in view.agents.values() {
            if let Some(link) = view.connection(agent) {
                let group = view.group_name(agent.group_id);
                groups.entry((group.is_none(), group)).or_default().push((&**agent, link));
            }
        }
        let pairs = groups.iter().flat_map(|((_, group), agents)| {
            view.servers.values().map(move |server| (*group, server, agents))
        });
        let page = paging.cut(pairs.collect::<Vec<_>>());
        page.map(|(group, server, agents)| cell(group, server, agents))
    }

    pub fn whereabouts(&self, name: &AgentName) -> Result<Whereabouts, Problem> {
        let view = self.view();
        let pace = view.rebalance_pace(view.agent(name)?);
        Ok(whereabouts::explain(self.agent(name)?, &self.describe_servers(&view), pace))
    }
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
