//! Keeps the planner's census in step with the servers and the agents.
//!
//! The census is taken anew, in one pass over the fleet, when a server joins, leaves, or changes its group or
//! weight, and when a group with members is renamed.

use std::sync::Arc;

use roost_engine::planner::Census;
use roost_model::AgentName;
use roost_model::layout::ServerSlot;

use super::State;
use crate::rows::{AgentRow, GroupRow};

/// The servers as the planner takes them, in order of name.
pub fn server_slots(state: &State) -> Vec<ServerSlot> {
    let slots = state.servers.values().map(|server| ServerSlot {
        name: server.name.clone(),
        group: state.group_name(server.group_id).cloned(),
        weight: server.weight,
    });
    slots.collect()
}

/// The state's census. If it has none, this takes one, which is a pass over the fleet.
pub fn census_of(state: &State) -> Arc<Census> {
    state.census.clone().unwrap_or_else(|| {
        let mut census = Census::new(&server_slots(state));
        for agent in state.agents.values() {
            census.add(&agent.name, state.group_name(agent.group_id), &agent.failover_list);
        }
        Arc::new(census)
    })
}

/// Notes the row that an agent is about to have, or that it is about to go.
pub(super) fn note_agent(state: &mut State, name: &AgentName, after: Option<&AgentRow>) {
    let State { census: Some(census), agents, groups, .. } = state else { return };
    let [before, after] = [agents.get(name).map(|row| &**row), after].map(|row| {
        let group = row?.group_id.and_then(|id| groups.get(&id)).map(|group| &group.name);
        Some((group, &row?.failover_list))
    });
    if before != after {
        let census = Arc::make_mut(census);
        if let Some((group, list)) = before {
            census.remove(name, group, list);
        }
        if let Some((group, list)) = after {
            census.add(name, group, list);
        }
    }
}

/// Notes the row that a group is about to have. The census knows an agent's group by its name.
pub(super) fn note_group(state: &mut State, row: &GroupRow) {
    let is_renamed = state.group_name(Some(row.id)) != (!row.deleted).then_some(&row.name);
    let has_server = state.servers.values().any(|server| server.group_id == Some(row.id));
    if is_renamed && (has_server || state.agents.count_in_group(row.id) > 0) {
        state.census = None;
    }
}

/// Drops a census that is of other servers than the state now has.
pub(super) fn note_servers(state: &mut State) {
    if state.census.as_ref().is_some_and(|census| census.servers() != server_slots(state)) {
        state.census = None;
    }
}
