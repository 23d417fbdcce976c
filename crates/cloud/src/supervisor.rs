//! Runs a server's workers, starts one again that fails or panics, and reports on each.
//!
//! A worker is a struct that holds only the parts that it needs, with one function that does a round and says in a
//! sentence what it did. A worker that changes the state calls `converge` with a use case. That runs the use case
//! on the present state, and takes the lock only if it would change something.

use futures::FutureExt;

use std::any::Any;
use std::convert::Infallible;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use roost_model::words::one_line;
use roost_model::{Time, Worker, WorkerState};
use roost_state::rows::WorkerTrouble;
use roost_store::Result;
use tokio::runtime::Handle;
use tokio::task::{JoinError, JoinSet};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

const FIRST_BACKOFF: Duration = Duration::from_millis(100);
const LONGEST_RESTART_BACKOFF: Duration = Duration::from_secs(5);
/// A worker keeps failing if it has failed for this long without a break.
const PATIENCE: Duration = Duration::from_secs(5);
/// So does one that has panicked this often, with less than [`PANIC_MEMORY`] in between.
const MOST_PANICS: u32 = 3;
const PANIC_MEMORY: Duration = Duration::from_secs(30);

pub type Failure = Box<dyn std::error::Error + Send + Sync>;

/// A worker's summary until a round has done something or failed.
pub(crate) const NOTHING_YET: &str = "It has had nothing to do.";

/// One sentence on what a round did, or `None` if it had nothing to do.
pub type Round = Result<Option<String>, Failure>;

/// A background loop. It is started from a clone, so all that it remembers is new again after a panic.
pub trait Work: Clone + Send + 'static {
    const JOB: Job;
    /// What it keeps from one round to the next.
    type Memory: Default + Send;

    fn round(&self, memory: &mut Self::Memory) -> impl Future<Output = Round> + Send;

    /// Waits until there may be something to do.
    fn wait(&self, _memory: &mut Self::Memory) -> impl Future<Output = ()> + Send {
        sleep(Self::JOB.interval)
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Job {
    name: &'static str,
    /// It completes "cannot …".
    task: &'static str,
    /// The pause between rounds, and the longest backoff after one that failed.
    interval: Duration,
    essential: bool,
    has_own_finding: bool,
}

impl Job {
    pub const fn new(name: &'static str, task: &'static str, interval: Duration) -> Self {
        Self { name, task, interval, essential: false, has_own_finding: false }
    }

    /// A server cannot hold agents without it.
    pub const fn essential(self) -> Self {
        Self { essential: true, ..self }
    }

    /// The overview tells of each of its errors in other words, and need not name the worker too.
    pub const fn with_own_finding(self) -> Self {
        Self { has_own_finding: true, ..self }
    }
}

/// Declares a worker as the shared parts that it needs, and nothing else.
macro_rules! worker {
    ($(#[$doc:meta])* $name:ident { $($field:ident: $part:ty),+ $(,)? }) => {
        $(#[$doc])*
        #[derive(Debug, Clone)]
        pub struct $name {
            $($field: std::sync::Arc<$part>,)+
        }

        impl $name {
            pub fn new($($field: &std::sync::Arc<$part>),+) -> Self {
                Self { $($field: std::sync::Arc::clone($field),)+ }
            }
        }
    };
}
pub(crate) use worker;

#[derive(Debug, Default)]
pub struct Supervisor {
    statuses: Mutex<Vec<Arc<Mutex<WorkerStatus>>>>,
    halt: CancellationToken,
}

#[derive(Debug)]
struct WorkerStatus {
    job: Job,
    state: WorkerState,
    since: Instant,
    summary: String,
    restarts: u32,
    /// The last panic, and how many came in quick succession up to it.
    panics: Option<(Instant, u32, String)>,
}

impl Supervisor {
    pub(crate) fn spawn<W: Work>(&self, worker: W) {
        self.spawn_on(&Handle::current(), worker);
    }

    pub(crate) fn spawn_on<W: Work>(&self, runtime: &Handle, worker: W) {
        let status = Arc::new(Mutex::new(WorkerStatus {
            job: W::JOB,
            state: WorkerState::Running,
            since: Instant::now(),
            summary: NOTHING_YET.to_owned(),
            restarts: 0,
            panics: None,
        }));
        self.statuses.lock().push(Arc::clone(&status));
        let supervising = async move {
            loop {
                let Err(panic) =
                    AssertUnwindSafe(run(worker.clone(), &status)).catch_unwind().await;
                let panics = status.lock().note_panic(&*panic);
                sleep(backoff(panics, LONGEST_RESTART_BACKOFF)).await;
            }
        };
        runtime.spawn(self.halt.clone().run_until_cancelled_owned(supervising));
    }

    pub(crate) fn halt(&self) {
        self.halt.cancel();
    }

    pub(crate) fn is_halted(&self) -> bool {
        self.halt.is_cancelled()
    }

    /// In order of name.
    pub fn report(&self, now: Time) -> Vec<Worker> {
        let mut workers =
            Vec::from_iter(self.statuses.lock().iter().map(|it| it.lock().describe(now)));
        workers.sort_by(|a, b| a.name.cmp(&b.name));
        workers
    }

    /// The worst that is wrong.
    pub(crate) fn trouble(&self) -> Option<WorkerTrouble> {
        let statuses = self.statuses.lock();
        let troubles = statuses.iter().filter_map(|it| it.lock().trouble());
        troubles.max_by_key(|it| (it.is_essential, it.is_panic))
    }
}

async fn run<W: Work>(worker: W, status: &Mutex<WorkerStatus>) -> Infallible {
    let (mut memory, mut failures) = (W::Memory::default(), 0);
    loop {
        let round = worker.round(&mut memory).await;
        failures = if round.is_ok() { 0 } else { failures + 1 };
        status.lock().note(round);
        match failures {
            0 => worker.wait(&mut memory).await,
            _ => sleep(backoff(failures, W::JOB.interval)).await,
        }
    }
}

fn backoff(failures: u32, longest: Duration) -> Duration {
    (FIRST_BACKOFF * (1 << failures.saturating_sub(1).min(10))).min(longest)
}

impl WorkerStatus {
    /// A failure is logged when it begins and when it ends, and not on every try.
    fn note(&mut self, round: Round) {
        let (task, was_failing) = (self.job.task, self.state == WorkerState::Failing);
        match round {
            Ok(Some(summary)) => {
                if was_failing {
                    tracing::info!("can {task} again");
                }
                self.enter(WorkerState::Running, summary);
            }
            Ok(None) if was_failing => {
                tracing::info!("has stopped trying to {task}, for now");
                self.enter(
                    WorkerState::Running,
                    "It has had nothing to do since it last failed.".to_owned(),
                );
            }
            Ok(None) => {}
            Err(error) => {
                if !was_failing {
                    tracing::warn!("cannot {task}, and will keep trying: {error}");
                }
                self.enter(
                    WorkerState::Failing,
                    format!("It cannot {task}: {}", one_line(&error.to_string(), 300)),
                );
            }
        }
    }

    fn note_panic(&mut self, panic: &(dyn Any + Send)) -> u32 {
        let message =
            panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
        let summary = format!("It panicked: {}", one_line(message.unwrap_or("no message"), 300));
        tracing::error!("the worker {} is started again. {summary}", self.job.name);
        let count = self.recent_panics().map_or(0, |(count, _)| count) + 1;
        (self.panics, self.restarts) =
            (Some((Instant::now(), count, summary.clone())), self.restarts + 1);
        self.enter(WorkerState::Failing, summary);
        count
    }

    fn enter(&mut self, state: WorkerState, summary: String) {
        if self.state != state {
            self.since = Instant::now();
        }
        (self.state, self.summary) = (state, summary);
    }

    fn recent_panics(&self) -> Option<(u32, &String)> {
        let (at, count, summary) = self.panics.as_ref()?;
        (at.elapsed() < PANIC_MEMORY).then_some((*count, summary))
    }

    /// What it said, if it keeps panicking. It may have good rounds in between.
    fn repeated_panic(&self) -> Option<&String> {
        self.recent_panics().filter(|(count, _)| *count >= MOST_PANICS).map(|(_, summary)| summary)
    }

    fn trouble(&self) -> Option<WorkerTrouble> {
        let is_lasting = self.state == WorkerState::Failing && self.since.elapsed() >= PATIENCE;
        let panic = self.repeated_panic();
        let summary =
            panic.or((is_lasting && !self.job.has_own_finding).then_some(&self.summary))?;
        let cause = format!("its worker {} keeps failing. {summary}", self.job.name);
        Some(WorkerTrouble { is_essential: self.job.essential, is_panic: panic.is_some(), cause })
    }

    fn describe(&self, now: Time) -> Worker {
        let panic = self.repeated_panic();
        Worker {
            name: self.job.name.to_owned(),
            state: panic.map_or(self.state, |_| WorkerState::Failing),
            since: now - self.since.elapsed(),
            summary: panic.unwrap_or(&self.summary).clone(),
            essential: self.job.essential,
            restarts: self.restarts,
        }
    }
}

/// The outputs of a worker's tasks that have ended. A panic in one of them becomes the worker's.
pub fn finished<T: 'static>(tasks: &mut JoinSet<T>) -> Vec<T> {
    let output = |ended: Result<T, JoinError>| match ended.map_err(JoinError::try_into_panic) {
        Ok(output) => Some(output),
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        Err(Err(_aborted)) => None,
    };
    std::iter::from_fn(|| tasks.try_join_next()).filter_map(output).collect()
}

#[cfg(test)]
mod tests;
