//! Decisions that wait for the lock at the same time share it, and are stored in one transaction.
//!
//! Each sees the state that the one before it left, and has a revision of its own.
//!
//! Each also has its own answer, actor and events, and a refusal affects no other. An error of the database fails
//! the whole batch.

use std::sync::Arc;
use std::time::Duration;

use roost_model::Problem;
use roost_state::{Commit, State};
use tokio::sync::{Mutex, oneshot, watch};
use tokio::time::{Instant, timeout_at};

use super::{Journal, LONGEST_WAIT, Turn};

/// A batch takes no more decisions after this long, since a verdict may be waiting for the lock.
const OPEN_FOR: Duration = Duration::from_millis(200);

/// The batch that takes decisions, if there is one.
pub(super) type OpenBatch = Arc<Mutex<Option<Batch>>>;

#[derive(Debug)]
pub(super) struct Batch {
    turn: Turn,
    opened_at: Instant,
    commits: Vec<Commit>,
    members: Vec<oneshot::Sender<Result<(), Problem>>>,
}

impl Journal {
    /// Runs `decide` under the lock, and returns once its commit and all before it are stored. Even an answer
    /// without a commit waits for that, since it may rest on those before it.
    pub(super) async fn in_batch<T>(
        &self,
        decide: impl FnOnce(Arc<State>) -> (T, Option<Commit>),
    ) -> Result<T, Problem> {
        let deadline = Instant::now() + LONGEST_WAIT;
        let mut open = loop {
            let open = timeout_at(deadline, self.batch.lock()).await;
            let open = open.map_err(roost_store::Error::from)?;
            if open.as_ref().is_none_or(|batch| batch.opened_at.elapsed() < OPEN_FOR) {
                break open;
            }
            drop(open);
            tokio::task::yield_now().await;
        };
        let batch = match &mut *open {
            Some(batch) => batch,
            none => {
                let turn = self.take_turn(deadline).await?;
                tokio::spawn(close(Arc::clone(&self.batch), self.state.clone()));
                let (commits, members) = Default::default();
                none.insert(Batch { turn, opened_at: Instant::now(), commits, members })
            }
        };

        let state = batch.commits.last().map_or(&batch.turn.state, |last| &last.after);
        let (answer, commit) = decide(Arc::clone(state));
        batch.commits.extend(commit.filter(|commit| !commit.is_empty()));
        let (member, stored) = oneshot::channel();
        batch.members.push(member);
        drop(open);

        let stopping = |_| Problem::unavailable("This server is stopping.");
        stored.await.map_err(stopping)?.map(|()| answer)
    }
}

/// The mutex is fair, so whoever waits for it by now gets into the batch first. This is a task of its own, so
/// that a client which hangs up takes no other's change with it.
async fn close(open: OpenBatch, present: watch::Sender<Arc<State>>) {
    let Some(Batch { turn, commits, members, .. }) = open.lock().await.take() else { return };
    let outcome = turn.finish(commits, &present).await;
    for member in members {
        let _it_may_have_hung_up = member.send(outcome.clone());
    }
}
