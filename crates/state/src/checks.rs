//! Saving and deleting checks.

use roost_model::{CheckName, CheckSpec, EventKind, Outcome, Problem, RunsOn};
use serde_json::{Map, Value};

use crate::draft::Draft;
use crate::rows::CheckFields;
use crate::secrets::check_secrets;
use crate::state::{State, StoredCheck};

const MOST_AGENT_CHECKS: usize = 200;
const MOST_MONITORS: usize = 1_000;

/// Creates a check or, unless `only_new`, replaces its definition.
pub fn put_check(
    draft: &mut Draft,
    name: &CheckName,
    definition: Map<String, Value>,
    only_new: bool,
) -> Result<(), Problem> {
    let spec = CheckSpec::from_fields(definition)?;
    if only_new && draft.state().check(name).is_ok() {
        return Err(Problem::name_taken("check", name));
    }
    define_check(draft, name, spec)
}

fn check_room(state: &State, name: &CheckName, runs_on: RunsOn) -> Result<(), Problem> {
    let (most, what) = match runs_on {
        RunsOn::Agents => (MOST_AGENT_CHECKS, "checks on agents"),
        RunsOn::Cloud => (MOST_MONITORS, "monitors"),
    };
    let others = state
        .checks
        .values()
        .filter(|c| c.fields.spec.runs_on == runs_on && c.fields.name != *name)
        .count();
    if others < most {
        Ok(())
    } else {
        Err(Problem::conflict(format!("A cloud has at most {most} {what}.")))
    }
}

pub(crate) fn define_check(
    draft: &mut Draft,
    name: &CheckName,
    mut spec: CheckSpec,
) -> Result<(), Problem> {
    let before = draft.state().check(name).ok().cloned();
    spec.restore_hidden(before.as_ref().map(|check| &check.fields.spec))?;
    check_room(draft.state(), name, spec.runs_on)?;
    let group = spec
        .group
        .as_ref()
        .map(|group| draft.state().group(group))
        .transpose()
        .map_err(|_| Problem::of_field("group", "names no affinity group"))?;
    // A preference for another site's group is not shown here, and so is not this request's to drop.
    let foreign = before
        .as_ref()
        .and_then(|check| check.fields.group_id)
        .filter(|id| !draft.state().groups.contains_key(id));
    let group_id = group.map(|group| group.id).or(foreign);
    let mut site_ids = match (&spec.sites, before.as_ref().filter(|check| check.is_monitor())) {
        _ if spec.runs_on == RunsOn::Agents => Vec::new(),
        (Some(names), _) => draft.state().site_ids(names)?,
        (None, Some(before)) => before.fields.site_ids.clone(),
        (None, None) => vec![draft.state().cloud.id],
    };
    site_ids.sort();
    // A monitor that only other sites probe uses their secrets.
    if spec.runs_on == RunsOn::Agents || site_ids.contains(&draft.state().cloud.id) {
        check_secrets(draft.state(), &spec)?;
    }
    let created_at = match before.as_ref().filter(|check| !check.is_monitor()) {
        _ if spec.runs_on == RunsOn::Cloud => None,
        Some(before) => before.fields.created_at,
        None => Some(draft.now),
    };
    let spec = CheckSpec { group: None, sites: None, ..spec };
    save_check(
        draft,
        before.as_ref(),
        &CheckFields { name: name.clone(), spec, group_id, site_ids, created_at },
    )
}

pub fn delete_check(draft: &mut Draft, name: &CheckName) -> Result<Outcome, Problem> {
    let check = draft.state().check(name)?.clone();
    draft.author::<CheckFields>(check.id, None)?;
    Ok(draft.outcome(EventKind::CheckDeleted, format!("Deleted the check {name}.")))
}

fn save_check(
    draft: &mut Draft,
    before: Option<&StoredCheck>,
    after: &CheckFields,
) -> Result<(), Problem> {
    if before.is_some_and(|before| before.fields == *after) {
        return Ok(());
    }
    let name = &after.name;
    // Only monitors replicate, so a check that becomes one, or stops being one, is a new object.
    let id = match before {
        Some(before) if before.fields.spec.runs_on == after.spec.runs_on => before.id,
        Some(before) => draft.author::<CheckFields>(before.id, None).map(|()| draft.new_id())?,
        None => draft.new_id(),
    };
    draft.author(id, Some(after))?;

    let deed = if before.is_some() { "Changed" } else { "Created" };
    draft.event(EventKind::CheckSaved, format!("{deed} the check {name}."));
    Ok(())
}
