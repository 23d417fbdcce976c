//! One cohort of a census.

use std::sync::Arc;

use imbl::{OrdMap, OrdSet};
use roost_model::{AgentName, ServerName};

use super::cohort::{Cohort, Kind};
use super::draft::Draft;
use super::servers::{PerServer, ServerId, Servers};
use super::tier::Tier;

pub const NEAR: usize = 0;
pub const FAR: usize = 1;

#[derive(Debug, Clone)]
pub struct Roll {
    pub kind: Kind,
    pub tiers: [Tier; 2],
    /// The agents that have no list, and so are in no tier.
    pub newcomers: OrdSet<AgentName>,
    /// The agents whose lists break rule 1. The tiers count their mended ones.
    pub misfits: OrdMap<AgentName, Draft>,
}

impl Roll {
    pub fn new(Cohort { kind, near, far, .. }: Cohort, servers: &Servers) -> Self {
        let far = Tier::new(far, near.len(), servers);
        let tiers = [Tier::new(near, 0, servers), far];
        Self { kind, tiers, newcomers: OrdSet::new(), misfits: OrdMap::new() }
    }

    pub fn add(&mut self, agent: &AgentName, list: &[ServerName], servers: &Servers) {
        let Some(draft) = self.mend(list, servers) else {
            self.newcomers.insert(agent.clone());
            return;
        };
        self.count(agent, draft.list(), servers);
        if !draft.is_unchanged() {
            self.misfits.insert(agent.clone(), draft);
        }
    }

    pub fn remove(&mut self, agent: &AgentName, list: &[ServerName], servers: &Servers) {
        if let Some(draft) = self.mend(list, servers) {
            self.discount(agent, draft.list(), servers);
        }
        self.newcomers.remove(agent);
        self.misfits.remove(agent);
    }

    /// `None` for a newcomer.
    fn mend(&self, list: &[ServerName], servers: &Servers) -> Option<Draft> {
        let tiers = self.tiers.each_ref().map(Tier::members);
        (!list.is_empty()).then(|| Draft::mend(0, list, tiers, servers))
    }

    pub fn count(&mut self, agent: &AgentName, list: &[ServerId], servers: &Servers) {
        self.tiers.iter_mut().for_each(|tier| tier.insert(agent, list, servers));
    }

    pub fn discount(&mut self, agent: &AgentName, list: &[ServerId], servers: &Servers) {
        self.tiers.iter_mut().for_each(|tier| tier.remove(agent, list, servers));
    }

    pub fn primaries(&self, servers: &Servers) -> Arc<PerServer<usize>> {
        self.tiers[NEAR].taken(&[], servers)
    }

    /// Whether its debts have drifted a step further than they had `before`.
    pub fn is_more_strained(&self, before: &Self, servers: &Servers) -> bool {
        self.tiers
            .iter()
            .zip(&before.tiers)
            .any(|(is, was)| is.strain(servers) > was.strain(servers))
    }
}
