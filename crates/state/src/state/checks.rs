//! Checks as a state holds them, and which agents each one picks.

use std::collections::BTreeSet;

use roost_model::search::{AgentField, On, Search, Term, is_glob};
use roost_model::{CheckName, CheckSpec, GroupName, Problem, RunsOn, Secret, SecretName, Time};
use uuid::Uuid;

use super::State;
use super::objects::Object;
use crate::rows::{AgentRow, CheckFields};

/// A check in the state, with its query parsed.
#[derive(Debug, Clone)]
pub struct StoredCheck {
    pub id: Uuid,
    pub fields: CheckFields,
    pub rev: i64,
    /// The named secrets that it refers to, and the credentials that are written into it.
    pub secrets: BTreeSet<SecretName>,
    pub credentials: Vec<Secret>,
    has_secret: bool,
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
            has_secret: spec.has_secret(),
            secrets: spec.secret_names(),
            credentials: spec.written_credentials().into_iter().map(Secret::from).collect(),
            search: (is_safe && spec.runs_on == RunsOn::Agents).then_some(search),
            fields,
        })
    }

    pub fn is_monitor(&self) -> bool {
        self.fields.spec.runs_on == RunsOn::Cloud
    }

    fn picks(&self, agent: &AgentRow, group: Option<&GroupName>) -> bool {
        self.search.as_ref().is_some_and(|search| search.finds(&agent.name, &agent.labels, group))
    }

    /// Results from before this are those of a deleted check or a removed agent of the same name.
    pub fn results_since(&self, agent: &AgentRow) -> Time {
        agent.enrolled_at.max(self.fields.created_at.unwrap_or_default())
    }
}

/// Whether a query picks agents only by what they cannot choose. An agent states its own labels, and
/// chooses its name when it enrols; its group counts only if it did not choose that by them.
pub fn is_beyond_agents(search: &Search<AgentField>) -> bool {
    search.terms.iter().all(|Term { on, values, .. }| match on {
        On::Field(AgentField::Group) => true,
        On::Field(AgentField::Name) => !values.iter().any(|name| is_glob(name)),
        _ => false,
    })
}

impl State {
    pub fn check(&self, name: &CheckName) -> Result<&StoredCheck, Problem> {
        self.checks
            .values()
            .find(|check| check.fields.name == *name)
            .ok_or_else(|| Problem::no_such("check", name))
    }

    /// A check's definition in the API's terms, with nothing hidden yet.
    pub fn spec_of(&self, check: &StoredCheck) -> CheckSpec {
        CheckSpec {
            group: self.group_name(check.fields.group_id).cloned(),
            sites: check
                .is_monitor()
                .then(|| check.fields.site_ids.iter().map(|site| self.site_name(*site)).collect()),
            ..check.fields.spec.clone()
        }
    }

    /// Whether a check is a monitor that this site probes.
    pub fn probes(&self, check: &StoredCheck) -> bool {
        check.is_monitor() && check.fields.site_ids.contains(&self.cloud.id)
    }

    /// Whether a check picks no agent.
    pub fn is_idle(&self, check: &StoredCheck) -> bool {
        let picks_none = |check: &&StoredCheck| {
            check.is_monitor() || !self.agents.values().any(|it| self.runs(it, check))
        };
        let idle = || self.checks.values().filter(picks_none).map(|it| it.id).collect();
        self.idle_checks.get_or_init(idle).contains(&check.id)
    }

    pub fn runs(&self, agent: &AgentRow, check: &StoredCheck) -> bool {
        check.picks(agent, self.group_name(agent.group_id)) && self.trusts(agent, check)
    }

    /// Whether a check would pick an agent, but has a secret and so does not take the host's word for its group.
    pub fn withholds(&self, agent: &AgentRow, check: &StoredCheck) -> bool {
        !self.trusts(agent, check) && check.picks(agent, self.group_name(agent.group_id))
    }

    fn trusts(&self, agent: &AgentRow, check: &StoredCheck) -> bool {
        !check.has_secret
            || check.picks(agent, self.group_name(self.group_rules().vouched_group(agent)))
    }
}
