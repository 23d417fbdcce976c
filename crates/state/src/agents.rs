//! Enrolling, admitting and removing agents.

use std::collections::BTreeSet;
use std::sync::Arc;

use roost_model::words::{count, few_or_count, list, one_line};
use roost_model::{AgentAdmission, AgentName, EventKind, Labels, Outcome, Problem};
use uuid::Uuid;

use crate::draft::{Draft, Subject, unchanged};
use crate::planning::{place_newcomers, replan};
use crate::rows::{AgentRow, RefusedAgentRow, RevokedAgentRow, SecretHash, TokenGrant};

/// An agent that asks to enrol, with a token that is valid.
#[derive(Debug, Clone)]
pub struct Applicant {
    pub name: AgentName,
    pub secret_hash: SecretHash,
    pub labels: Arc<Labels>,
    pub version: String,
    pub token: TokenGrant,
}

#[derive(Debug, Clone, PartialEq)]
pub enum NotEnrolled {
    Removed(RevokedAgentRow),
    /// This agent has the name, perhaps in another letter case.
    NameTaken(AgentName),
}

/// Enrols those that it can, and answers for each. One that is enrolled already is not refused.
pub fn enrol(
    draft: &mut Draft,
    applicants: &[Applicant],
) -> Result<Vec<Result<(), NotEnrolled>>, Problem> {
    let (mut names, mut tokens, mut answers) = (BTreeSet::new(), BTreeSet::new(), Vec::new());
    for Applicant { name, secret_hash, labels, version, token } in applicants {
        let state = draft.state();
        answers.push(match (state.revoked_agents.get(secret_hash), state.agents.holder_of(name)) {
            (Some(revoked), _) => Err(NotEnrolled::Removed(revoked.clone())),
            _ if state.enrolled(name, *secret_hash).is_some() => Ok(()),
            (None, Some(holder)) => Err(NotEnrolled::NameTaken(holder.name.clone())),
            (None, None) => {
                add_agent(draft, name, *secret_hash, Arc::clone(labels), version, token.group_id);
                names.insert(name);
                tokens.insert(&token.name);
                Ok(())
            }
        });
    }
    if !names.is_empty() {
        place_newcomers(draft)?;
        let who = if names.len() <= 3 { list(names) } else { count(names.len(), "agent") };
        let reason = format!("With the token {}.", list(tokens));
        draft.event(EventKind::AgentsEnrolled, format!("{who} enrolled.")).reason = Some(reason);
    }
    Ok(answers)
}

/// Adds an agent whose name is free. It has no failover list until the newcomers are placed.
fn add_agent(
    draft: &mut Draft,
    name: &AgentName,
    secret_hash: SecretHash,
    labels: Arc<Labels>,
    version: &str,
    group_id: Option<Uuid>,
) {
    let group = draft.state().group_name(group_id).cloned();
    if group.is_some() {
        draft.note(Subject::Agent(name), "group", None, group.as_ref());
    }
    draft.apply(AgentRow {
        name: name.clone(),
        secret_hash,
        labels,
        group_id: group.and(group_id),
        failover_list: Vec::new(),
        version: one_line(version, 40),
        enrolled_at: draft.now,
        link: None,
        past_boots: Vec::new(),
        clash: None,
        facts: None,
        rev: 0,
    });
}

/// Revokes agents and frees their names, all or none. Those that remain are evened out.
pub fn remove_agents(draft: &mut Draft, names: &[AgentName]) -> Result<Outcome, Problem> {
    let names: Vec<_> = BTreeSet::from_iter(names).into_iter().collect();
    if names.is_empty() {
        return Ok(unchanged("No agent was named, so none was removed."));
    }
    for name in &names {
        let agent = draft.state().agent(name)?.clone();
        draft.note(Subject::Agent(name), "enrolment", Some("enrolled"), Some("revoked"));
        draft.revoke_agent(&agent);
    }
    replan(draft)?;
    Ok(draft
        .outcome(EventKind::AgentsRemoved, format!("Removed {}.", few_or_count(&names, "agent"))))
}

fn admit(
    draft: &mut Draft,
    row: &RefusedAgentRow,
    mut group: Option<Uuid>,
    replace: bool,
) -> Result<(), Problem> {
    let RefusedAgentRow { name, secret_hash, .. } = row;
    let refuse = |why: &str| Problem::conflict(format!("{name} cannot be admitted. {why}"));
    row.reason.admission().map_err(refuse)?;
    if draft.state().revoked_agents.contains_key(secret_hash) {
        return Err(refuse("It has been removed since it was refused."));
    }
    if let Some(old) = draft.state().agents.holder_of(name).cloned() {
        let holder = &old.name;
        if old.rev == draft.revision() {
            return Err(refuse("Another of the agents that you chose has the same name."));
        }
        if old.secret_hash == *secret_hash {
            return Err(refuse("It has enrolled since it was refused."));
        } else if draft.state().connection(&old).is_some() {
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

    draft.note(Subject::Agent(name), "enrolment", Some("refused"), Some("enrolled"));
    add_agent(draft, name, *secret_hash, Arc::clone(&row.labels), &row.version, group);
    Ok(())
}

/// Enrols refused agents with the secrets that they showed, all or none. Each connects at its next try.
pub fn admit_agents(
    draft: &mut Draft,
    AgentAdmission { ids, group, replace }: &AgentAdmission,
    refused: &[RefusedAgentRow],
) -> Result<Outcome, Problem> {
    if ids.is_empty() {
        return Ok(unchanged("No agent was named, so none was admitted."));
    }
    let find = |id: &Uuid| {
        let missing = || Problem::not_found(format!("No refused agent has the id {id}."));
        refused.iter().find(|row| row.id == *id).ok_or_else(missing)
    };
    let mut chosen =
        BTreeSet::from_iter(ids).into_iter().map(find).collect::<Result<Vec<_>, _>>()?;
    chosen.sort_by_key(|row| &row.name);
    let group = group.as_ref().map(|name| draft.state().group(name).map(|it| it.id)).transpose()?;
    chosen.iter().try_for_each(|row| admit(draft, row, group, *replace))?;
    place_newcomers(draft)?;
    let names = Vec::from_iter(chosen.iter().map(|row| &row.name));
    let addresses = BTreeSet::from_iter(chosen.iter().map(|row| &row.address));
    let summary = format!("Admitted {}, from {}.", few_or_count(&names, "agent"), list(addresses));
    Ok(draft.outcome(EventKind::AgentsEnrolled, summary))
}
