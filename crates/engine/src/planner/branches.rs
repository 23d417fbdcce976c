//! Keeps lists in order, so that any branch can be counted without a pass over its agents.

use std::sync::Arc;

use imbl::{OrdMap, OrdSet};
use roost_model::AgentName;

use super::servers::{PerServer, ServerId, Servers};

/// A branch of this many agents has its counts kept. A smaller one is counted when asked.
const CROWD: usize = 8;

type List = Arc<[ServerId]>;

/// Agents by their lists. A branch is known by its *head*, the choices on which its agents agree.
#[derive(Debug, Clone)]
pub struct Branches {
    /// Only heads that are shorter than this are counted.
    depth: usize,
    /// Every entry has a name. The key without one is where a search for a head starts.
    agents: OrdSet<(List, Option<AgentName>)>,
    crowds: OrdMap<List, Arc<PerServer<usize>>>,
}

impl Branches {
    pub fn new(depth: usize) -> Self {
        Self { depth, agents: OrdSet::new(), crowds: OrdMap::new() }
    }

    pub fn depth(&self) -> usize {
        self.depth
    }

    pub fn agents(&self) -> usize {
        self.agents.len()
    }

    /// The agents of a branch, by list and then by name.
    pub fn of(&self, head: &[ServerId]) -> impl Iterator<Item = (&AgentName, &List)> {
        let onward = self.agents.range((List::from(head), None)..);
        let within = onward.take_while(move |(list, _)| list.starts_with(head));
        within.filter_map(|(list, agent)| Some((agent.as_ref()?, list)))
    }

    /// How many agents of a branch have each server as their next choice.
    pub fn taken(&self, head: &[ServerId], servers: &Servers) -> Arc<PerServer<usize>> {
        let count = || servers.tally(self.of(head).map(|(_, list)| list[head.len()])).into();
        self.crowds.get(head).map_or_else(count, Arc::clone)
    }

    pub fn insert(&mut self, agent: &AgentName, list: &[ServerId], servers: &Servers) {
        let shared = self.of(list).next().map_or_else(|| list.into(), |(_, same)| Arc::clone(same));
        self.agents.insert((shared, Some(agent.clone())));
        for (position, &server) in list[..self.depth].iter().enumerate() {
            let head = &list[..position];
            if let Some(taken) = self.crowds.get_mut(head) {
                Arc::make_mut(taken)[server] += 1;
            } else if self.of(head).count() >= CROWD {
                self.crowds.insert(head.into(), self.taken(head, servers));
            } else {
                break;
            }
        }
    }

    pub fn remove(&mut self, agent: &AgentName, list: &[ServerId]) {
        self.agents.remove(&(list.into(), Some(agent.clone())));
        for (position, &server) in list[..self.depth].iter().enumerate() {
            let head = &list[..position];
            let Some(taken) = self.crowds.get_mut(head) else { break };
            Arc::make_mut(taken)[server] -= 1;
            if taken.sum() < CROWD {
                self.crowds.remove(head);
            }
        }
    }
}
