//! Gives agents the lists of a plan, and keeps a slow plan from being overtaken for ever.

use std::time::Duration;

use roost_model::{AgentName, Problem, ServerName, Time};

use crate::change::AgentChange;
use crate::draft::{Draft, Subject};
use crate::plans::Plan;
use crate::progress::{displaced, unfinished_rebalance};
use crate::rows::{Incarnation, PlanningRow, RebalanceRow};
use crate::state::{State, census_of};

/// Lists are repaired within the decision while no more than one in so many changes. A whole plan costs less
/// for each list, and holds no lock.
const FEW: usize = 250;
/// A smaller fleet is always planned whole, which is quick there and evens out the debts too.
const LARGE: usize = 1_000;

/// Brings the lists back to the rules after a change, and says how many changed.
///
/// Which of the two ways it takes follows from the state alone, so a preview takes the same as its change.
pub(crate) fn replan(draft: &mut Draft) -> Result<usize, Problem> {
    let (base, state) = (draft.base(), draft.state());
    let agents = state.agents.len();
    let censuses = base.census.as_ref().zip(state.census.as_ref()).filter(|_| agents >= LARGE);
    match censuses.and_then(|(before, now)| now.repair(before, agents / FEW)) {
        Some(plan) => Ok(carry_out(draft, &plan)),
        None => replan_fleet(draft),
    }
}

/// Plans every list again, and says how many changed.
pub(crate) fn replan_fleet(draft: &mut Draft) -> Result<usize, Problem> {
    let plan = draft.plan()?;
    Ok(carry_out(draft, &plan))
}

/// Those who must move join the rebalance. For a limited operator only their own agents get new lists, and
/// the rest wait for the next plan.
fn carry_out(draft: &mut Draft, plan: &Plan) -> usize {
    let state = draft.state();
    let group_of = |name: &AgentName| state.group_name(state.agents.get(name)?.group_id);
    let is_own = |name| draft.limited.as_ref().is_none_or(|caller| caller.operates(group_of(name)));
    let own = Vec::from_iter(plan.iter().filter(|(name, _)| is_own(name)));
    let (lists, mut movers) = adopt(draft, own);
    let state = draft.state();
    movers.retain(|name| {
        state.agents.get(name).is_some_and(|agent| displaced(state, agent).is_some())
    });
    add_to_rebalance(draft, movers);
    lists
}

/// Gives each agent that has no list its first, and moves nobody else.
pub(crate) fn place_newcomers(draft: &mut Draft) {
    let plan = census_of(draft.state()).enrol();
    adopt(draft, &plan);
}

/// Returns how many lists changed, and the agents that have a new primary.
fn adopt<'a>(
    draft: &mut Draft,
    plan: impl IntoIterator<Item = &'a (AgentName, Vec<ServerName>)>,
) -> (usize, Vec<AgentName>) {
    draft.is_planned = true;
    let (mut lists, mut reassigned) = (0, Vec::new());
    for (name, list) in plan {
        let agent = draft.state().agents.get(name).filter(|it| *it.failover_list != **list);
        let Some(before) = agent.map(|it| it.failover_list.first().cloned()) else { continue };
        if before.as_ref() != list.first() {
            draft.note(Subject::Agent(name), "primary", before.as_ref(), list.first());
            reassigned.push(name.clone());
        }
        draft.change_agent(name, AgentChange::FailoverList(list.clone()));
        lists += 1;
    }
    (lists, reassigned)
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
