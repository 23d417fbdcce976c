//! Enrols agents, many to a commit.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use roost_link::{Enrol, Refusal, Welcome};
use roost_model::words::{count, list, one_line};
use roost_model::{AgentName, EventKind, Labels, Problem, RefusalReason, Role};
use roost_store::{AgentRow, SecretHash, TokenGrant};
use tokio::sync::{mpsc, oneshot};
use uuid::Uuid;

use super::greet::{check_protocol, later, revocation};
use super::refusals::Rejection;
use crate::Cloud;
use crate::ledger::{Draft, Subject, View};

const BATCH: usize = 500;
/// Past this many waiting, an agent is told to come back later, which costs more than its waiting does.
const QUEUE: usize = 20 * BATCH;
const LONGEST_GATHERING: Duration = Duration::from_millis(200);

#[derive(Debug)]
pub struct Enrolments(mpsc::Sender<Applicant>);

#[derive(Debug)]
pub struct Applicant {
    enrol: Enrol,
    token: TokenGrant,
    verdict: oneshot::Sender<Result<(), Rejection>>,
}

impl Enrolments {
    pub fn new() -> (Self, mpsc::Receiver<Applicant>) {
        let (sender, queue) = mpsc::channel(QUEUE);
        (Self(sender), queue)
    }
}

impl Cloud {
    /// Any server with a database enrols, even one in maintenance: the list then decides where to go.
    pub(super) async fn enrol(&self, enrol: Enrol) -> Result<Welcome, Rejection> {
        check_protocol(enrol.protocol)?;
        let (name, secret) = (enrol.agent.clone(), SecretHash::of(&enrol.secret));
        // An agent that enrolled and died before it knew needs no token now; its own may have expired.
        if self.view().enrolled(&name, secret).is_none() {
            let token = self.agent_token(&enrol).await?;
            let busy = || {
                Refusal::Later.because(format!("{} is busy enrolling other agents", self.name()))
            };
            let (verdict, answer) = oneshot::channel();
            self.enrolments.0.try_send(Applicant { enrol, token, verdict }).map_err(|_| busy())?;
            answer.await.map_err(|_| busy())??;
        }
        let view = self.view();
        Ok(self.welcome(&view, view.agent(&name).map_err(later)?))
    }

    async fn agent_token(&self, enrol: &Enrol) -> Result<TokenGrant, Rejection> {
        let message = match self.ledger.token(&enrol.token).await {
            Ok(token) if token.role == Role::Agent => return Ok(token),
            Ok(token) => format!(
                "the token {} has the {} role, and only an agent token enrols; make one with \
                 `roost token create --role agent`",
                token.name, token.role
            ),
            Err(problem @ Problem { status: 401, .. }) => problem.detail,
            Err(problem) => return Err(later(problem).into()),
        };
        Err(Rejection::listed(RefusalReason::Token, Refusal::Denied.because(message)))
    }

    pub(crate) async fn keep_enrolling(self: Arc<Self>, mut queue: mpsc::Receiver<Applicant>) {
        let mut batch = Vec::new();
        while queue.recv_many(&mut batch, BATCH).await > 0 {
            let began = Instant::now();
            let verdicts = self.change(|draft| Ok(admit_all(draft, &batch))).await;
            let verdicts =
                verdicts.unwrap_or_else(|problem| vec![Err(later(problem).into()); batch.len()]);
            for (applicant, verdict) in batch.drain(..).zip(verdicts) {
                let _it_may_have_hung_up = applicant.verdict.send(verdict);
            }
            // Placing one newcomer takes a pass over the fleet, as placing hundreds does.
            if queue.len() < BATCH {
                tokio::time::sleep(began.elapsed().min(LONGEST_GATHERING)).await;
            }
        }
    }
}

fn admit_all(draft: &mut Draft, batch: &[Applicant]) -> Vec<Result<(), Rejection>> {
    let mut admitted: Vec<&AgentName> = Vec::new();
    let mut tokens = Vec::new();
    let mut verdicts = Vec::new();
    let mut names = AgentNames::of(&draft.view);
    for applicant in batch {
        let verdict = admit(draft, &mut names, applicant);
        if verdict == Ok(true) {
            admitted.push(&applicant.enrol.agent);
            tokens.push(&applicant.token.name);
        }
        verdicts.push(verdict.map(drop));
    }
    if !admitted.is_empty() {
        draft.place_newcomers();
        admitted.sort();
        tokens.sort();
        tokens.dedup();
        let who =
            if admitted.len() <= 3 { list(&admitted) } else { count(admitted.len(), "agent") };
        let reason = format!("With the token {}.", list(tokens));
        draft.event(EventKind::AgentsEnrolled, format!("{who} enrolled.")).reason = Some(reason);
    }
    verdicts
}

/// Returns whether the agent is new.
fn admit(
    draft: &mut Draft,
    names: &mut AgentNames,
    Applicant { enrol, token, .. }: &Applicant,
) -> Result<bool, Rejection> {
    let (name, secret_hash) = (&enrol.agent, SecretHash::of(&enrol.secret));
    if let Some(revoked) = draft.view.revoked_agents.get(&secret_hash) {
        return Err(revocation(revoked));
    }
    if draft.view.enrolled(name, secret_hash).is_some() {
        return Ok(false);
    }
    if let Some(holder) = names.holder_of(name) {
        let by = match holder == name {
            true => "another agent".to_owned(),
            false => format!("the agent {holder}, as letter case does not count"),
        };
        let refused = Refusal::Denied.because(format!(
            "the name {name} is taken by {by}; choose another --name, or have an administrator \
             remove that agent or admit this one in its place"
        ));
        return Err(Rejection::listed(RefusalReason::NameTaken, refused));
    }
    names.insert(name);
    let labels = enrol.labels.clone().into();
    draft.add_agent(name, secret_hash, labels, &enrol.version, token.group_id);
    Ok(true)
}

/// The names that agents have, for looking many up in any letter case.
#[derive(Debug)]
pub(crate) struct AgentNames(HashMap<String, Vec<AgentName>>);

impl AgentNames {
    pub fn of(view: &View) -> Self {
        let mut names = Self(HashMap::with_capacity(view.agents.len()));
        view.agents.keys().for_each(|name| names.insert(name));
        names
    }

    pub fn insert(&mut self, name: &AgentName) {
        self.0.entry(name.as_str().to_ascii_lowercase()).or_default().push(name.clone());
    }

    /// An older cloud can have several names that differ only in case. The exact one then counts.
    pub fn holder_of(&self, name: &AgentName) -> Option<&AgentName> {
        let alike = self.0.get(&name.as_str().to_ascii_lowercase())?;
        alike.iter().find(|other| *other == name).or(alike.first())
    }
}

impl Draft<'_> {
    /// Adds an agent whose name is free. It has no failover list until the newcomers are placed.
    pub(crate) fn add_agent(
        &mut self,
        name: &AgentName,
        secret_hash: SecretHash,
        labels: Arc<Labels>,
        version: &str,
        group_id: Option<Uuid>,
    ) {
        let group = self.view.group_name(group_id).cloned();
        if group.is_some() {
            self.note(Subject::Agent(name), "group", None, group.as_ref());
        }
        self.put_agent(AgentRow {
            name: name.clone(),
            secret_hash,
            labels,
            group_id: group.and(group_id),
            failover_list: Vec::new(),
            version: one_line(version, 40),
            enrolled_at: self.now,
            link: None,
            past_boots: Vec::new(),
            clash: None,
            facts: None,
            rev: 0,
        });
    }
}
