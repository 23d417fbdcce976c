//! The counts of a fleet's lists, from which a few agents are planned without reading the rest.
//!
//! It counts every branch and every account, and notes which branches are out of quota. A newcomer's primary is the
//! server that would soonest fall short of its quota. Each later choice is the server that is owed most, among
//! those for which its branch has room.
//!
//! In a repair, an agent that has changed group is placed as a newcomer is, but keeps its primary if it may. In
//! each branch that is then out of quota, the agent that is missed least chooses again. The whole fleet is planned
//! instead if more than one list in 250 would change, or if the change takes the accounts past their tolerance.

use std::collections::BTreeMap;
use std::sync::Arc;

use roost_model::layout::{Layout, ServerSlot};
use roost_model::{AgentName, GroupName, ServerName};

use super::cohort::Cohort;
use super::revision::Revision;
use super::roll::Roll;
use super::servers::Servers;

/// New failover lists, in the order of their agents' names.
pub type Lists = Vec<(AgentName, Vec<ServerName>)>;

/// It holds for one set of servers, groups and weights, and is told of each agent that comes or goes.
/// What it answers depends on the agents that it has, and not on how they came. A clone is cheap.
#[derive(Debug, Clone)]
pub struct Census {
    servers: Arc<Servers>,
    /// The free cohort comes last, as it fills in around the rest.
    rolls: Vec<Arc<Roll>>,
    /// Where each group that has a server is among them.
    places: Arc<BTreeMap<GroupName, usize>>,
}

impl Census {
    /// With no agents yet.
    pub fn new(servers: &[ServerSlot]) -> Self {
        let servers = Servers::new(servers);
        let grouped = Cohort::of_groups(&servers);
        let places = grouped.keys().map(|&group| group.clone()).zip(0..).collect();
        let cohorts = grouped.into_values().chain([Cohort::free(&servers)]);
        let rolls = cohorts.map(|cohort| Roll::new(cohort, &servers).into()).collect();
        Self { servers: servers.into(), rolls, places: Arc::new(places) }
    }

    pub fn of(layout: &Layout) -> Self {
        let mut census = Self::new(&layout.servers);
        for agent in &layout.agents {
            census.add(&agent.name, agent.group.as_ref(), &agent.failover_list);
        }
        census
    }

    /// The servers that it holds for, in order of name.
    pub fn servers(&self) -> &[ServerSlot] {
        self.servers.slots()
    }

    pub fn add(&mut self, agent: &AgentName, group: Option<&GroupName>, list: &[ServerName]) {
        let place = self.place_of(group);
        Arc::make_mut(&mut self.rolls[place]).add(agent, list, &self.servers);
    }

    /// The group and the list must be those that the agent was added with.
    pub fn remove(&mut self, agent: &AgentName, group: Option<&GroupName>, list: &[ServerName]) {
        let place = self.place_of(group);
        Arc::make_mut(&mut self.rolls[place]).remove(agent, list, &self.servers);
    }

    fn place_of(&self, group: Option<&GroupName>) -> usize {
        group.and_then(|group| self.places.get(group).copied()).unwrap_or(self.places.len())
    }

    /// A list for each agent that has none. Nobody else moves.
    pub fn enrol(&self) -> Lists {
        let lists = self.revise(|_, revision| {
            revision.place_newcomers();
            Some(())
        });
        lists.unwrap_or_default()
    }

    /// The lists that must change for rule 1 and every quota to hold.
    ///
    /// `None` if this is work for [`super::plan`]: more than the `most` lists would change, or the debts have
    /// drifted too far since the census `before`, which is of the same servers.
    pub fn repair(&self, before: &Self, mut most: usize) -> Option<Lists> {
        self.revise(|place, revision| {
            revision.repair(most)?;
            most -= revision.changed.len();
            let before = before.rolls.get(place)?;
            (!revision.roll.is_more_strained(before, &self.servers)).then_some(())
        })
    }

    /// Edits a copy of each cohort in turn.
    fn revise(&self, mut edit: impl FnMut(usize, &mut Revision) -> Option<()>) -> Option<Lists> {
        let servers = &*self.servers;
        let mut loads = Vec::from_iter(self.rolls.iter().map(|roll| roll.primaries(servers)));
        let mut lists = Lists::new();
        for (place, roll) in self.rolls.iter().enumerate() {
            let mut others = servers.table();
            for server in servers.ids() {
                let total: usize = loads.iter().map(|load| load[server]).sum();
                others[server] = total - loads[place][server];
            }
            let mut revision = Revision::new(Roll::clone(roll), others, servers);
            edit(place, &mut revision)?;
            loads[place] = revision.roll.primaries(servers);
            let changed = revision.changed.into_iter();
            lists.extend(changed.map(|(agent, list)| (agent, servers.names(&list))));
        }
        lists.sort_unstable();
        Some(lists)
    }
}
