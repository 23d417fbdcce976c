//! Saving and deleting checks, and which agents each one picks.

use std::collections::BTreeSet;

use roost_link::Assigned;
use roost_model::action::Action;
use roost_model::search::{AgentField, Search};
use roost_model::{
    AgentName, Caller, Check, CheckName, CheckSpec, EventKind, GroupName, Labels, Outcome, Problem,
    Role, RunsOn, Secret, SecretName, Time,
};
use roost_store::{AgentRow, CheckFields};
use serde_json::{Map, Value};
use uuid::Uuid;

use super::secrets::is_beyond_agents;
use crate::Cloud;
use crate::ledger::{Draft, Object, Subject, View};

/// All of an agent's checks travel in one frame.
const MOST_AGENT_CHECKS: usize = 200;
const MOST_MONITORS: usize = 1_000;

/// A check in the view, with its query parsed.
#[derive(Debug, Clone)]
pub struct StoredCheck {
    pub id: Uuid,
    pub fields: CheckFields,
    pub rev: i64,
    /// The named secrets that it refers to, and the credentials that are written into it.
    pub(super) secrets: BTreeSet<SecretName>,
    pub(super) credentials: Vec<Secret>,
    /// `None` if it must go to no agent.
    search: Option<Search<AgentField>>,
}

impl StoredCheck {
    pub fn read(object: &Object) -> Option<Self> {
        let (row, fields): (_, CheckFields) = (&object.row, object.read()?);
        let (spec, search) = (&fields.spec, fields.spec.search().ok()?);
        let is_safe = !spec.has_secret() || is_beyond_agents(&search);
        Some(Self {
            id: row.id,
            rev: row.rev,
            secrets: spec.secret_names(),
            credentials: spec.written_credentials().into_iter().map(Secret::from).collect(),
            search: (is_safe && spec.runs_on == RunsOn::Agents).then_some(search),
            fields,
        })
    }

    pub fn is_monitor(&self) -> bool {
        self.fields.spec.runs_on == RunsOn::Cloud
    }

    fn picks(&self, name: &AgentName, labels: &Labels, group: Option<&GroupName>) -> bool {
        self.search.as_ref().is_some_and(|search| {
            search.terms.iter().all(|it| it.holds_for_identity(name, labels, group) == Some(true))
        })
    }

    /// Results from before this are those of a deleted check or a removed agent of the same name.
    pub fn results_since(&self, agent: &AgentRow) -> Time {
        agent.enrolled_at.max(self.fields.created_at.unwrap_or_default())
    }
}

impl View {
    pub(crate) fn check(&self, name: &CheckName) -> Result<&StoredCheck, Problem> {
        self.checks
            .values()
            .find(|check| check.fields.name == *name)
            .ok_or_else(|| Problem::no_such("check", name))
    }

    /// A check's definition in the API's terms, with nothing hidden yet.
    pub(crate) fn spec_of(&self, check: &StoredCheck) -> CheckSpec {
        CheckSpec {
            group: self.group_name(check.fields.group_id).cloned(),
            sites: check
                .is_monitor()
                .then(|| check.fields.site_ids.iter().map(|site| self.site_name(*site)).collect()),
            ..check.fields.spec.clone()
        }
    }

    /// Whether a check is a monitor that this site probes.
    pub(crate) fn probes(&self, check: &StoredCheck) -> bool {
        check.is_monitor() && check.fields.site_ids.contains(&self.cloud.id)
    }

    pub(crate) fn runs(&self, agent: &AgentRow, check: &StoredCheck) -> bool {
        check.picks(&agent.name, &agent.labels, self.group_name(agent.group_id))
    }

    /// The checks of an agent that has just said it has `labels`, which may not be on record yet.
    pub(crate) fn checks_for(&self, agent: &AgentRow, labels: &Labels) -> Vec<Assigned> {
        let picked = self
            .checks
            .values()
            .filter(|check| check.picks(&agent.name, labels, self.group_name(agent.group_id)));
        let assigned = |StoredCheck { id, fields, .. }: &StoredCheck| {
            let spec = CheckSpec { query: None, ..self.runnable(&fields.spec).ok()? };
            Some(Assigned { name: fields.name.clone(), id: Some(*id), spec })
        };
        picked.filter_map(assigned).collect()
    }
}

impl Cloud {
    /// Creates a check or, unless `only_new`, replaces its definition.
    pub async fn put_check(
        &self,
        caller: &Caller,
        name: &CheckName,
        definition: Map<String, Value>,
        only_new: bool,
    ) -> Result<Check, Problem> {
        Action::ChangeChecks.allow(caller.role)?;
        let spec = CheckSpec::from_fields(definition)?;
        self.change_for(caller, |draft| {
            if only_new && draft.view.check(name).is_ok() {
                return Err(Problem::name_taken("check", name));
            }
            draft.define_check(name, spec)
        })
        .await?;
        self.check(name, caller.role).await
    }

    /// Deletes a check. Its results stay until the retention purges them.
    pub async fn delete_check(
        &self,
        caller: &Caller,
        name: &CheckName,
    ) -> Result<Outcome, Problem> {
        Action::ChangeChecks.allow(caller.role)?;
        self.change_for(caller, |draft| draft.delete_check(name)).await
    }
}

fn check_room(view: &View, name: &CheckName, runs_on: RunsOn) -> Result<(), Problem> {
    let (most, what) = match runs_on {
        RunsOn::Agents => (MOST_AGENT_CHECKS, "checks on agents"),
        RunsOn::Cloud => (MOST_MONITORS, "monitors"),
    };
    let others = view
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

impl Draft<'_> {
    pub(crate) fn define_check(
        &mut self,
        name: &CheckName,
        mut spec: CheckSpec,
    ) -> Result<(), Problem> {
        let before = self.view.check(name).ok().cloned();
        spec.restore_hidden(before.as_ref().map(|check| &check.fields.spec))?;
        check_room(&self.view, name, spec.runs_on)?;
        let group = spec
            .group
            .as_ref()
            .map(|group| self.view.group(group))
            .transpose()
            .map_err(|_| Problem::of_field("group", "names no affinity group"))?;
        // A preference for another site's group is not shown here, and so is not this request's to drop.
        let foreign = before
            .as_ref()
            .and_then(|check| check.fields.group_id)
            .filter(|id| !self.view.groups.contains_key(id));
        let group_id = group.map(|group| group.id).or(foreign);
        let mut site_ids = match (&spec.sites, before.as_ref().filter(|check| check.is_monitor())) {
            _ if spec.runs_on == RunsOn::Agents => Vec::new(),
            (Some(names), _) => self.view.site_ids(names)?,
            (None, Some(before)) => before.fields.site_ids.clone(),
            (None, None) => vec![self.view.cloud.id],
        };
        site_ids.sort();
        // A monitor that only other sites probe uses their secrets.
        if spec.runs_on == RunsOn::Agents || site_ids.contains(&self.view.cloud.id) {
            self.view.check_secrets(&spec)?;
        }
        let created_at = match before.as_ref().filter(|check| !check.is_monitor()) {
            _ if spec.runs_on == RunsOn::Cloud => None,
            Some(before) => before.fields.created_at,
            None => Some(self.now),
        };
        let spec = CheckSpec { group: None, sites: None, ..spec };
        self.save_check(
            before.as_ref(),
            &CheckFields { name: name.clone(), spec, group_id, site_ids, created_at },
        )
    }

    pub(crate) fn delete_check(&mut self, name: &CheckName) -> Result<Outcome, Problem> {
        let check = self.view.check(name)?.clone();
        self.note_fields(name, Some(&check.fields.spec), None);
        self.author::<CheckFields>(check.id, None)?;
        Ok(self.outcome(EventKind::CheckDeleted, format!("Deleted the check {name}.")))
    }

    fn save_check(
        &mut self,
        before: Option<&StoredCheck>,
        after: &CheckFields,
    ) -> Result<(), Problem> {
        if before.is_some_and(|before| before.fields == *after) {
            return Ok(());
        }
        let (name, shown_before) = (&after.name, before.map(|check| self.view.spec_of(check)));
        // Only monitors replicate, so a check that becomes one, or stops being one, is a new object.
        let id = match before {
            Some(before) if before.fields.spec.runs_on == after.spec.runs_on => before.id,
            Some(before) => self.author::<CheckFields>(before.id, None).map(|()| Uuid::new_v4())?,
            None => Uuid::new_v4(),
        };
        self.author(id, Some(after))?;
        self.note_fields(
            name,
            shown_before.as_ref(),
            Some(&self.view.spec_of(self.view.check(name)?)),
        );
        let deed = if before.is_some() { "Changed" } else { "Created" };
        self.event(EventKind::CheckSaved, format!("{deed} the check {name}."));
        Ok(())
    }

    fn note_fields(
        &mut self,
        check: &CheckName,
        before: Option<&CheckSpec>,
        after: Option<&CheckSpec>,
    ) {
        let fields = |spec: Option<&CheckSpec>| match serde_json::to_value(spec) {
            Ok(Value::Object(fields)) => fields,
            _ => Map::new(),
        };
        let shown = |value: Option<&Value>| match value? {
            Value::Null => None,
            Value::String(text) => {
                Some(text.replace(char::is_control, " ")).filter(|text| !text.is_empty())
            }
            other => Some(other.to_string()),
        };
        // Every viewer reads events, so they say that a hidden field changed and not what it holds.
        let [public_before, public_after] = [before, after]
            .map(|spec| fields(spec.map(|spec| spec.clone().shown_to(Role::Viewer)).as_ref()));
        let (before, after) = (fields(before), fields(after));
        for field in BTreeSet::from_iter(before.keys().chain(after.keys())) {
            if shown(before.get(field)) != shown(after.get(field)) {
                let (was, is) = (shown(public_before.get(field)), shown(public_after.get(field)));
                self.note(Subject::Check(check), field, was, is);
            }
        }
    }
}
