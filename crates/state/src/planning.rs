//! Gives agents the lists of a plan, and keeps a slow plan from being overtaken for ever.

use std::sync::Arc;
use std::time::Duration;

use roost_model::{AgentName, Problem, Time};

use crate::change::AgentChange;
use crate::draft::{Draft, Subject};
use crate::plans::{Plan, PlanScope};
use crate::progress::{displaced, unfinished_rebalance};
use crate::rows::{Incarnation, PlanningRow, RebalanceRow};
use crate::state::State;

/// Plans every list again, and says how many changed. Those who must move join the rebalance.
/// For a limited operator only their own agents get new lists, and the rest wait for the next plan.
pub(crate) fn replan(draft: &mut Draft) -> Result<usize, Problem> {
    let mut plan = draft.plan(PlanScope::Fleet)?;
    if let Some(caller) = &draft.limited {
        let state = draft.state();
        let group_of = |name: &AgentName| state.group_name(state.agents.get(name)?.group_id);
        let own = plan.iter().filter(|(name, _)| caller.operates(group_of(name)));
        plan = Arc::new(own.cloned().collect());
    }
    let mut movers = adopt(draft, &plan);
    let state = draft.state();
    movers.retain(|name| {
        state.agents.get(name).is_some_and(|agent| displaced(state, agent).is_some())
    });
    add_to_rebalance(draft, movers);
    Ok(plan.len())
}

/// Gives each agent that has no list its first, and moves nobody else.
pub(crate) fn place_newcomers(draft: &mut Draft) -> Result<(), Problem> {
    let plan = draft.plan(PlanScope::Newcomers)?;
    adopt(draft, &plan);
    Ok(())
}

/// Returns the agents that have a new primary.
fn adopt(draft: &mut Draft, plan: &Plan) -> Vec<AgentName> {
    let mut reassigned = Vec::new();
    for (name, list) in plan {
        let before =
            draft.state().agents.get(name).and_then(|it| it.failover_list.first()).cloned();
        if before.as_ref() != list.first() {
            draft.note(Subject::Agent(name), "primary", before.as_ref(), list.first());
            reassigned.push(name.clone());
        }
        draft.change_agent(name, AgentChange::FailoverList(list.clone()));
    }
    reassigned
}

/// Puts agents into the rebalance, or into a new one.
fn add_to_rebalance(draft: &mut Draft, movers: Vec<AgentName>) {
    if movers.is_empty() {
        return;
    }
    // One change can plan more than once.
    let own =
        draft.state().rebalance.as_deref().filter(|row| row.rev == draft.state().cloud.revision);
    let running = own.or_else(|| unfinished_rebalance(draft.base()));
    let mut row = running.cloned().unwrap_or_else(|| RebalanceRow {
        started_by: draft.actor.clone(),
        since: draft.now,
        ..RebalanceRow::default()
    });
    row.agents.extend(movers);
    draft.apply(row);
}

/// Sets the rate of the rebalance, if this change began it or added to it.
pub(crate) fn meter_rebalance(draft: &mut Draft, per_minute: Option<u32>) {
    let revision = draft.state().cloud.revision;
    if let Some(row) = draft.state().rebalance.as_deref().filter(|row| row.rev == revision).cloned()
    {
        draft.apply(RebalanceRow { pace: row.pace.at(per_minute), ..row });
    }
}

/// Whether another process has asked that no plan but its own should land for now.
pub fn is_claimed_by_another(state: &State, own: Incarnation, now: Time) -> bool {
    state.planning.holder.is_some_and(|holder| holder != own) && now < state.planning.until
}

/// Asks for that, and says whether it was granted. It holds up only changes that plan.
pub fn claim_planning(draft: &mut Draft, own: Incarnation, length: Duration) -> bool {
    let is_free = !is_claimed_by_another(draft.state(), own, draft.now);
    if is_free {
        draft.apply(PlanningRow {
            holder: Some(own),
            until: draft.now + length,
            ..PlanningRow::default()
        });
    }
    is_free
}

pub fn release_planning(draft: &mut Draft, own: Incarnation) {
    if draft.state().planning.holder == Some(own) {
        draft.apply(PlanningRow::default());
    }
}
