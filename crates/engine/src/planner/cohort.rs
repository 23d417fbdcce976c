//! Sorts agents into cohorts, each of which is planned on its own.

use std::collections::BTreeMap;

use roost_model::GroupName;
use roost_model::layout::AgentSlot;

use super::draft::Draft;
use super::servers::{ServerId, Servers};

/// The agents that prefer the same servers.
pub struct Cohort {
    pub kind: Kind,
    /// The tier that opens each list: the group's servers, or all of them for free agents.
    pub near: Vec<ServerId>,
    /// The tier that closes it.
    pub far: Vec<ServerId>,
    pub drafts: Vec<Draft>,
}

/// What a cohort's primaries must even out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// The agents of one group are even among themselves.
    Grouped,
    /// Agents with no group, or whose group has no server, level the total load.
    Free,
}

impl Cohort {
    /// Every cohort that has agents, each with its agents in the order of their names. The free
    /// one comes last, as it fills in around the rest.
    pub fn gather(agents: &[AgentSlot], servers: &Servers) -> Vec<Self> {
        let mut agents: Vec<_> = agents.iter().enumerate().collect();
        agents.sort_unstable_by_key(|(_, agent)| &agent.name);

        let (mut grouped, mut free) = (Self::of_groups(servers), Self::free(servers));
        for (index, agent) in agents {
            let own = agent.group.as_ref().and_then(|group| grouped.get_mut(group));
            let cohort = own.unwrap_or(&mut free);
            let tiers = [cohort.near.as_slice(), &cohort.far];
            cohort.drafts.push(Draft::mend(index, &agent.failover_list, tiers, servers));
        }
        grouped.into_values().chain([free]).filter(|cohort| !cohort.drafts.is_empty()).collect()
    }

    /// An empty cohort for each group that has a server.
    pub fn of_groups(servers: &Servers) -> BTreeMap<&GroupName, Self> {
        let groups = servers.ids().filter_map(|server| servers.group(server));
        groups.map(|group| (group, Self::grouped(group, servers))).collect()
    }

    fn grouped(group: &GroupName, servers: &Servers) -> Self {
        let (near, mut far): (Vec<_>, Vec<_>) =
            servers.ids().partition(|&server| servers.group(server) == Some(group));
        // Ties go to the earlier server. Each group starts just past its own, or many small groups
        // would all fall back on the same one.
        let before = far.partition_point(|server| Some(server) < near.first());
        far.rotate_left(before);
        Self { kind: Kind::Grouped, near, far, drafts: Vec::new() }
    }

    pub fn free(servers: &Servers) -> Self {
        let near = servers.ids().collect();
        Self { kind: Kind::Free, near, far: Vec::new(), drafts: Vec::new() }
    }
}
