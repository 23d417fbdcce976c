//! Previews. A preview is a commit that is looked at and not stored.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use roost_engine::forecast;
use roost_model::words::count;
use roost_model::{ChangeOptions, CheckShift, Forecast, Preview, Problem};

use super::situation::situation_of;
use crate::draft::{Commit, Draft};
use crate::planning::meter_rebalance;
use crate::rows::{Authored, CheckFields, RuleFields};
use crate::state::{State, StoredCheck};

/// A change that moves more agents than this is large.
const MANY: usize = 100;
const CHANGES_SHOWN: usize = 1_000;

/// Runs a use case on the terms that its request gave: only on the version that was previewed, and at a rate.
pub fn with_options<T>(
    draft: &mut Draft,
    options: &ChangeOptions,
    use_case: impl FnOnce(&mut Draft) -> Result<T, Problem>,
) -> Result<T, Problem> {
    if options.if_version.as_ref().is_some_and(|seen| *seen != version_of(draft.state())) {
        return Err(Problem::stale_preview());
    }
    let answer = use_case(draft)?;
    meter_rebalance(draft, options.per_minute);
    Ok(answer)
}

/// A digest of all that operators and the planner decide, and of nothing that a connect writes.
/// Being no counter, it also tells a restored database from the one that was previewed.
fn version_of(state: &State) -> String {
    let mut digest = DefaultHasher::new();
    for group in state.groups.values() {
        (group.id, &group.name).hash(&mut digest);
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

pub fn preview(Commit { before, after, history, .. }: &Commit) -> Preview {
    let forecast = forecast::compare(&situation_of(before), &situation_of(after));
    let checks = check_shifts(before, after);
    let events = &history.events;
    let changes =
        || events.iter().flat_map(|event| &event.changes).filter(|c| c.field != "primary");
    Preview {
        version: version_of(before),
        events: events.iter().map(|event| event.summary.clone()).collect(),
        changes: changes().take(CHANGES_SHOWN).cloned().collect(),
        change_count: changes().count(),
        cautions: cautions(before, after, &forecast, &checks),
        forecast,
        checks,
    }
}

fn check_shifts(before: &State, after: &State) -> Vec<CheckShift> {
    let mut definitions = BTreeMap::<_, [Option<&StoredCheck>; 2]>::new();
    for (side, state) in [before, after].into_iter().enumerate() {
        for check in state.checks.values() {
            definitions.entry(&check.fields.name).or_default()[side] = Some(check);
        }
    }
    let all = after.agents.values().filter_map(|new| Some((before.agents.get(&new.name)?, new)));
    let all: Vec<_> = all.collect();
    let regrouped: Vec<_> =
        all.iter().copied().filter(|(old, new)| old.group_id != new.group_id).collect();

    let mut shifts = Vec::new();
    for (name, [was, is]) in definitions {
        let mut shift =
            CheckShift { check: name.clone(), gained_by: Vec::new(), lost_by: Vec::new() };
        let is_edited = was.map(|check| check.rev) != is.map(|check| check.rev);
        for (old, new) in if is_edited { &all } else { &regrouped } {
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

fn cautions(
    before: &State,
    after: &State,
    forecast: &Forecast,
    checks: &[CheckShift],
) -> Vec<String> {
    let mut cautions = forecast::harms(forecast);
    if forecast.moves.len() > MANY {
        cautions.push(format!(
            "This is a large change: it moves {}.",
            count(forecast.moves.len(), "agent")
        ));
    }
    for group in after.groups.values() {
        let id = Some(group.id);
        let has_server = |state: &State| state.servers.values().any(|server| server.group_id == id);
        if has_server(before) && !has_server(after) && after.agents.count_in_group(group.id) > 0 {
            cautions.push(format!("The group {} would have no server for its agents.", group.name));
        }
    }
    for check in checks.iter().filter_map(|shift| after.check(&shift.check).ok()) {
        if !after.agents.values().any(|agent| after.runs(agent, check)) {
            cautions.push(format!("The check {} would run on no agent.", check.fields.name));
        }
    }
    let is_held =
        |state: &State| state.rebalance.as_ref().filter(|row| row.pace.paused).map(|row| row.rev);
    if is_held(after) > is_held(before) {
        cautions.push("The rebalance is paused, so nobody moves until it is resumed.".to_owned());
    }
    cautions
}
