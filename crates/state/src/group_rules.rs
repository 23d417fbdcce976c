//! Changes a group's rule, and keeps agents where the rules say as their labels change.

use imbl::ordmap::DiffItem;
use roost_model::search::Search;
use roost_model::words::few_or_count;
use roost_model::{AgentName, EventKind, Group, GroupName, GroupPatch, Problem};

use crate::draft::{Draft, Subject};
use crate::grouping::{follow_rules, is_misplaced};
use crate::groups::rename_group;
use crate::planning::replan;
use crate::reports::describe_group;
use crate::rows::GroupRow;
use crate::state::State;

pub fn patch_group(
    draft: &mut Draft,
    old: &GroupName,
    patch: &GroupPatch,
) -> Result<Group, Problem> {
    let name = patch.name.as_ref().unwrap_or(old);
    rename_group(draft, old, name)?;
    let edit = set_rule(draft, name, patch.query.as_deref(), patch.priority)?;
    // A new name can matter too, since names decide between rules of equal priority.
    let mut moved = Vec::new();
    if edit.is_some() || !draft.state().group_rules().is_empty() {
        let fleet = draft.state().agents.clone();
        moved = follow_rules(draft, fleet.keys());
    }
    match edit {
        Some(mut summary) => {
            if !moved.is_empty() {
                replan(draft)?;
                summary += &format!(" {} changed group.", few_or_count(&moved, "agent"));
            }
            draft.event(EventKind::GroupRuleChanged, summary);
        }
        None => record_moves(draft, &moved, format!("The group {old} was renamed."))?,
    }
    describe_group(draft.state(), name)
}

/// Changes what is given of a rule, and says in a sentence what it did, if anything. No agent moves yet.
pub(crate) fn set_rule(
    draft: &mut Draft,
    name: &GroupName,
    query: Option<&str>,
    priority: Option<i32>,
) -> Result<Option<String>, Problem> {
    let before = draft.state().group(name)?.clone();
    let query = match query.map(str::trim) {
        None => before.query.clone(),
        Some("") => None,
        Some(text) => {
            let search = Search::of_names_and_labels(text).map_err(|it| it.in_field("query"))?;
            Some(search.to_string())
        }
    };
    if query.is_none() && priority.is_some_and(|it| it != 0) {
        return Err(Problem::of_field("priority", "is only for a group that has a query"));
    }
    let priority = if query.is_some() { priority.unwrap_or(before.priority) } else { 0 };
    if (&query, priority) == (&before.query, before.priority) {
        return Ok(None);
    }
    if query != before.query {
        draft.note(Subject::Group(name), "query", before.query.as_ref(), query.as_ref());
    }
    if priority != before.priority {
        draft.note(Subject::Group(name), "priority", Some(before.priority), Some(priority));
    }
    let summary = match (&query, priority) {
        (None, _) => format!("Removed the rule of {name}."),
        (Some(query), 0) => format!("Set the rule of {name} to “{query}”."),
        (Some(query), _) => {
            format!("Set the rule of {name} to “{query}”, with priority {priority}.")
        }
    };
    draft.apply(GroupRow { query, priority, ..before });
    Ok(Some(summary))
}

/// The agents that are not where the rules say. Given a state in which none was, it looks only at what has
/// changed since.
pub fn misplaced_agents(state: &State, settled: Option<&State>) -> Vec<AgentName> {
    let candidates: Vec<_> = match settled.filter(|settled| settled.groups == state.groups) {
        None => state.agents.values().collect(),
        Some(settled) if settled.agents.label_digest() == state.agents.label_digest() => Vec::new(),
        Some(settled) => {
            let changed = settled.agents.diff(&state.agents).filter_map(|change| match change {
                DiffItem::Add(_, agent) | DiffItem::Update { new: (_, agent), .. } => Some(agent),
                DiffItem::Remove(..) => None,
            });
            changed.collect()
        }
    };
    candidates.into_iter().filter(|it| is_misplaced(state, it)).map(|it| it.name.clone()).collect()
}

/// Moves agents whose hosts have given them other labels. The commit that records those cannot wait for a plan.
pub fn follow_labels(draft: &mut Draft, agents: &[AgentName]) -> Result<(), Problem> {
    let moved = follow_rules(draft, agents);
    record_moves(draft, &moved, "The labels on their hosts have changed.".to_owned())
}

fn record_moves(draft: &mut Draft, moved: &[AgentName], reason: String) -> Result<(), Problem> {
    if !moved.is_empty() {
        replan(draft)?;
        let summary = format!("{} changed group by rule.", few_or_count(moved, "agent"));
        draft.event(EventKind::MembersMoved, summary).reason = Some(reason);
    }
    Ok(())
}
