//! Named secrets. They go to the probes that need them, and are taken out of all that comes back.

use std::collections::HashMap;

use roost_model::action::Action;
use roost_model::search::{AgentField, On, Search, Term, is_glob};
use roost_model::secrets::{NamedSecret, SecretValue};
use roost_model::words::list;
use roost_model::{
    Caller, CheckResult, CheckSpec, EventKind, Instruction, Observation, Outcome, Problem, Secret,
    SecretName,
};
use roost_store::SecretRow;
use uuid::Uuid;

use super::StoredCheck;
use crate::Cloud;
use crate::ledger::View;

const MOST_SECRETS: usize = 1_000;
const LONGEST_VALUE: usize = 4_096;
/// The most JSON that a check may take with its secrets filled in, so that it fits the agent link.
const LARGEST_CHECK: usize = 32 * 1024;

/// Whether a query picks agents only by what they cannot choose. An agent states its own labels, and
/// chooses its name when it enrols; its group is an operator's or its token's.
pub(super) fn is_beyond_agents(search: &Search<AgentField>) -> bool {
    search.terms.iter().all(|Term { on, values, .. }| match on {
        On::Field(AgentField::Group) => true,
        On::Field(AgentField::Name) => !values.iter().any(|name| is_glob(name)),
        _ => false,
    })
}

impl View {
    /// A definition as it is run, with its secrets filled in.
    pub(super) fn runnable(&self, spec: &CheckSpec) -> Result<CheckSpec, Problem> {
        spec.with_secrets(|name| self.secrets.get(name)?.value.as_ref())
    }

    /// Refuses a definition that could not be run, or whose secret any agent could get.
    pub(super) fn check_secrets(&self, spec: &CheckSpec) -> Result<(), Problem> {
        if spec.has_secret() && !is_beyond_agents(&spec.search()?) {
            return Err(Problem::of_field(
                "query",
                "may use only group: and whole names, since the check has a secret and an agent can \
                 give itself any label",
            ));
        }
        let json = serde_json::to_vec(&self.runnable(spec)?).map_err(Problem::invalid)?;
        if json.len() > LARGEST_CHECK {
            let most = LARGEST_CHECK / 1024;
            return Err(Problem::invalid(format!(
                "With its secrets, a check is at most {most} KiB."
            )));
        }
        Ok(())
    }

    /// The values that a check's output must not repeat. Of a check that has been deleted, they could be any.
    fn values_to_hide<'a>(&'a self, check: Option<&'a StoredCheck>) -> Vec<&'a str> {
        let rows: Vec<_> = match check {
            Some(check) => check.secrets.iter().filter_map(|name| self.secrets.get(name)).collect(),
            None => self.secrets.values().collect(),
        };
        let named = rows.into_iter().flat_map(|row| row.value.iter().chain(&row.previous));
        let written = check.into_iter().flat_map(|check| &check.credentials);
        let mut values: Vec<_> = named.chain(written).map(Secret::expose).collect();
        // One may be part of another.
        values.sort_by_key(|value| std::cmp::Reverse(value.len()));
        values
    }

    pub(super) fn hide_secrets_of(
        &self,
        check: Option<&StoredCheck>,
        observation: &mut Observation,
    ) {
        self.values_to_hide(check).into_iter().for_each(|value| observation.hide(value));
    }

    pub(super) fn hide_secrets<'a>(&self, results: impl Iterator<Item = &'a mut CheckResult>) {
        let mut by_check = HashMap::new();
        for CheckResult { check, observation, .. } in results {
            let values = by_check.entry(&*check);
            let values = values.or_insert_with(|| self.values_to_hide(self.check(check).ok()));
            values.iter().for_each(|value| observation.hide(value));
        }
    }

    pub(super) fn hide_secrets_in_reply(&self, command: Uuid, observation: &mut Observation) {
        match self.commands.iter().find(|row| row.command == command).map(|row| &row.instruction) {
            Some(Instruction::RunCheck { check }) => {
                self.hide_secrets_of(self.check(check).ok(), observation);
            }
            Some(_) => {}
            None => self.hide_secrets_of(None, observation),
        }
    }

    fn users_of<'a>(&'a self, secret: &'a SecretName) -> impl Iterator<Item = &'a StoredCheck> {
        let runs_here = |check: &StoredCheck| !check.is_monitor() || self.probes(check);
        self.checks.values().filter(move |check| check.secrets.contains(secret) && runs_here(check))
    }

    fn describe_secret(&self, row: &SecretRow) -> NamedSecret {
        let mut used_by: Vec<_> =
            self.users_of(&row.name).map(|it| it.fields.name.clone()).collect();
        used_by.sort();
        let SecretRow { name, changed_by, changed_at, .. } = row.clone();
        NamedSecret { name, changed_by, changed_at, used_by }
    }

    fn secret(&self, name: &SecretName) -> Result<&SecretRow, Problem> {
        self.secrets.get(name).ok_or_else(|| Problem::no_such("secret", name))
    }
}

impl Cloud {
    pub fn secrets(&self) -> Vec<NamedSecret> {
        let view = self.view();
        view.secrets.values().map(|row| view.describe_secret(row)).collect()
    }

    pub fn secret(&self, name: &SecretName) -> Result<NamedSecret, Problem> {
        let view = self.view();
        Ok(view.describe_secret(view.secret(name)?))
    }

    pub async fn put_secret(
        &self,
        caller: &Caller,
        name: &SecretName,
        SecretValue { value }: SecretValue,
        only_new: bool,
    ) -> Result<NamedSecret, Problem> {
        Action::ChangeSecrets.allow(caller.role)?;
        let text = value.expose();
        if !(1..=LONGEST_VALUE).contains(&text.len()) || text.contains(char::is_control) {
            let fault = format!("must be one line of 1 to {LONGEST_VALUE} bytes");
            return Err(Problem::of_field("value", fault));
        }
        self.change_for(caller, |draft| {
            let known = draft.view.secrets.get(name).cloned();
            if known.is_some() && only_new {
                return Err(Problem::name_taken("secret", name));
            }
            if known.is_none() && draft.view.secrets.len() >= MOST_SECRETS {
                return Err(Problem::conflict(format!(
                    "A cloud has at most {MOST_SECRETS} secrets."
                )));
            }
            let deed = if known.is_some() { "Changed" } else { "Created" };
            // It is written even if it is the same, or the answer would confirm a guess.
            let value = Some(value);
            let previous =
                known.and_then(|row| if row.value == value { row.previous } else { row.value });
            let (changed_by, changed_at) = (draft.actor.clone(), draft.now);
            draft.put_secret(SecretRow {
                name: name.clone(),
                value,
                previous,
                changed_by,
                changed_at,
                rev: 0,
            });
            for check in draft.view.users_of(name).filter(|check| !check.is_monitor()) {
                draft.view.check_secrets(&check.fields.spec).map_err(|problem| {
                    Problem::conflict(format!(
                        "It does not fit the check {}. {problem}",
                        check.fields.name
                    ))
                })?;
            }
            draft.event(EventKind::SecretChanged, format!("{deed} the secret {name}."));
            Ok(draft.view.describe_secret(draft.view.secret(name)?))
        })
        .await
    }

    pub async fn delete_secret(
        &self,
        caller: &Caller,
        name: &SecretName,
    ) -> Result<Outcome, Problem> {
        Action::ChangeSecrets.allow(caller.role)?;
        self.change_for(caller, |draft| {
            let row = draft.view.secret(name)?.clone();
            let users = draft.view.describe_secret(&row).used_by;
            if !users.is_empty() {
                return Err(Problem::conflict(format!(
                    "{name} is in use by the check {}. Change or delete that first.",
                    list(users)
                )));
            }
            draft.put_secret(SecretRow { value: None, previous: None, ..row });
            Ok(draft.outcome(EventKind::SecretChanged, format!("Deleted the secret {name}.")))
        })
        .await
    }
}
