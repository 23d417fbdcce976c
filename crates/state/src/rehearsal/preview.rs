//! Previews. A preview is a commit that is looked at and not stored.
//!
//! If no server, group or check changes, a preview looks only at the agents that do. Its version is a digest of
//! what operators and the planner decide, so connects do not change it. That version is checked under the revision
//! lock.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash, Hasher};

use roost_engine::forecast::{self, NO_MOVES};
use roost_model::words::{count, number};
use roost_model::{
    ChangeOptions, CheckShift, Forecast, Instruction, Load, Mode, Preview, Problem, ServerName,
};

use super::cautions::{cautions, of_excess, of_switch};
use super::reach::Reach;
use super::returning::loads_on_return;
use super::situation::{situation_of, situation_within};
use crate::change::{AgentChange, Change};
use crate::draft::{Commit, Draft};
use crate::planning::meter_rebalance;
use crate::rows::{Authored, CheckFields, RuleFields, Targets};
use crate::state::{State, StoredCheck};

const CHANGES_SHOWN: usize = 1_000;

/// Runs a use case on the terms that its request gave: only on the version that was previewed, and at a rate.
pub fn with_options<T>(
    draft: &mut Draft,
    options: &ChangeOptions,
    use_case: impl FnOnce(&mut Draft) -> Result<T, Problem>,
) -> Result<T, Problem> {
    let subjects = options.if_version.as_ref().map(|seen| {
        seen.strip_prefix(&version_of(draft.state())).ok_or_else(Problem::stale_preview)
    });
    let subjects = subjects.transpose()?;
    let answer = use_case(draft)?;
    if subjects.is_some_and(|seen| seen != subjects_of(draft.changes())) {
        return Err(Problem::stale_preview());
    }
    meter_rebalance(draft, options.per_minute);
    Ok(answer)
}

/// A digest of all that operators and the planner decide, and of nothing that a connect writes.
/// Being no counter, it also tells a restored database from the one that was previewed.
fn version_of(state: &State) -> String {
    let mut digest = DefaultHasher::new();
    for group in state.groups.values() {
        (group.id, &group.name, &group.query, group.priority).hash(&mut digest);
    }
    for server in state.servers.values() {
        let service = (server.mode(), server.accepts_agents(), server.capacity);
        (&server.name, &server.endpoint, server.group_id, server.weight, service).hash(&mut digest);
    }
    (state.agents.layout_digest(), state.agents.label_digest()).hash(&mut digest);
    let kinds = [CheckFields::KIND, RuleFields::KIND];
    let rows = state.authored.values().map(|object| &object.row);
    for row in rows.filter(|row| kinds.contains(&row.kind.as_str())) {
        (row.id, row.rev).hash(&mut digest);
    }
    format!("{:016x}", digest.finish())
}

/// The end of a version: a digest of the agents that are removed or labelled, if any are. A search such as
/// `state:down` may find others by the time of the change, in a cloud that is otherwise the same.
fn subjects_of(changes: &[Change]) -> String {
    let names = Vec::from_iter(changes.iter().filter_map(|change| match change {
        Change::AgentRemoved(row) => Some(&row.name),
        Change::Agent(name, AgentChange::OperatorLabels(_)) => Some(name),
        _ => None,
    }));
    let digest = BuildHasherDefault::<DefaultHasher>::new().hash_one(&names);
    if names.is_empty() { String::new() } else { format!("{digest:016x}") }
}

pub fn preview(commit: &Commit) -> Preview {
    let Commit { before, after, history, .. } = commit;
    let reach = &Reach::between(before, after);
    let [now, then] = [before, after].map(|state| situation_within(state, reach));
    let load = |name: &ServerName| {
        let server = before.servers.get(name).filter(|server| server.mode() == Mode::Normal);
        server.map_or(0, |server| before.open_links(server))
    };
    let (mut forecast, refusal) =
        of_command(after).unwrap_or_else(|| (forecast::compare_changed(&now, &then, load), None));
    let checks = check_shifts(before, after, reach);
    let mut cautions = cautions(before, after, reach, &forecast, &checks);
    cautions.extend(refusal);

    let is_down = |name: &ServerName| before.servers.get(name).is_some_and(|it| !it.is_alive());
    let mut returns = loads_on_return(&now, &then, is_down);
    if matches!(reach, Reach::Only(_)) && !returns.is_empty() {
        // These agents alter the load that a server returns to, and how large that is depends on all.
        returns = loads_on_return(&situation_of(before), &situation_of(after), is_down);
    }
    for (without, with) in returns {
        if with.excess() > without.excess() {
            cautions.extend(of_excess(&with, " when it returns"));
        }
        if with.after != without.after {
            tell_of_return(&mut forecast.summary, &without, &with);
        }
    }
    let events = &history.events;
    let changes =
        || events.iter().flat_map(|event| &event.changes).filter(|c| c.field != "primary");
    Preview {
        version: version_of(before) + &subjects_of(&commit.changes),
        events: events.iter().map(|event| event.summary.clone()).collect(),
        changes: changes().take(CHANGES_SHOWN).cloned().collect(),
        change_count: changes().count(),
        cautions,
        forecast,
        checks,
    }
}

/// The forecast of a command that moves agents, if the last commit sent one, and why none could obey it.
fn of_command(state: &State) -> Option<(Forecast, Option<String>)> {
    let command = state.commands.iter().find(|row| row.rev == state.cloud.revision)?;
    let Targets::Agents(told) = &command.targets else { return None };
    let pin = match &command.instruction {
        Instruction::FailoverSwitch { server } => Some(server),
        Instruction::FailoverReset => None,
        _ => return None,
    };
    let forecast = forecast::commanded(&situation_of(state), |agent| told.contains_key(agent), pin);
    Some((forecast, pin.and_then(|server| of_switch(state, server))))
}

fn tell_of_return(summary: &mut String, without: &Load, with: &Load) {
    *summary = format!(
        "{} When {} returns it would hold {}, instead of {}.",
        summary.replace(NO_MOVES, "No agent would move now."),
        with.server,
        count(with.after, "agent"),
        number(without.after),
    );
}

fn check_shifts(before: &State, after: &State, reach: &Reach) -> Vec<CheckShift> {
    let mut definitions = BTreeMap::<_, [Option<&StoredCheck>; 2]>::new();
    for (side, state) in [before, after].into_iter().enumerate() {
        for check in state.checks.values() {
            definitions.entry(&check.fields.name).or_default()[side] = Some(check);
        }
    }
    let all = reach.agents(after).into_iter();
    let all = Vec::from_iter(all.filter_map(|new| Some((before.agents.get(&new.name)?, new))));
    let is_ruled_anew = before.groups != after.groups;
    let changed = Vec::from_iter(all.iter().copied().filter(|(old, new)| {
        is_ruled_anew
            || (old.group_id, old.membership, &old.operator_labels)
                != (new.group_id, new.membership, &new.operator_labels)
    }));

    let mut shifts = Vec::new();
    for (name, [was, is]) in definitions {
        let mut shift =
            CheckShift { check: name.clone(), gained_by: Vec::new(), lost_by: Vec::new() };
        let is_edited = was.map(|check| check.rev) != is.map(|check| check.rev);
        for (old, new) in if is_edited { &all } else { &changed } {
            let ran = was.is_some_and(|check| before.runs(old, check));
            match (ran, is.is_some_and(|check| after.runs(new, check))) {
                (false, true) => shift.gained_by.push(new.name.clone()),
                (true, false) => shift.lost_by.push(new.name.clone()),
                _ => {}
            }
        }
        if !(shift.gained_by.is_empty() && shift.lost_by.is_empty()) {
            shifts.push(shift);
        }
    }
    shifts
}
