//! Operators' changes to agents: their labels, and their pins to groups.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use roost_model::words::{few_or_count, list};
use roost_model::{
    Agent, AgentEdit, AgentName, AgentPatch, EventKind, LabelKey, LabelPatch, Labels, Outcome,
    Problem,
};

use crate::agents::chosen_agents;
use crate::change::AgentChange;
use crate::draft::{Draft, Subject, unchanged};
use crate::grouping::{follow_rules, pinned_to, put};
use crate::planning::replan;
use crate::reports::read_agent;
use crate::rows::AgentRow;
use crate::state::State;

pub fn patch_agent(
    draft: &mut Draft,
    name: &AgentName,
    patch: &AgentPatch,
) -> Result<Agent, Problem> {
    let AgentPatch { labels, group_pinned } = patch.clone();
    edit_agents(
        draft,
        &AgentEdit { agents: vec![name.clone()], query: None, labels, group_pinned },
    )?;
    read_agent(draft.state(), name, draft.now)
}

/// Changes the agents, moves them where the rules then say, and plans again, as one event.
pub fn edit_agents(draft: &mut Draft, edit: &AgentEdit) -> Result<Outcome, Problem> {
    let names = chosen_agents(draft, &edit.agents, edit.query.as_deref())?;
    if names.is_empty() {
        return Ok(unchanged("No agent was named or found, so nothing changed."));
    }
    let (mut labelled, mut repinned, mut moved) = (Vec::new(), Vec::new(), Vec::new());
    for name in &names {
        let agent = Arc::clone(draft.state().agent(name)?);
        if set_labels(draft, &agent, patched(&agent.operator_labels, &edit.labels)?)? {
            labelled.push(name);
        }
        if let Some(pin) = edit.group_pinned.filter(|pin| *pin != agent.membership.is_pinned()) {
            let agent = Arc::clone(draft.state().agent(name)?);
            let place = if pin {
                pinned_to(&agent, agent.group_id)
            } else {
                draft.state().unpinned_place(&agent)
            };
            moved.extend(put(draft, &agent, place).then(|| name.clone()));
            repinned.push(name);
        }
    }
    moved.extend(follow_rules(draft, labelled.iter().copied()));
    if !moved.is_empty() {
        replan(draft)?;
    }

    let mut sentences = Vec::new();
    if !labelled.is_empty() {
        sentences.push(format!(
            "Changed the labels of {}: {}.",
            few_or_count(&labelled, "agent"),
            describe(&edit.labels)
        ));
        let unset = edit.labels.iter().filter(|(_, value)| value.is_none());
        sentences.extend(unset.filter_map(|(key, _)| uncovered(draft.state(), &labelled, key)));
    }
    if !repinned.is_empty() {
        let deed = if edit.group_pinned == Some(true) { "Pinned" } else { "Unpinned" };
        sentences.push(format!("{deed} {}.", few_or_count(&repinned, "agent")));
    }
    if !moved.is_empty() {
        sentences.push(format!("{} changed group.", few_or_count(&moved, "agent")));
    }
    Ok(match sentences.is_empty() {
        true => unchanged(
            "They are already so, and nothing changed. Only an operator's label can be removed.",
        ),
        false => draft.outcome(EventKind::AgentsEdited, sentences.join(" ")),
    })
}

/// "env=prod and rack unset".
fn describe(patch: &LabelPatch) -> String {
    list(patch.iter().map(|(key, value)| match value {
        Some(value) => format!("{key}={value}"),
        None => format!("{key} unset"),
    }))
}

/// Says which agents still have a label after the operator's was taken away.
fn uncovered(state: &State, agents: &[&AgentName], key: &LabelKey) -> Option<String> {
    let (names, values): (Vec<&AgentName>, BTreeSet<&str>) = agents
        .iter()
        .filter_map(|name| {
            Some((*name, state.agents.get(*name)?.labels.values_of(key.as_str()).next()?))
        })
        .unzip();
    let value = values.first()?;
    let label = if values.len() == 1 { format!("{key}={value}") } else { key.to_string() };
    Some(format!(
        "The host's or the token's {label} now counts for {}.",
        few_or_count(&names, "agent")
    ))
}

/// The value that counts for an agent with these operators' labels, and its source if that is not an operator.
fn value_in_effect(agent: &AgentRow, operators: &Labels, key: &LabelKey) -> Option<String> {
    let sources = [
        (operators, ""),
        (&*agent.token_labels, " (the token's)"),
        (&*agent.host_labels, " (the host's)"),
    ];
    sources.into_iter().find_map(|(labels, source)| {
        labels.values_of(key.as_str()).next().map(|value| format!("{value}{source}"))
    })
}

/// Searches ignore the case of a key, so a key replaces any that differs from it only in that.
pub(crate) fn patched(labels: &Labels, patch: &LabelPatch) -> Result<Labels, Problem> {
    let mut all = BTreeMap::clone(labels);
    all.retain(|own, _| !patch.keys().any(|key| key.is_like(own)));
    all.extend(patch.iter().filter_map(|(key, value)| Some((key.clone(), value.clone()?))));
    Labels::try_from(all)
        .map_err(|fault| Problem::of_field("labels", format!("are not valid: {fault}")))
}

/// Replaces the operators' labels of an agent, and says whether they differ. It does not move yet.
pub(crate) fn set_labels(
    draft: &mut Draft,
    agent: &AgentRow,
    labels: Labels,
) -> Result<bool, Problem> {
    let before = &*agent.operator_labels;
    if labels == *before {
        return Ok(false);
    }
    let keys_with = |operators: &Labels| {
        let keys = [operators, &*agent.token_labels, &*agent.host_labels]
            .into_iter()
            .flat_map(|it| it.keys());
        BTreeSet::from_iter(keys.map(|key| key.as_str().to_ascii_lowercase())).len()
    };
    if keys_with(&labels) > Labels::MOST.max(keys_with(before)) {
        let (name, most) = (&agent.name, Labels::MOST);
        return Err(Problem::of_field(
            "labels",
            format!("would give {name} more than {most} in all"),
        ));
    }
    for key in BTreeSet::from_iter(before.keys().chain(labels.keys())) {
        if before.get(key) != labels.get(key) {
            draft.note(
                Subject::Agent(&agent.name),
                &format!("label {key}"),
                value_in_effect(agent, before, key),
                value_in_effect(agent, &labels, key),
            );
        }
    }
    draft.change_agent(&agent.name, AgentChange::OperatorLabels(Arc::new(labels)));
    Ok(true)
}
