//! Carries the rollout on while this server is master, and reads the record of rollouts.

use std::time::{Duration, Instant};

use roost_model::{Page, Paging, Problem, Rollout};
use roost_state::State;
use roost_state::rollouts::{advance_rollout, current_rollout, rollout_rest};
use roost_store::rollouts;

use crate::node::Node;
use crate::supervisor::{Job, Round, Work, worker};

worker! {
    RolloutRunner { node: Node }
}

impl Work for RolloutRunner {
    const JOB: Job = Job::new("rollout", "carry a rollout on", Duration::from_millis(250));
    type Memory = Option<Instant>;

    async fn round(&self, looked_at: &mut Self::Memory) -> Round {
        if looked_at.is_some_and(|at| at.elapsed() < rollout_rest(&self.node.state())) {
            return Ok(None);
        }
        *looked_at = Some(Instant::now());
        match self.node.acting_epoch().filter(|_| self.node.state().rollout.is_some()) {
            Some(epoch) => Ok(self.node.converge_as_master(epoch, advance_rollout).await?),
            None => Ok(None),
        }
    }
}

/// The rollouts, newest first.
pub async fn list_rollouts(node: &Node, paging: Paging) -> Result<Page<Rollout>, Problem> {
    let (stored, state) = (rollouts::list(node.store(), paging).await?, node.state());
    Ok(stored.map(|rollout| under_way(&state, rollout.id).unwrap_or(rollout)))
}

pub async fn read_rollout(node: &Node, id: i64) -> Result<Rollout, Problem> {
    if let Some(rollout) = under_way(&node.state(), id) {
        return Ok(rollout);
    }
    let missing = || {
        Problem::not_found(format!(
            "There is no rollout {id}. Take an id from the list of rollouts."
        ))
    };
    Ok(rollouts::read(node.store(), id).await?.ok_or_else(missing)?.rollout)
}

/// As the state has it, so that it agrees with what this server says of the servers.
fn under_way(state: &State, id: i64) -> Option<Rollout> {
    current_rollout(state).filter(|rollout| rollout.id == id)
}
