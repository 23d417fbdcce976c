//! Removing agents, and admitting those that were refused.

use std::collections::BTreeSet;
use std::sync::Arc;

use roost_model::action::Action;
use roost_model::words::{few_or_count, list};
use roost_model::{
    AgentAdmission, AgentName, Caller, ChangeOptions, EventKind, Outcome, Problem, Proposed,
};
use roost_store::{AgentRow, RefusedAgentRow};
use uuid::Uuid;

use super::unchanged;
use crate::Cloud;
use crate::ledger::{Draft, Subject};
use crate::links::AgentNames;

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

    /// Enrols refused agents with the secrets that they showed, all or none. Each connects at its next try.
    pub async fn admit_agents(
        &self,
        caller: &Caller,
        AgentAdmission { mut ids, group, replace }: AgentAdmission,
    ) -> Result<Outcome, Problem> {
        Action::AdmitAgents.allow(caller.role)?;
        if ids.is_empty() {
            return Ok(unchanged("No agent was named, so none was admitted."));
        }
        ids.sort();
        ids.dedup();
        let mut draft = self.begin(&caller.name).await?;
        let mut refused = draft.transaction()?.take_refused_agents(&ids).await?;
        refused.sort_by(|a, b| a.name.cmp(&b.name));
        draft
            .conclude(|draft| {
                if let Some(id) = ids.iter().find(|id| refused.iter().all(|row| row.id != **id)) {
                    return Err(Problem::not_found(format!("No refused agent has the id {id}.")));
                }
                let group =
                    group.map(|name| draft.view.group(&name).map(|it| it.id)).transpose()?;
                let mut names = AgentNames::of(&draft.view);
                for row in &refused {
                    admit(draft, &mut names, row, group, replace)?;
                }
                draft.place_newcomers();

                let admitted: Vec<_> = refused.iter().map(|row| &row.name).collect();
                let addresses: BTreeSet<_> = refused.iter().map(|row| &row.address).collect();
                let summary = format!(
                    "Admitted {}, from {}.",
                    few_or_count(&admitted, "agent"),
                    list(addresses)
                );
                Ok(draft.outcome(EventKind::AgentsEnrolled, summary))
            })
            .await
    }
}

fn admit(
    draft: &mut Draft,
    names: &mut AgentNames,
    row: &RefusedAgentRow,
    mut group: Option<Uuid>,
    replace: bool,
) -> Result<(), Problem> {
    let RefusedAgentRow { name, secret_hash, .. } = row;
    let refuse = |why: &str| Problem::conflict(format!("{name} cannot be admitted. {why}"));
    row.reason.admission().map_err(refuse)?;
    if draft.view.revoked_agents.contains_key(secret_hash) {
        return Err(refuse("It has been removed since it was refused."));
    }
    if let Some(holder) = names.holder_of(name) {
        let is_new = |old: &&Arc<AgentRow>| old.rev > draft.base().cloud.revision;
        let Some(old) = draft.view.agents.get(holder).filter(|old| !is_new(old)).cloned() else {
            return Err(refuse("Another of the agents that you chose has the same name."));
        };
        if old.secret_hash == *secret_hash {
            return Err(refuse("It has enrolled since it was refused."));
        } else if draft.view.connection(&old).is_some() {
            return Err(refuse(&format!("The agent {holder} has that name, and is connected.")));
        } else if !replace {
            return Err(refuse(&format!(
                "The agent {holder} has that name. To revoke that agent, admit this one with replace."
            )));
        }
        draft.note(Subject::Agent(holder), "enrolment", Some("enrolled"), Some("revoked"));
        draft.revoke_agent(&old);
        group = group.or(old.group_id);
    }
    names.insert(name);
    draft.note(Subject::Agent(name), "enrolment", Some("refused"), Some("enrolled"));
    draft.add_agent(name, *secret_hash, Arc::clone(&row.labels), &row.version, group);
    Ok(())
}
