//! Removing agents.

use std::collections::BTreeSet;

use roost_model::action::Action;
use roost_model::words::few_or_count;
use roost_model::{AgentName, Caller, ChangeOptions, EventKind, Outcome, Problem, Proposed};

use super::unchanged;
use crate::Cloud;
use crate::ledger::Subject;

impl Cloud {
    /// Revokes agents and frees their names, all or none. Those that remain are evened out.
    pub async fn remove_agents(
        &self,
        caller: &Caller,
        names: &[AgentName],
        options: &ChangeOptions,
    ) -> Result<Proposed<Outcome>, Problem> {
        Action::RemoveAgents.allow(caller.role)?;
        let names: Vec<_> = BTreeSet::from_iter(names).into_iter().collect();
        self.propose(caller, options, |draft| {
            if names.is_empty() {
                return Ok(unchanged("No agent was named, so none was removed."));
            }
            for name in &names {
                let agent = draft.view.agent(name)?.clone();
                draft.note(Subject::Agent(name), "enrolment", Some("enrolled"), Some("revoked"));
                draft.revoke_agent(&agent);
            }
            draft.replan();
            Ok(draft.outcome(
                EventKind::AgentsRemoved,
                format!("Removed {}.", few_or_count(&names, "agent")),
            ))
        })
        .await
    }
}
