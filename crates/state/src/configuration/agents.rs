//! What the configuration says of agents: the operators' labels, the groups' rules, and who is pinned.

use std::collections::BTreeMap;

use roost_model::search::Search;
use roost_model::words::{few_or_count, list};
use roost_model::{
    AgentConfiguration, AgentName, Configuration, EventKind, GroupConfiguration, Labels,
    LabelsBySearch, Problem,
};
use uuid::Uuid;

use crate::agent_edits::{patched, set_labels};
use crate::draft::{Draft, Subject};
use crate::grouping::{pinned_to, put};
use crate::rows::{AgentRow, GroupRow, LabelSearchesRow, Membership};
use crate::state::{Belonging, State};

/// A file that named an ephemeral agent would soon be refused, so an export has none.
fn lasting(state: &State) -> impl Iterator<Item = &AgentRow> {
    state.agents.values().map(|agent| &**agent).filter(|agent| agent.ephemeral_ms.is_none())
}

/// An agent's entry has only the labels that the exported searches do not give it.
pub fn export_agents(state: &State) -> BTreeMap<AgentName, AgentConfiguration> {
    let searches = Vec::from_iter(state.label_searches.entries.iter().filter_map(|entry| {
        Some((Search::of_names_and_labels(&entry.query).ok()?, entry.set.as_patch()))
    }));
    let own_labels = |agent: &AgentRow| {
        let seen = agent.token_labels.over(&agent.host_labels);
        let mut found =
            searches.iter().filter(|(search, _)| search.finds(&agent.name, &seen, None));
        let given =
            found.try_fold(Labels::default(), |labels, (_, patch)| patched(&labels, patch)).ok()?;
        let mut own = BTreeMap::clone(&agent.operator_labels);
        own.retain(|key, value| given.get(key) != Some(&*value));
        Labels::try_from(own).ok()
    };
    let entries = lasting(state).map(|agent| {
        let ungrouped = agent.membership.is_pinned() && agent.group_id.is_none();
        let labels = own_labels(agent).unwrap_or_else(|| Labels::clone(&agent.operator_labels));
        (agent.name.clone(), AgentConfiguration { ungrouped, labels })
    });
    entries.filter(|(_, entry)| *entry != AgentConfiguration::default()).collect()
}

/// The members that a group's entry lists: with a rule, only those that are pinned.
pub fn export_members(state: &State, group: &GroupRow) -> Vec<AgentName> {
    let members = lasting(state).filter(|agent| agent.group_id == Some(group.id));
    let listed = members.filter(|agent| group.query.is_none() || agent.membership.is_pinned());
    listed.map(|agent| agent.name.clone()).collect()
}

/// The searches do not see the operators' labels, so applying a file twice finds the same agents.
pub fn apply_labels(draft: &mut Draft, wanted: &Configuration) -> Result<(), Problem> {
    let mut searches = Vec::new();
    for (entry, number) in wanted.labels.iter().zip(1..) {
        let search = Search::of_names_and_labels(&entry.query);
        let search = search
            .map_err(|it| it.in_field(&format!("The query of the labels' entry {number}")))?;
        searches.push((search, entry.set.as_patch()));
    }
    keep_searches(draft, wanted);
    let (fleet, mut labelled) = (draft.state().agents.clone(), Vec::new());
    for agent in fleet.values() {
        let named = wanted.agents.get(&agent.name);
        let is_whole = named.is_some() || wanted.prune && agent.ephemeral_ms.is_none();
        let mut labels =
            if is_whole { Labels::default() } else { Labels::clone(&agent.operator_labels) };
        for (search, patch) in &searches {
            if search.finds(&agent.name, &agent.token_labels.over(&agent.host_labels), None) {
                labels = patched(&labels, patch)?;
            }
        }
        if let Some(entry) = named {
            labels = patched(&labels, &entry.labels.as_patch())?;
        }
        if set_labels(draft, agent, labels)? {
            labelled.push(&agent.name);
        }
    }
    if !labelled.is_empty() {
        let summary = format!("Changed the labels of {}.", few_or_count(&labelled, "agent"));
        draft.event(EventKind::AgentsEdited, summary);
    }
    Ok(())
}

/// Keeps the file's searches for the next export, after the earlier ones that it neither repeats nor prunes.
fn keep_searches(draft: &mut Draft, wanted: &Configuration) {
    let before = draft.state().label_searches.entries.clone();
    let stays = |old: &&LabelsBySearch| {
        !wanted.prune && wanted.labels.iter().all(|new| new.query != old.query)
    };
    let entries = Vec::from_iter(before.iter().filter(stays).chain(&wanted.labels).cloned());
    if entries != before {
        draft.note(Subject::Cloud, "label searches", describe(&before), describe(&entries));
        draft.apply(LabelSearchesRow { entries, ..LabelSearchesRow::default() });
        draft.event(EventKind::AgentsEdited, "Changed the searches that label agents.".to_owned());
    }
}

/// "name:db-* (role=db)".
fn describe(entries: &[LabelsBySearch]) -> Option<String> {
    let words = entries.iter().map(|LabelsBySearch { query, set }| {
        format!("{query} ({})", list(set.iter().map(|(key, value)| format!("{key}={value}"))))
    });
    (!entries.is_empty()).then(|| list(words))
}

/// Puts each agent where the file and the rules have it, but for those that the file lists in another group than
/// their present one. It says whether any changed group.
pub fn settle_agents(draft: &mut Draft, wanted: &Configuration) -> bool {
    let state = draft.state().clone();
    let mut listed = BTreeMap::from_iter(ungrouped(wanted).map(|name| (name, None)));
    for group in state.groups.values() {
        let agents = wanted.groups.get(&group.name).and_then(|entry| entry.agents.as_ref());
        listed.extend(agents.into_iter().flatten().map(|name| (name, Some(group.id))));
    }
    let (mut settled, mut has_moved) = (Vec::new(), false);
    for agent in state.agents.values() {
        let place = match listed.get(&agent.name) {
            Some(group) if *group != agent.group_id => continue,
            Some(_) => place_of_listed(&state, agent),
            None => place_of_unlisted(&state, wanted, agent),
        };
        if (place.0, place.1.is_pinned()) != (agent.group_id, agent.membership.is_pinned()) {
            settled.push(&agent.name);
        }
        has_moved |= put(draft, agent, place);
    }
    if !settled.is_empty() {
        let summary =
            format!("Changed the group or the pin of {}.", few_or_count(&settled, "agent"));
        draft.event(EventKind::MembersMoved, summary);
    }
    has_moved
}

pub fn ungrouped(wanted: &Configuration) -> impl Iterator<Item = &AgentName> {
    wanted.agents.iter().filter(|(_, entry)| entry.ungrouped).map(|(name, _)| name)
}

/// A listed agent needs no pin if it enrolled in a group without a rule, and no rule would take it away.
fn place_of_listed(state: &State, agent: &AgentRow) -> Belonging {
    let has_no_rule = group_of(state, agent.group_id).is_some_and(|group| group.query.is_none());
    let stays = (agent.group_id, Membership::Enrolled);
    match has_no_rule && !agent.membership.is_pinned() && state.unpinned_place(agent) == stays {
        true => stays,
        false => pinned_to(agent, agent.group_id),
    }
}

fn place_of_unlisted(state: &State, wanted: &Configuration, agent: &AgentRow) -> Belonging {
    let is_lasting = agent.ephemeral_ms.is_none();
    // Whether the file would have had to list the agent, for it to be there.
    let excludes =
        |group: Option<&GroupRow>| match group.map(|group| wanted.groups.get(&group.name)) {
            None => wanted.agents.contains_key(&agent.name) || wanted.prune && is_lasting,
            Some(None) => wanted.prune,
            Some(Some(GroupConfiguration { agents, .. })) => agents.is_some() && is_lasting,
        };
    let by_rule_alone = || state.group_rules().place(agent, None);
    match (agent.membership.is_pinned(), state.unpinned_place(agent)) {
        (true, _) if excludes(group_of(state, agent.group_id)) => by_rule_alone(),
        (true, _) => (agent.group_id, agent.membership),
        (false, place @ (group, _)) => match group_of(state, group) {
            Some(group) if group.query.is_none() && excludes(Some(group)) => by_rule_alone(),
            _ => place,
        },
    }
}

fn group_of(state: &State, id: Option<Uuid>) -> Option<&GroupRow> {
    state.groups.get(&id?)
}
