//! Takes a change of membership back, without undoing anything that has happened since.

use std::collections::BTreeMap;
use std::sync::Arc;

use roost_model::{Assignment, GroupMove, GroupName, Members, Outcome, Problem, Reversal};
use uuid::Uuid;

use crate::draft::{Draft, unchanged};
use crate::grouping::put;
use crate::groups::{describe, regroup};
use crate::state::State;

/// What becomes of one member of the change.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    Returns(Option<GroupName>),
    /// It is skipped, for this reason.
    Skipped(&'static str),
}

/// Moves back each member that is still where the change put it, and says which it skipped and why. An agent
/// that the change pinned is unpinned, and so goes where the rules have it now.
pub fn reverse(draft: &mut Draft, Reversal { at, moves }: &Reversal) -> Result<Outcome, Problem> {
    let (state, mut fates) = (draft.state(), BTreeMap::<Fate, Members>::new());
    let mut to_unpin = Vec::new();
    for step in moves {
        for name in &step.members.servers {
            let group = state.servers.get(name).map(|server| server.group_id);
            fates.entry(fate(state, step, group)).or_default().servers.push(name.clone());
        }
        for name in &step.members.agents {
            let agent = state.agents.get(name).filter(|agent| agent.enrolled_at <= *at);
            let group = agent.map(|agent| agent.group_id);
            let mut fate = fate(state, step, group);
            if let (Fate::Returns(group), Some(agent)) =
                (&mut fate, agent.filter(|_| step.pinned_them))
            {
                *group = state.group_name(state.unpinned_place(agent).0).cloned();
                to_unpin.push(name);
            }
            fates.entry(fate).or_default().agents.push(name.clone());
        }
    }
    let (mut assignments, mut skipped) = (Vec::new(), String::new());
    for (fate, members) in fates {
        match fate {
            Fate::Returns(group) => assignments.push(Assignment { group, members }),
            Fate::Skipped(why) => {
                skipped.extend(describe(&members).map(|who| format!(" Skipped {who}: {why}.")));
            }
        }
    }
    let outcome = match assignments.is_empty() {
        true => unchanged("Nothing was moved back."),
        false => regroup(draft, &assignments)?,
    };
    for name in to_unpin {
        let agent = Arc::clone(draft.state().agent(name)?);
        let place = draft.state().unpinned_place(&agent);
        put(draft, &agent, place);
    }
    Ok(Outcome { summary: outcome.summary + &skipped, ..outcome })
}

/// `group` is that of the member now, if it still exists.
fn fate(state: &State, step: &GroupMove, group: Option<Option<Uuid>>) -> Fate {
    let origin = state.group_name(step.from).cloned();
    match group {
        None => Fate::Skipped("removed since"),
        Some(group) if group == step.from => Fate::Skipped("back already"),
        Some(group) if group != step.to => Fate::Skipped("moved again since"),
        Some(_) if origin.is_none() && step.from.is_some() => {
            Fate::Skipped("the former group has been deleted")
        }
        Some(_) => Fate::Returns(origin),
    }
}
