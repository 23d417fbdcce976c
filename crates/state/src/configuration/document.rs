//! The configuration as one document: reading it out, and making the cloud agree with one.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use roost_model::action::Action;
use roost_model::words::{count, list};
use roost_model::{
    Applied, Assignment, Caller, CheckSpec, Configuration, EventKind, GroupConfiguration, Members,
    Outcome, Problem, Role, Rule, RuleName, RuleSpec, Secret, ServerConfiguration, ServerPatch,
};
use serde_json::{Map, Value};

use super::agents::{apply_labels, export_agents, export_members, settle_agents, ungrouped};
use crate::alerting::{define_rule, delete_rule, describe_rules};
use crate::checks::{define_check, delete_check};
use crate::draft::{Draft, Subject, unchanged};
use crate::group_rules::set_rule;
use crate::groups::{check_free, group_or_new, members_of, regroup};
use crate::planning::replan;
use crate::rows::GroupRow;
use crate::servers::edit;
use crate::settings::{change_settings, settings_to_export};
use crate::state::State;

pub fn export_configuration(state: &State, caller: &Caller) -> Configuration {
    let servers = state.servers.values().map(|server| {
        let (weight, capacity) = (server.weight, server.capacity);
        (server.name.clone(), ServerConfiguration { weight, capacity })
    });
    let groups = state.groups.values().map(|group| {
        let entry = GroupConfiguration {
            query: group.query.clone(),
            priority: Some(group.priority).filter(|priority| *priority != 0),
            servers: Some(members_of(state, group.id).servers),
            agents: Some(export_members(state, group)),
        };
        (group.name.clone(), entry)
    });
    let checks = state.checks.values().map(|check| {
        let mut spec = state.spec_of(check).shown_to(caller.role_for_check(&check.fields.spec));
        // Without its own site's name, the document also fits another cloud.
        spec.sites.take_if(|_| check.fields.site_ids == [state.cloud.id]);
        (check.fields.name.clone(), fields_of(&spec))
    });
    Configuration {
        prune: false,
        servers: servers.collect(),
        groups: groups.collect(),
        agents: export_agents(state),
        labels: state.label_searches.entries.clone(),
        checks: checks.collect(),
        rules: rule_specs(state),
        settings: settings_to_export(state),
    }
}

/// Makes every change that the document calls for, or none.
pub fn apply_configuration(
    draft: &mut Draft,
    caller: &Caller,
    wanted: &Configuration,
) -> Result<Applied, Problem> {
    check_enrolled(draft.state(), wanted)?;
    // Only an admin changes settings, but anyone may apply a document that has them as they are.
    change_settings(draft, &wanted.settings)?;
    if !draft.history.events.is_empty() {
        Action::ChangeSettings.allow(caller.role)?;
    }
    apply_topology(draft, wanted)?;
    apply_checks(draft, wanted)?;
    let secrets = apply_rules(draft, caller, wanted)?;

    let events = &draft.history.events;
    let outcome = match events.last() {
        None => unchanged("The cloud is already so, and nothing changed."),
        Some(last) => Outcome {
            summary: format!("Made {}.", count(events.len(), "change")),
            event: Some(last.id),
            moved: events.iter().map(|event| event.moved).sum(),
            undo: None,
            reversal: None,
        },
    };
    let events = events.iter().map(|event| event.summary.clone()).collect();
    Ok(Applied { outcome, events, secrets })
}

fn rule_specs(state: &State) -> BTreeMap<RuleName, RuleSpec> {
    let spec = |Rule { name, query, search, destination, remind_ms, runbook_url, .. }| {
        (
            name,
            RuleSpec { query, search, destination, remind_ms, runbook_url, ..RuleSpec::default() },
        )
    };
    describe_rules(state, Role::Viewer).into_iter().map(spec).collect()
}

/// The lists are planned once, for weights and membership together, so that no agent moves twice.
fn apply_topology(draft: &mut Draft, wanted: &Configuration) -> Result<(), Problem> {
    let mut is_reweighed = false;
    for (name, ServerConfiguration { weight, capacity }) in &wanted.servers {
        let (weight, capacity) = (Some(*weight), Some(capacity.unwrap_or(0)));
        let edit = edit(draft, name, &ServerPatch { weight, capacity, ..ServerPatch::default() })?;
        is_reweighed |= edit.is_reweighed;
        edit.record(draft, name);
    }
    for name in wanted.groups.keys() {
        if draft.state().group(name).is_err() {
            check_free(draft.state(), name, None).map_err(within("groups", name))?;
            group_or_new(draft, name);
        }
    }
    apply_group_rules(draft, wanted)?;
    apply_labels(draft, wanted)?;
    let has_moved = settle_agents(draft, wanted);
    let is_regrouped = regroup(draft, &assignments(draft.state(), wanted))?.event.is_some();
    if (is_reweighed || has_moved) && !is_regrouped && replan(draft)? > 0 {
        let cause = if has_moved { "membership" } else { "weights" };
        draft.event(EventKind::Rebalanced, format!("Rebalanced for the new {cause}."));
    }

    let is_unwanted = |group: &&GroupRow| wanted.prune && !wanted.groups.contains_key(&group.name);
    for group in draft.state().groups.values().filter(is_unwanted).cloned().collect::<Vec<_>>() {
        let name = group.name.clone();
        draft.apply(GroupRow { deleted: true, ..group });
        draft.note(Subject::Group(&name), "name", Some(&name), None);
        draft.event(EventKind::GroupDeleted, format!("Deleted the group {name}."));
    }
    Ok(())
}

fn apply_group_rules(draft: &mut Draft, wanted: &Configuration) -> Result<(), Problem> {
    for GroupRow { name, .. } in draft.state().groups.clone().into_values() {
        let entry = wanted.groups.get(&name);
        let query = entry.and_then(|it| it.query.as_deref()).or(wanted.prune.then_some(""));
        let priority = entry.and_then(|it| it.priority).or(query.map(|_| 0));
        if let Some(summary) =
            set_rule(draft, &name, query, priority).map_err(within("groups", &name))?
        {
            draft.event(EventKind::GroupRuleChanged, summary);
        }
    }
    Ok(())
}

fn apply_checks(draft: &mut Draft, wanted: &Configuration) -> Result<(), Problem> {
    let present = draft.state().checks.clone();
    for name in present.values().map(|check| &check.fields.name) {
        if wanted.prune && !wanted.checks.contains_key(name) {
            delete_check(draft, name)?;
        }
    }
    for (name, fields) in &wanted.checks {
        let spec = CheckSpec::from_fields(fields.clone()).map_err(within("checks", name))?;
        if draft.state().check(name).ok().is_none_or(|check| draft.state().spec_of(check) != spec) {
            define_check(draft, name, spec).map_err(within("checks", name))?;
        }
    }
    Ok(())
}

/// Returns the signing keys that were drawn.
fn apply_rules(
    draft: &mut Draft,
    caller: &Caller,
    wanted: &Configuration,
) -> Result<BTreeMap<RuleName, Secret>, Problem> {
    let present = rule_specs(draft.state());
    for name in present.keys().filter(|name| wanted.prune && !wanted.rules.contains_key(*name)) {
        delete_rule(draft, name)?;
    }
    let mut secrets = BTreeMap::new();
    // One that is as it was is not looked into: its saved search may be somebody's private one.
    for (name, spec) in wanted.rules.iter().filter(|(name, spec)| present.get(*name) != Some(spec))
    {
        let rule = define_rule(draft, caller, name, spec.clone()).map_err(within("rules", name))?;
        secrets.extend(rule.secret.map(|secret| (name.clone(), secret)));
    }
    Ok(secrets)
}

/// Each listed member goes to its group, and a server whose group has a list without it goes to none.
fn assignments(state: &State, wanted: &Configuration) -> Vec<Assignment> {
    let emptied = GroupConfiguration { servers: Some(Vec::new()), ..GroupConfiguration::default() };
    let (mut assignments, mut leavers) = (Vec::new(), Members::default());
    for group in state.groups.values() {
        let Some(GroupConfiguration { servers, agents, .. }) =
            wanted.groups.get(&group.name).or(wanted.prune.then_some(&emptied))
        else {
            continue;
        };
        let present = members_of(state, group.id);
        leavers.servers.extend(present.servers.into_iter().filter(|_| servers.is_some()));
        let (servers, agents) =
            (servers.clone().unwrap_or_default(), agents.clone().unwrap_or_default());
        assignments.push(Assignment {
            group: Some(group.name.clone()),
            members: Members { agents, servers },
        });
    }
    assignments.sort_by(|a, b| a.group.cmp(&b.group));

    let servers: BTreeSet<_> = assignments.iter().flat_map(|it| &it.members.servers).collect();
    leavers.servers.retain(|server| !servers.contains(server));
    leavers.agents.extend(ungrouped(wanted).cloned());
    assignments.push(Assignment { group: None, members: leavers });
    assignments
}

/// Servers and agents join by themselves, so a document cannot bring one about.
fn check_enrolled(state: &State, wanted: &Configuration) -> Result<(), Problem> {
    let groups = || wanted.groups.values();
    let servers =
        wanted.servers.keys().chain(groups().flat_map(|group| group.servers.iter().flatten()));
    let servers = servers.filter(|name| !state.servers.contains_key(*name));
    let agents =
        wanted.agents.keys().chain(groups().flat_map(|group| group.agents.iter().flatten()));
    let agents = agents.filter(|name| !state.agents.contains_key(*name));
    let unknown: BTreeSet<_> = servers
        .map(|name| format!("the server {name}"))
        .chain(agents.map(|name| format!("the agent {name}")))
        .collect();
    if unknown.is_empty() {
        return Ok(());
    }
    Err(Problem::invalid(format!(
        "Nothing was applied: the cloud does not have {}.",
        list(unknown)
    )))
}

/// Says which entry of the document a refusal is about.
fn within(table: &str, name: impl Display) -> impl FnOnce(Problem) -> Problem {
    move |problem| Problem { detail: format!("In {table}.{name}: {}", problem.detail), ..problem }
}

/// A check's definition, without what it leaves at the default.
fn fields_of(spec: &CheckSpec) -> Map<String, Value> {
    let Ok(Value::Object(mut fields)) = serde_json::to_value(spec) else { return Map::new() };
    fields.retain(|_, value| !value.is_null() && *value != "");
    for thresholds in fields.values_mut().filter_map(Value::as_object_mut) {
        thresholds.retain(|_, value| !value.is_null());
    }
    fields
}
