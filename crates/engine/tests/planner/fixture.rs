//! Builds layouts and changes them as an operator would.

use roost_engine::planner::{Census, Lists, plan};
use roost_model::layout::{AgentSlot, Layout, ServerSlot};
use roost_model::{GroupName, ServerName};

/// A layout that hands out fresh names.
#[derive(Debug, Clone, Default)]
pub struct Cloud {
    pub layout: Layout,
    serial: usize,
}

pub fn group(name: Option<&str>) -> Option<GroupName> {
    name.map(|name| name.parse().unwrap())
}

/// A list for each agent that has none, with its index in `layout.agents`, in that order.
pub fn enrol(layout: &Layout) -> Vec<(usize, Vec<ServerName>)> {
    let index = |name| layout.agents.iter().position(|agent| agent.name == name).unwrap();
    let lists = Census::of(layout).enrol().into_iter();
    let mut lists = Vec::from_iter(lists.map(|(name, list)| (index(name), list)));
    lists.sort();
    lists
}

impl Cloud {
    /// Equal servers and unplanned agents, with no groups.
    pub fn flat(servers: usize, agents: usize) -> Self {
        Self::default().with(None, servers, agents)
    }

    pub fn with(mut self, group: Option<&str>, servers: usize, agents: usize) -> Self {
        (0..servers).for_each(|_| self.add_server(group, 1));
        (0..agents).for_each(|_| self.add_agent(group));
        self
    }

    pub fn planned(mut self) -> Self {
        self.replan();
        self
    }

    pub fn add_server(&mut self, of: Option<&str>, weight: u16) {
        let name = self.name("server").parse().unwrap();
        let weight = f64::from(weight).try_into().unwrap();
        self.layout.servers.push(ServerSlot { name, group: group(of), weight });
    }

    pub fn add_agent(&mut self, of: Option<&str>) {
        let name = self.name("agent").parse().unwrap();
        self.layout.agents.push(AgentSlot { name, group: group(of), failover_list: Vec::new() });
    }

    /// Plans, and returns the layout as it was before.
    pub fn replan(&mut self) -> Layout {
        let before = self.layout.clone();
        let lists = plan(&before);
        assert_eq!(lists.len(), before.agents.len());
        for (agent, list) in self.layout.agents.iter_mut().zip(lists) {
            agent.failover_list = list;
        }
        before
    }

    /// Adds one batch of agents, each in the given group, and enrols them.
    pub fn enrol(&mut self, groups: &[Option<&str>]) {
        groups.iter().for_each(|&group| self.add_agent(group));
        for (agent, list) in enrol(&self.layout) {
            self.layout.agents[agent].failover_list = list;
        }
    }

    /// Gives agents new lists, and tells the census.
    pub fn adopt(&mut self, census: &mut Census, lists: Lists) {
        for (name, list) in lists {
            let agent = self.layout.agents.iter_mut().find(|agent| agent.name == name).unwrap();
            census.remove(&name, agent.group.as_ref(), &agent.failover_list);
            census.add(&name, agent.group.as_ref(), &list);
            agent.failover_list = list;
        }
    }

    /// How many agents have another server at `position` than they had `before`.
    pub fn changed_at(&self, position: usize, before: &Layout) -> usize {
        let pairs = before.agents.iter().zip(&self.layout.agents);
        pairs
            .filter(|(a, b)| a.failover_list.get(position) != b.failover_list.get(position))
            .count()
    }

    /// How many agents have another list than they had `before`.
    pub fn changed(&self, before: &Layout) -> usize {
        before.agents.iter().zip(&self.layout.agents).filter(|(a, b)| a != b).count()
    }

    /// For each server, how many of the group's agents have it at `position`.
    pub fn column(&self, of: Option<&str>, position: usize) -> Vec<usize> {
        let of = group(of);
        let members = || self.layout.agents.iter().filter(|agent| agent.group == of);
        let count = |server: &ServerSlot| {
            members().filter(|agent| agent.failover_list[position] == server.name).count()
        };
        self.layout.servers.iter().map(count).collect()
    }

    fn name(&mut self, kind: &str) -> String {
        self.serial += 1;
        format!("{kind}-{}", self.serial)
    }
}
