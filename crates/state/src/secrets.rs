//! Named secrets. They go to the probes that need them, and are taken out of all that comes back.

use std::collections::{BTreeMap, HashMap};

use roost_model::secrets::{NamedSecret, SecretValue, replace_references};
use roost_model::{
    CheckResult, CheckSpec, EventKind, Instruction, Observation, Outcome, Problem, Secret,
    SecretName,
};
use uuid::Uuid;

use crate::draft::Draft;
use crate::rows::{DestinationFields, SecretRow, Transport};
use crate::state::{State, StoredCheck, is_beyond_agents};

const MOST_SECRETS: usize = 1_000;
const LONGEST_VALUE: usize = 4_096;
/// The most JSON that a check may take with its secrets filled in, so that it fits the agent link.
const LARGEST_CHECK: usize = 32 * 1024;

/// A definition as it is run, with its secrets filled in.
pub fn runnable(state: &State, spec: &CheckSpec) -> Result<CheckSpec, Problem> {
    spec.with_secrets(|name| state.secrets.get(name)?.value.as_ref())
}

/// A destination's headers as they are sent, with their secrets filled in.
pub fn sendable_headers(
    state: &State,
    transport: &Transport,
) -> Result<BTreeMap<String, String>, Problem> {
    let value = |name: SecretName| match state.secrets.get(&name).and_then(|row| row.value.as_ref())
    {
        Some(value) => Ok(value.expose().to_owned()),
        None => Err(format!("refer to the secret {name}, which is not set at this site")),
    };
    let headers = transport.headers.iter().flatten();
    headers
        .map(|(name, text)| {
            Ok((name.clone(), replace_references("headers", text.expose(), value)?))
        })
        .collect()
}

/// The secrets that a destination's headers refer to.
pub(crate) fn secrets_in_headers(transport: &Transport) -> Vec<SecretName> {
    let mut names = Vec::new();
    for (_, text) in transport.headers.iter().flatten() {
        let _a_malformed_reference_names_none =
            replace_references("headers", text.expose(), |name| {
                names.push(name);
                Ok(String::new())
            });
    }
    names
}

/// Refuses a definition that could not be run, or whose secret any agent could get.
pub(crate) fn check_secrets(state: &State, spec: &CheckSpec) -> Result<(), Problem> {
    if spec.has_secret() && !is_beyond_agents(&spec.search()?) {
        return Err(Problem::of_field(
            "query",
            "may use only group: and whole names, since the check has a secret and an agent can \
             give itself any label",
        ));
    }
    let json = serde_json::to_vec(&runnable(state, spec)?).map_err(Problem::invalid)?;
    if json.len() > LARGEST_CHECK {
        let most = LARGEST_CHECK / 1024;
        return Err(Problem::invalid(format!("With its secrets, a check is at most {most} KiB.")));
    }
    Ok(())
}

/// The values that a check's output must not repeat. Of a check that has been deleted, they could be any.
fn values_to_hide<'a>(state: &'a State, check: Option<&'a StoredCheck>) -> Vec<&'a str> {
    let rows: Vec<_> = match check {
        Some(check) => check.secrets.iter().filter_map(|name| state.secrets.get(name)).collect(),
        None => state.secrets.values().collect(),
    };
    let named = rows.into_iter().flat_map(|row| row.value.iter().chain(&row.previous));
    let written = check.into_iter().flat_map(|check| &check.credentials);
    let mut values: Vec<_> = named.chain(written).map(Secret::expose).collect();
    // One may be part of another.
    values.sort_by_key(|value| std::cmp::Reverse(value.len()));
    values
}

pub fn hide_secrets_of(state: &State, check: Option<&StoredCheck>, observation: &mut Observation) {
    values_to_hide(state, check).into_iter().for_each(|value| observation.hide(value));
}

pub fn hide_secrets<'a>(state: &State, results: impl Iterator<Item = &'a mut CheckResult>) {
    let mut by_check = HashMap::new();
    for CheckResult { check, observation, .. } in results {
        let values = by_check.entry(&*check);
        let values = values.or_insert_with(|| values_to_hide(state, state.check(check).ok()));
        values.iter().for_each(|value| observation.hide(value));
    }
}

pub fn hide_secrets_in_reply(state: &State, command: Uuid, observation: &mut Observation) {
    match state.commands.iter().find(|row| row.command == command).map(|row| &row.instruction) {
        Some(Instruction::RunCheck { check }) => {
            hide_secrets_of(state, state.check(check).ok(), observation);
        }
        Some(_) => {}
        None => hide_secrets_of(state, None, observation),
    }
}

fn users_of<'a>(state: &'a State, secret: &'a SecretName) -> impl Iterator<Item = &'a StoredCheck> {
    let runs_here = |check: &StoredCheck| !check.is_monitor() || state.probes(check);
    state.checks.values().filter(move |check| check.secrets.contains(secret) && runs_here(check))
}

fn describe_secret(state: &State, row: &SecretRow) -> NamedSecret {
    let mut used_by: Vec<_> = users_of(state, &row.name).map(|it| it.fields.name.clone()).collect();
    used_by.sort();
    let SecretRow { name, changed_by, changed_at, .. } = row.clone();
    let destinations = state.objects::<DestinationFields>().map(|(_, destination)| destination);
    let destinations = destinations.filter(|it| secrets_in_headers(&it.transport).contains(&name));
    let mut destinations: Vec<_> = destinations.map(|it| it.name).collect();
    destinations.sort();
    NamedSecret { name, changed_by, changed_at, used_by, destinations }
}

fn find_secret<'a>(state: &'a State, name: &SecretName) -> Result<&'a SecretRow, Problem> {
    state.secrets.get(name).ok_or_else(|| Problem::no_such("secret", name))
}

pub fn put_secret(
    draft: &mut Draft,
    name: &SecretName,
    SecretValue { value }: SecretValue,
    only_new: bool,
) -> Result<NamedSecret, Problem> {
    let text = value.expose();
    if !(1..=LONGEST_VALUE).contains(&text.len()) || text.contains(char::is_control) {
        let fault = format!("must be one line of 1 to {LONGEST_VALUE} bytes");
        return Err(Problem::of_field("value", fault));
    }
    let known = draft.state().secrets.get(name).cloned();
    if known.is_some() && only_new {
        return Err(Problem::name_taken("secret", name));
    }
    if known.is_none() && draft.state().secrets.len() >= MOST_SECRETS {
        return Err(Problem::conflict(format!("A cloud has at most {MOST_SECRETS} secrets.")));
    }
    let deed = if known.is_some() { "Changed" } else { "Created" };
    // It is written even if it is the same, or the answer would confirm a guess.
    let value = Some(value);
    let previous = known.and_then(|row| if row.value == value { row.previous } else { row.value });
    let (changed_by, changed_at) = (draft.actor.clone(), draft.now);
    draft.apply(SecretRow { name: name.clone(), value, previous, changed_by, changed_at, rev: 0 });
    for check in users_of(draft.state(), name).filter(|check| !check.is_monitor()) {
        check_secrets(draft.state(), &check.fields.spec).map_err(|problem| {
            Problem::conflict(format!("It does not fit the check {}. {problem}", check.fields.name))
        })?;
    }
    draft.event(EventKind::SecretChanged, format!("{deed} the secret {name}."));
    Ok(describe_secret(draft.state(), find_secret(draft.state(), name)?))
}

pub fn delete_secret(draft: &mut Draft, name: &SecretName) -> Result<Outcome, Problem> {
    let row = find_secret(draft.state(), name)?.clone();
    if let Some(users) = describe_secret(draft.state(), &row).users() {
        return Err(Problem::conflict(format!(
            "{name} is in use by {users}. Change or delete that first."
        )));
    }
    draft.apply(SecretRow { value: None, previous: None, ..row });
    Ok(draft.outcome(EventKind::SecretChanged, format!("Deleted the secret {name}.")))
}

pub fn list_secrets(state: &State) -> Vec<NamedSecret> {
    state.secrets.values().map(|row| describe_secret(state, row)).collect()
}

pub fn read_secret(state: &State, name: &SecretName) -> Result<NamedSecret, Problem> {
    Ok(describe_secret(state, find_secret(state, name)?))
}
