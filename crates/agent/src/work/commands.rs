//! The commands that an agent has been given. Each is run once, and its reply kept until it expires, so
//! one that comes again after a failover is answered and not run again.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use roost_link::AgentFrame;
use roost_model::Instruction;
use tokio::task::JoinSet;
use uuid::Uuid;

use super::Executor;

/// Kept past a command's expiry, in case a server is slow to see that.
const MARGIN: Duration = Duration::from_mins(1);

#[derive(Debug)]
pub struct Commands {
    executor: Executor,
    known: HashMap<Uuid, (Instant, Option<AgentFrame>)>,
    running: JoinSet<(Uuid, AgentFrame)>,
}

impl Commands {
    pub fn new(executor: Executor) -> Self {
        Self { executor, known: HashMap::new(), running: JoinSet::new() }
    }

    /// Starts a command that is new, and returns the reply to one that is done.
    pub fn take(
        &mut self,
        id: Uuid,
        instruction: Instruction,
        life: Duration,
    ) -> Option<AgentFrame> {
        self.known.retain(|_, (until, _)| *until > Instant::now());
        if let Some((_, reply)) = self.known.get(&id) {
            return reply.clone();
        }
        self.known.insert(id, (Instant::now() + life + MARGIN, None));

        let executor = self.executor.clone();
        let facts =
            (instruction == Instruction::Facts).then(|| roost_probe::facts().clone().into());
        self.running.spawn(async move {
            let observation = executor.carry_out(instruction).await.bounded();
            (id, AgentFrame::Reply { command: id, observation, facts })
        });
        None
    }

    /// The reply to the next command that finishes; `None` if none is running. Cancelling this loses nothing.
    pub async fn finished(&mut self) -> Option<AgentFrame> {
        let (id, frame) = self.running.join_next().await?.ok()?;
        if let Some((_, reply)) = self.known.get_mut(&id) {
            *reply = Some(frame.clone());
        }
        Some(frame)
    }
}
