//! Enrols agents, many to a commit.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use roost_engine::beats::gathering;
use roost_link::{Enrol, Refusal};
use roost_model::words::count;
use roost_model::{AgentName, Problem, RefusalReason, Role};
use roost_state::agents::{Applicant, NotEnrolled, enrol};
use roost_state::rows::{SecretHash, TokenGrant};
use roost_store::Result;
use tokio::sync::{Notify, oneshot};
use tokio::time::sleep;

use super::claim::find_predecessor;
use super::refusals::{Rejection, check_protocol, later, revocation};
use crate::access::find_token;
use crate::node::Node;
use crate::supervisor::{Job, Round, Work, worker};

const BATCH: usize = 500;
/// Past this many waiting, an agent is told to come back later, which costs more than its waiting does.
const QUEUE: usize = 20 * BATCH;
/// After a commit, newcomers gather for as long as it took, up to this. A large fleet lets them gather longer.
const PAUSE_LIMIT: Duration = Duration::from_millis(200);

type Answer = oneshot::Sender<Result<(), Rejection>>;

/// The agents that wait to be enrolled.
#[derive(Debug, Default)]
pub struct Enrolments {
    queue: Mutex<VecDeque<(Applicant, Answer)>>,
    arrived: Notify,
}

impl Enrolments {
    /// Any server with a database enrols, even one in maintenance: the list then decides where to go.
    pub(super) async fn enrol(&self, node: &Node, request: Enrol) -> Result<(), Rejection> {
        check_protocol(request.protocol)?;
        let secret_hash = SecretHash::of(&request.secret);
        // An agent that enrolled and died before it knew needs no token now; its own may have expired.
        if node.state().enrolled(&request.agent, secret_hash).is_some() {
            return Ok(());
        }
        let token = agent_token(node, &request).await?;
        let predecessor = Box::pin(find_predecessor(node, &request.agent, &token)).await?;
        let Enrol { agent: name, labels, version, .. } = request;
        let applicant =
            Applicant { name, secret_hash, labels: labels.into(), version, token, predecessor };
        let (answer, answered) = oneshot::channel();
        if let Some(mut queue) = Some(self.queue.lock()).filter(|queue| queue.len() < QUEUE) {
            queue.push_back((applicant, answer));
        } else {
            drop(answer);
        }
        self.arrived.notify_one();
        let busy =
            || Refusal::Later.because(format!("{} is busy enrolling other agents", node.name()));
        answered.await.map_err(|_| busy())?
    }
}

async fn agent_token(node: &Node, enrol: &Enrol) -> Result<TokenGrant, Rejection> {
    let message = match find_token(&node.journal, &enrol.token).await {
        Ok(token) if token.role == Role::Agent => return Ok(token),
        Ok(token) => format!(
            "the token {} has the {} role, and only an agent token enrols; make one with \
             `roost token create --role agent`, and note that ROOST_TOKEN overrides a settings file",
            token.name, token.role
        ),
        Err(problem @ Problem { status: 401, .. }) => problem.detail,
        Err(problem) => return Err(later(problem).into()),
    };
    Err(Rejection::listed(RefusalReason::Token, Refusal::Denied.because(message)))
}

worker! {
    Enroller { node: Node, enrolments: Enrolments }
}

impl Work for Enroller {
    const JOB: Job = Job::new("enrol", "enrol agents", PAUSE_LIMIT);
    /// How long the last commit took.
    type Memory = Duration;

    async fn round(&self, took: &mut Duration) -> Round {
        let next = std::iter::from_fn(|| self.enrolments.queue.lock().pop_front());
        let ((applicants, answers), began): ((Vec<_>, Vec<_>), _) =
            (next.take(BATCH).unzip(), Instant::now());
        if applicants.is_empty() {
            *took = Duration::ZERO;
            return Ok(None);
        }
        let outcome = self
            .node
            .journal
            .plan(self.node.name().as_str(), |draft| enrol(draft, &applicants))
            .await;
        *took = began.elapsed();
        for (place, (applicant, answer)) in applicants.iter().zip(answers).enumerate() {
            let _it_may_have_hung_up = answer.send(match &outcome {
                Ok(verdicts) => {
                    verdicts[place].as_ref().copied().map_err(|why| rejection(&applicant.name, why))
                }
                Err(problem) => Err(later(problem.clone()).into()),
            });
        }
        Ok(Some(format!("It answered {}.", count(outcome?.len(), "enrolment"))))
    }

    async fn wait(&self, took: &mut Duration) {
        let waiting = self.enrolments.queue.lock().len();
        match (waiting, took.is_zero()) {
            (BATCH.., _) => {}
            (_, true) => self.enrolments.arrived.notified().await,
            // A commit holds the lock for as many round trips with one newcomer as with hundreds.
            (_, false) => {
                let least = gathering(self.node.state().agents.slowdown());
                sleep(PAUSE_LIMIT.min(*took).max(least)).await;
            }
        }
    }
}

fn rejection(name: &AgentName, why: &NotEnrolled) -> Rejection {
    let by = match why {
        NotEnrolled::Removed(revoked) => return revocation(revoked),
        NotEnrolled::NameTaken(holder) if holder == name => "another agent".to_owned(),
        NotEnrolled::NameTaken(holder) => {
            format!("the agent {holder}, as letter case does not count")
        }
    };
    let refused = Refusal::Denied.because(format!(
        "the name {name} is taken by {by}; choose another --name, or have an administrator \
         remove that agent or admit this one in its place"
    ));
    Rejection::listed(RefusalReason::NameTaken, refused)
}
