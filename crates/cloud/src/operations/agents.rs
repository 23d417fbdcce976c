//! Removing agents.

use std::collections::BTreeSet;

use roost_model::action::Action;
use roost_model::{AgentName, Caller, EventKind, Outcome, Problem};

use super::{few_or_count, unchanged};
use crate::Cloud;
use crate::ledger::Subject;

impl Cloud {
    /// Revokes agents and frees their names, all or none. Those that remain are evened out.
    pub async fn remove_agents(
        &self,
        caller: &Caller,
        names: &[AgentName],
    ) -> Result<Outcome, Problem> {
        Action::RemoveAgents.allow(caller.role)?;
        let names: Vec<_> = BTreeSet::from_iter(names).into_iter().collect();
        if names.is_empty() {
            return Ok(unchanged("No agent was named, so none was removed."));
        }
        self.change_for(caller, |draft| {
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
