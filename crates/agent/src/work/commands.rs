//! The commands that an agent has been given. Each is run once, and its reply kept until it expires, so
//! one that comes again after a failover is answered and not run again.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use roost_link::AgentFrame;
use roost_model::{CheckStatus, Instruction, Observation};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;
use uuid::Uuid;

use super::Request;

/// Kept past a command's expiry, in case a server is slow to see that.
const MARGIN: Duration = Duration::from_mins(1);

#[derive(Debug, Default)]
pub struct Commands {
    known: HashMap<Uuid, (Instant, Option<Observation>)>,
    running: JoinSet<(Uuid, Observation)>,
}

impl Commands {
    /// Starts a command that is new, and returns the reply to one that is done.
    pub fn take(
        &mut self,
        id: Uuid,
        instruction: Instruction,
        life: Duration,
        checks: &mpsc::UnboundedSender<Request>,
    ) -> Option<AgentFrame> {
        self.known.retain(|_, (until, _)| *until > Instant::now());
        if let Some((_, reply)) = self.known.get(&id) {
            return reply.clone().map(|observation| AgentFrame::Reply { command: id, observation });
        }
        self.known.insert(id, (Instant::now() + life + MARGIN, None));

        let (reply, observed) = oneshot::channel();
        let otherwise = match instruction {
            Instruction::RunCheck { check } => {
                let otherwise =
                    format!("this agent does not have the check {check}, or is busy running it");
                let _or_the_reply_is_dropped = checks.send(Request::RunNow(check, reply));
                otherwise
            }
            Instruction::Unknown => {
                drop(reply);
                "this agent is too old to know that command".to_owned()
            }
        };
        self.running.spawn(async move {
            (id, observed.await.unwrap_or(Observation::new(CheckStatus::Unknown, otherwise)))
        });
        None
    }

    /// The reply to the next command that finishes; `None` if none is running. Cancelling this loses nothing.
    pub async fn finished(&mut self) -> Option<AgentFrame> {
        let (id, observation) = self.running.join_next().await?.ok()?;
        if let Some((_, reply)) = self.known.get_mut(&id) {
            *reply = Some(observation.clone());
        }
        Some(AgentFrame::Reply { command: id, observation })
    }
}
