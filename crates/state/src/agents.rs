//! Enrolling, admitting and removing agents.

use std::collections::BTreeSet;
use std::sync::Arc;

use roost_engine::claim::FAILOVER;
use roost_model::search::{AgentField, Search};
use roost_model::words::{count, few_or_count, list, one_line};
use roost_model::{AgentAdmission, AgentName, AgentRemoval, EventKind, Labels, Outcome, Problem};
use uuid::Uuid;

use crate::access::record_token_uses;
use crate::draft::{Draft, Subject, unchanged};
use crate::grouping::pinned_to;
use crate::planning::{place_newcomers, replan};
use crate::reports::search_agents;
use crate::rows::{
    AgentRow, Link, Membership, RefusedAgentRow, RevokedAgentRow, SecretHash, TokenGrant,
};

/// An agent that asks to enrol, with a token that is valid.
#[derive(Debug, Clone)]
pub struct Applicant {
    pub name: AgentName,
    pub secret_hash: SecretHash,
    pub labels: Arc<Labels>,
    pub version: String,
    pub token: TokenGrant,
    /// The agent that has its name, as it was when it was found to be gone.
    pub predecessor: Option<Arc<AgentRow>>,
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
    for applicant in applicants {
        let is_known = draft.state().enrolled(&applicant.name, applicant.secret_hash).is_some();
        let answer = if is_known { Ok(()) } else { enrol_one(draft, applicant) };
        if answer.is_ok() && !is_known {
            names.insert(&applicant.name);
            tokens.insert(&applicant.token.name);
        }
        answers.push(answer);
    }
    if !names.is_empty() {
        place_newcomers(draft);
        record_token_uses(draft, &applicants.iter().map(|it| it.token.id).collect())?;
        let who = if names.len() <= 3 { list(names) } else { count(names.len(), "agent") };
        let reason = format!("With the token {}.", list(tokens));
        draft.event(EventKind::AgentsEnrolled, format!("{who} enrolled.")).reason = Some(reason);
    }
    Ok(answers)
}

/// Whether a token lets its agents take the name of this one, once that is gone.
pub fn may_succeed(token: &TokenGrant, holder: &AgentRow) -> bool {
    let terms = &token.enrolment;
    terms.reclaims_names || terms.ephemeral_ms.is_some() && holder.ephemeral_ms.is_some()
}

fn enrol_one(draft: &mut Draft, applicant: &Applicant) -> Result<(), NotEnrolled> {
    let Applicant { name, secret_hash, labels, version, token, predecessor } = applicant;
    if let Some(revoked) = draft.state().revoked_agents.get(secret_hash) {
        return Err(NotEnrolled::Removed(revoked.clone()));
    }
    let mut agent = AgentRow {
        token_labels: Arc::clone(&token.enrolment.labels),
        ephemeral_ms: token.enrolment.ephemeral_ms,
        group_id: token.group_id,
        ..newcomer(draft, name, *secret_hash, labels, version)
    };
    if let Some(holder) = draft.state().agents.holder_of(name).cloned() {
        let last_seen = |it: &AgentRow| (it.secret_hash, it.link.as_ref().map(Link::id));
        let is_still_gone = predecessor.as_deref().map(last_seen) == Some(last_seen(&holder))
            && draft.state().connection(&holder).is_none();
        if !(is_still_gone && may_succeed(token, &holder)) {
            return Err(NotEnrolled::NameTaken(holder.name));
        }
        revoke(draft, &holder);
        // An ephemeral agent's name only happens to come up again, and that is another host.
        if token.enrolment.reclaims_names {
            inherit(&mut agent, &holder);
        }
    }
    add_agent(draft, agent);
    Ok(())
}

fn newcomer(
    draft: &Draft,
    name: &AgentName,
    secret_hash: SecretHash,
    labels: &Arc<Labels>,
    version: &str,
) -> AgentRow {
    AgentRow {
        name: name.clone(),
        secret_hash,
        labels: Arc::default(),
        host_labels: Arc::clone(labels),
        token_labels: Arc::default(),
        operator_labels: Arc::default(),
        group_id: None,
        membership: Membership::Enrolled,
        ephemeral_ms: None,
        failover_list: Arc::default(),
        version: one_line(version, 40),
        enrolled_at: draft.now,
        link: None,
        past_boots: Vec::new(),
        clash: None,
        facts: None,
        rev: 0,
    }
}

/// Gives a reimaged host what operators had decided about it.
fn inherit(agent: &mut AgentRow, former: &AgentRow) {
    agent.operator_labels = Arc::clone(&former.operator_labels);
    let enrolled_in = agent.group_id.or(former.enrolled_in());
    (agent.group_id, agent.membership) = match former.membership.is_pinned() {
        true => (former.group_id, Membership::Pinned { enrolled_in }),
        false => (enrolled_in, Membership::Enrolled),
    };
}

/// Adds an agent whose name is free, in the group where it belongs. It has no failover list until the newcomers
/// are placed.
fn add_agent(draft: &mut Draft, mut agent: AgentRow) {
    agent.merge_labels();
    if !agent.membership.is_pinned() {
        (agent.group_id, agent.membership) = draft.state().unpinned_place(&agent);
    }
    if let group @ Some(_) = draft.state().group_name(agent.group_id).cloned() {
        draft.note(Subject::Agent(&agent.name), "group", None, group);
    }
    draft.apply(agent);
}

pub(crate) fn revoke(draft: &mut Draft, agent: &AgentRow) {
    draft.note(Subject::Agent(&agent.name), "enrolment", Some("enrolled"), Some("revoked"));
    draft.revoke_agent(agent);
}

/// The agents that a request names or that its search finds, each once.
pub(crate) fn chosen_agents(
    draft: &Draft,
    names: &[AgentName],
    query: Option<&str>,
) -> Result<Vec<AgentName>, Problem> {
    let Some(query) = query else {
        return Ok(BTreeSet::from_iter(names).into_iter().cloned().collect());
    };
    if !names.is_empty() {
        return Err(Problem::invalid("Give either agents or query, not both."));
    }
    Search::<AgentField>::complete(query).map_err(|problem| problem.in_field("query"))?;
    let found = search_agents(draft.state(), query, draft.now)?;
    Ok(found.into_iter().map(|seen| seen.row.name.clone()).collect())
}

/// [`remove_agents`], for those that a request names or that its search finds.
pub fn remove_chosen(draft: &mut Draft, removal: &AgentRemoval) -> Result<Outcome, Problem> {
    let names = chosen_agents(draft, &removal.agents, removal.query.as_deref())?;
    remove_agents(draft, &names)
}

/// Revokes agents and frees their names, all or none. Those that remain are evened out.
pub fn remove_agents(draft: &mut Draft, names: &[AgentName]) -> Result<Outcome, Problem> {
    let names: Vec<_> = BTreeSet::from_iter(names).into_iter().collect();
    if names.is_empty() {
        return Ok(unchanged("No agent was named or found, so none was removed."));
    }
    for name in &names {
        let agent = draft.state().agent(name)?.clone();
        revoke(draft, &agent);
    }
    replan(draft)?;
    Ok(draft
        .outcome(EventKind::AgentsRemoved, format!("Removed {}.", few_or_count(&names, "agent"))))
}

fn admit(
    draft: &mut Draft,
    row: &RefusedAgentRow,
    group: Option<Uuid>,
    replace: bool,
) -> Result<(), Problem> {
    let RefusedAgentRow { name, secret_hash, .. } = row;
    let refuse = |why: &str| Problem::conflict(format!("{name} cannot be admitted. {why}"));
    row.reason.admission().map_err(refuse)?;
    if draft.state().revoked_agents.contains_key(secret_hash) {
        return Err(refuse("It has been removed since it was refused."));
    }
    let mut agent = newcomer(draft, name, *secret_hash, &row.labels, &row.version);
    if let Some(old) = draft.state().agents.holder_of(name).cloned() {
        let holder = &old.name;
        if old.rev == draft.revision() {
            return Err(refuse("Another of the agents that you chose has the same name."));
        }
        if old.secret_hash == *secret_hash {
            return Err(refuse("It has enrolled since it was refused."));
        } else if draft.state().connection(&old).is_some() {
            return Err(refuse(&format!("The agent {holder} has that name, and is connected.")));
        } else if may_be_failing_over(draft, &old) {
            return Err(refuse(&format!(
                "The agent {holder} has that name, and has only just lost its server. Try again in a few seconds."
            )));
        } else if !replace {
            return Err(refuse(&format!(
                "The agent {holder} has that name. To remove that agent, admit this one with replace."
            )));
        }
        revoke(draft, &old);
        inherit(&mut agent, &old);
        (agent.token_labels, agent.ephemeral_ms) = (old.token_labels, old.ephemeral_ms);
    }
    if group.is_some() {
        (agent.group_id, agent.membership) = pinned_to(&agent, group);
    }

    draft.note(Subject::Agent(name), "enrolment", Some("refused"), Some("enrolled"));
    add_agent(draft, agent);
    Ok(())
}

/// Whether an agent's server has failed too recently for it to have reached another.
fn may_be_failing_over(draft: &Draft, agent: &AgentRow) -> bool {
    agent.link.as_ref().is_some_and(|link| link.end.is_none())
        && draft.now.since(draft.state().connection_changed_at(agent))
            < FAILOVER + draft.state().agents.slowdown().delay()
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
    place_newcomers(draft);
    let names = Vec::from_iter(chosen.iter().map(|row| &row.name));
    let addresses = BTreeSet::from_iter(chosen.iter().map(|row| &row.address));
    let summary = format!("Admitted {}, from {}.", few_or_count(&names, "agent"), list(addresses));
    Ok(draft.outcome(EventKind::AgentsEnrolled, summary))
}
