//! Plans of the whole fleet, which are made outside the lock and kept for the decisions that ask for them.

use std::collections::VecDeque;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use parking_lot::Mutex;
use roost_engine::planner;
use roost_model::layout::{AgentSlot, Layout};

use crate::state::{State, server_slots};

const KEPT: usize = 8;

/// The failover lists that are to change.
pub type Plan = planner::Lists;

/// A plan that a decision needs, with the state to make it from.
#[derive(Debug)]
pub struct PlanRequest {
    /// A digest of all that the planner reads. A plan is found by it, and so fits no other state.
    key: u64,
    state: Box<State>,
}

impl PlanRequest {
    pub(crate) fn new(state: &State) -> Self {
        let groups = Vec::from_iter(state.groups.values().map(|it| (it.id, &it.name)));
        let servers =
            Vec::from_iter(state.servers.values().map(|it| (&it.name, it.group_id, it.weight)));
        let inputs = (groups, servers, state.agents.layout_digest());
        let key = BuildHasherDefault::<DefaultHasher>::new().hash_one(inputs);
        Self { key, state: Box::new(state.clone()) }
    }
}

/// The last few plans. Clones share them, so a change uses the plan that its preview made.
#[derive(Debug, Clone, Default)]
pub struct Plans(Arc<Mutex<VecDeque<KeptPlan>>>);

type KeptPlan = (u64, Arc<Plan>);

impl Plans {
    /// Runs the planner, which takes about a second for 100,000 agents.
    pub fn make(&self, PlanRequest { key, state }: PlanRequest) {
        let layout = layout(&state);
        let planned = layout.agents.iter().zip(planner::plan(&layout));
        let changed = planned
            .filter(|(agent, list)| agent.failover_list != *list)
            .map(|(agent, list)| (agent.name.clone(), list));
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
    let agents = state.agents.values().map(|agent| AgentSlot {
        name: agent.name.clone(),
        group: state.group_name(agent.group_id).cloned(),
        failover_list: agent.failover_list.to_vec(),
    });
    Layout { servers: server_slots(state), agents: agents.collect() }
}
