//! Enrols agents, many to a commit.

use std::sync::Arc;
use std::time::{Duration, Instant};

use roost_link::{Enrol, Refusal, Refused, Welcome};
use roost_model::words::{count, list, one_line};
use roost_model::{AgentName, EventKind, Problem, Role};
use roost_store::{AgentRow, SecretHash, TokenGrant};
use tokio::sync::{mpsc, oneshot};

use super::greet::{check_protocol, later, revocation};
use crate::Cloud;
use crate::ledger::{Draft, Subject};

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
    verdict: oneshot::Sender<Result<(), Refused>>,
}

impl Enrolments {
    pub fn new() -> (Self, mpsc::Receiver<Applicant>) {
        let (sender, queue) = mpsc::channel(QUEUE);
        (Self(sender), queue)
    }
}

impl Cloud {
    /// Any server with a database enrols, even one in maintenance: the list then decides where to go.
    pub(super) async fn enrol(&self, enrol: Enrol) -> Result<Welcome, Refused> {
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

    async fn agent_token(&self, enrol: &Enrol) -> Result<TokenGrant, Refused> {
        match self.ledger.token(&enrol.token).await {
            Ok(token) if token.role == Role::Agent => Ok(token),
            Ok(token) => Err(Refusal::Denied.because(format!(
                "the token {} has the {} role, and only an agent token enrols; make one with \
                 `roost token create --role agent`",
                token.name, token.role
            ))),
            Err(problem @ Problem { status: 401, .. }) => {
                Err(Refusal::Denied.because(problem.detail))
            }
            Err(problem) => Err(later(problem)),
        }
    }

    pub(crate) async fn keep_enrolling(self: Arc<Self>, mut queue: mpsc::Receiver<Applicant>) {
        let mut batch = Vec::new();
        while queue.recv_many(&mut batch, BATCH).await > 0 {
            let began = Instant::now();
            let verdicts = self.change(|draft| Ok(admit_all(draft, &batch))).await;
            let verdicts =
                verdicts.unwrap_or_else(|problem| vec![Err(later(problem)); batch.len()]);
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

fn admit_all(draft: &mut Draft, batch: &[Applicant]) -> Vec<Result<(), Refused>> {
    let mut admitted: Vec<&AgentName> = Vec::new();
    let mut tokens = Vec::new();
    let mut verdicts = Vec::new();
    for applicant in batch {
        let verdict = admit(draft, applicant);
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
fn admit(draft: &mut Draft, Applicant { enrol, token, .. }: &Applicant) -> Result<bool, Refused> {
    let (name, secret_hash) = (&enrol.agent, SecretHash::of(&enrol.secret));
    if let Some(revoked) = draft.view.revoked_agents.get(&secret_hash) {
        return Err(revocation(revoked));
    }
    match draft.view.agents.get(name) {
        Some(agent) if agent.secret_hash == secret_hash => return Ok(false),
        Some(_) => {
            return Err(Refusal::Denied.because(format!(
                "the name {name} is taken by another agent; choose another --name, or have an \
                 administrator remove that agent, which frees its name"
            )));
        }
        None => {}
    }

    let group = draft.view.group_name(token.group_id).cloned();
    if group.is_some() {
        draft.note(Subject::Agent(name), "group", None, group.as_ref());
    }
    draft.put_agent(AgentRow {
        name: name.clone(),
        secret_hash,
        labels: enrol.labels.clone().into(),
        group_id: group.and(token.group_id),
        failover_list: Vec::new(),
        version: one_line(&enrol.version, 40),
        enrolled_at: draft.now,
        link: None,
        past_boots: Vec::new(),
        clash: None,
        facts: None,
        rev: 0,
    });
    Ok(true)
}
