//! Pausing, resuming, metering and cancelling drains and rebalances.
//!
//! The rebalance that is under way is a row of the state, and each server paces its own agents' part of it.

use roost_model::words::count;
use roost_model::{EventKind, Outcome, PacePatch, Problem, Rebalance, ServerName};

use crate::change::AgentChange;
use crate::draft::{Draft, Subject};
use crate::progress::{describe_rebalance, unbalanced, unfinished_rebalance};
use crate::rows::{Duty, RebalanceRow, ServerRow};
use crate::servers::return_to_normal;

pub fn pace_drain(draft: &mut Draft, name: &ServerName, patch: PacePatch) -> Result<(), Problem> {
    let server = draft.state().server(name)?.clone();
    let Duty::Draining { then, total, pace: before } = server.duty.clone() else {
        return Err(not_draining(name));
    };
    let pace = before.patched(patch);
    if pace != before {
        draft.put_server(ServerRow { duty: Duty::Draining { then, total, pace }, ..server });
        draft.note(Subject::Server(name), "drain", Some(before), Some(pace));
        draft.event(EventKind::PaceChanged, format!("{name}'s drain is {pace}."));
    }
    Ok(())
}

/// Unlike a return to normal, this does not end the maintenance of a drain that has just finished.
pub fn cancel_drain(draft: &mut Draft, name: &ServerName) -> Result<(), Problem> {
    match draft.state().server(name)?.duty {
        Duty::Draining { .. } => return_to_normal(draft, name),
        Duty::Normal | Duty::Maintenance(_) => Err(not_draining(name)),
    }
}

pub fn pace_rebalance(draft: &mut Draft, patch: PacePatch) -> Result<Rebalance, Problem> {
    let row = unfinished_rebalance(draft.state()).ok_or_else(no_rebalance)?.clone();
    let (before, pace) = (row.pace, row.pace.patched(patch));
    if pace != before {
        draft.apply(RebalanceRow { pace, ..row });
        draft.note(Subject::Cloud, "rebalance", Some(before), Some(pace));
        draft.event(EventKind::PaceChanged, format!("The rebalance is {pace}."));
    }
    describe_rebalance(draft.state(), draft.now).ok_or_else(no_rebalance)
}

/// Each agent that has not been told to move gets its present server as its primary.
pub fn cancel_rebalance(draft: &mut Draft) -> Result<Outcome, Problem> {
    unfinished_rebalance(draft.state()).ok_or_else(no_rebalance)?;
    let untold = unbalanced(draft.state()).filter(|(_, link)| link.ordered_at.is_none());
    let staying: Vec<_> =
        untold.map(|(agent, link)| (agent.clone(), link.server.clone())).collect();
    let summary = format!(
        "Cancelled the rebalance, with {} left unmoved until the lists are next planned.",
        count(staying.len(), "agent")
    );
    for (agent, server) in staying {
        let primary = agent.failover_list.first();
        draft.note(Subject::Agent(&agent.name), "primary", primary, Some(&server));
        let mut failover_list = agent.failover_list.to_vec();
        failover_list.sort_by_key(|other| *other != server);
        draft.change_agent(&agent.name, AgentChange::FailoverList(failover_list));
    }
    draft.apply(RebalanceRow::default());
    let outcome = draft.outcome(EventKind::RebalanceCancelled, summary.clone());
    Ok(Outcome { summary, ..outcome })
}

fn not_draining(name: &ServerName) -> Problem {
    Problem::conflict(format!("{name} is not draining."))
}

fn no_rebalance() -> Problem {
    Problem::conflict("No rebalance is under way.")
}

/// Forgets a rebalance that is done, so that its pace holds for no later move of its agents.
pub fn close_rebalance(draft: &mut Draft) -> Result<(), Problem> {
    if draft.state().rebalance.is_some() && unfinished_rebalance(draft.state()).is_none() {
        draft.apply(RebalanceRow::default());
    }
    Ok(())
}
