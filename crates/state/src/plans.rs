//! Plans, which are made outside the lock and kept for the decisions that ask for them.

use std::collections::VecDeque;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::sync::Arc;

use parking_lot::Mutex;
use roost_engine::planner;
use roost_model::layout::{AgentSlot, Layout, ServerSlot};
use roost_model::{AgentName, ServerName};

use crate::state::State;

const KEPT: usize = 8;

/// The failover lists that are to change.
pub type Plan = Vec<(AgentName, Vec<ServerName>)>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum PlanScope {
    Fleet,
    /// Only the agents that have no list yet.
    Newcomers,
}

/// A plan that a decision needs, with the state to make it from.
#[derive(Debug)]
pub struct PlanRequest {
    /// A digest of all that the planner reads. A plan is found by it, and so fits no other state.
    key: u64,
    scope: PlanScope,
    state: Box<State>,
}

impl PlanRequest {
    pub(crate) fn new(state: &State, scope: PlanScope) -> Self {
        let groups = Vec::from_iter(state.groups.values().map(|it| (it.id, &it.name)));
        let servers =
            Vec::from_iter(state.servers.values().map(|it| (&it.name, it.group_id, it.weight)));
        let inputs = (scope, groups, servers, state.agents.layout_digest());
        let key = BuildHasherDefault::<DefaultHasher>::new().hash_one(inputs);
        Self { key, scope, state: Box::new(state.clone()) }
    }
}

/// The last few plans. Clones share them, so a change uses the plan that its preview made.
#[derive(Debug, Clone, Default)]
pub struct Plans(Arc<Mutex<VecDeque<KeptPlan>>>);

type KeptPlan = (u64, Arc<Plan>);

impl Plans {
    /// Runs the planner, which takes about a second for 100,000 agents.
    pub fn make(&self, PlanRequest { key, scope, state }: PlanRequest) {
        let layout = layout(&state);
        let lists: Vec<_> = match scope {
            PlanScope::Fleet => planner::plan(&layout).into_iter().enumerate().collect(),
            PlanScope::Newcomers => planner::enrol(&layout).into_iter().collect(),
        };
        let changed = lists.into_iter().filter_map(|(place, list)| {
            let agent = layout.agents.get(place).filter(|agent| agent.failover_list != list)?;
            Some((agent.name.clone(), list))
        });
        let plan = Arc::new(changed.collect());
        let mut kept = self.0.lock();
        kept.push_front((key, plan));
        kept.truncate(KEPT);
    }

    pub(crate) fn find(&self, request: &PlanRequest) -> Option<Arc<Plan>> {
        self.0.lock().iter().find(|(key, _)| *key == request.key).map(|(_, plan)| Arc::clone(plan))
    }
}

fn layout(state: &State) -> Layout {
    let group = |id| state.group_name(id).cloned();
    let servers = state.servers.values().map(|server| ServerSlot {
        name: server.name.clone(),
        group: group(server.group_id),
        weight: server.weight,
    });
    let agents = state.agents.values().map(|agent| AgentSlot {
        name: agent.name.clone(),
        group: group(agent.group_id),
        failover_list: agent.failover_list.clone(),
    });
    Layout { servers: servers.collect(), agents: agents.collect() }
}
