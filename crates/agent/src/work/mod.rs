//! An agent's job: its checks run on their own schedule, whether or not it has a server.

mod commands;
mod instructions;
mod schedule;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use roost_link::Assigned;
use roost_model::{CheckName, Observation};
use roost_probe::Probe;
use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::timeout;

pub(crate) use self::commands::Commands;
pub(crate) use self::instructions::Executor;
use crate::disk::DataDir;
use crate::spool::Run;

/// When the agent stops, probes that are under way get this long to finish and be spooled.
const LAST_RUNS: Duration = Duration::from_secs(2);

/// What the link asks of the checks.
#[derive(Debug)]
pub(crate) enum Request {
    Assign(Vec<Assigned>),
    /// Run a check now. The reply is dropped if the agent has no such check.
    RunNow(CheckName, oneshot::Sender<Observation>),
    Stop,
}

/// A check's task, which ends after its present run when this is dropped.
struct Running {
    assigned: Assigned,
    now: mpsc::Sender<oneshot::Sender<Observation>>,
}

struct Checks {
    running: BTreeMap<CheckName, Running>,
    tasks: JoinSet<()>,
    /// The check of each task, including those that are only finishing a run.
    task_checks: Vec<(Assigned, AbortHandle)>,
    plugin_dirs: Arc<[PathBuf]>,
    runs: mpsc::Sender<Run>,
    assignments: watch::Sender<()>,
}

/// Runs the checks that were last saved, and then whichever a server assigns.
pub(crate) async fn keep_checking(
    dir: &DataDir,
    plugin_dirs: Arc<[PathBuf]>,
    mut requests: mpsc::UnboundedReceiver<Request>,
    runs: mpsc::Sender<Run>,
) {
    let (running, tasks, task_checks, assignments) = Default::default();
    let mut checks = Checks { running, tasks, task_checks, plugin_dirs, runs, assignments };
    let mut saved = dir.checks();
    checks.assign(&saved);
    loop {
        match requests.recv().await {
            Some(Request::Assign(assigned)) => {
                checks.assign(&assigned);
                if assigned != saved {
                    match dir.save_checks(&assigned).await {
                        Ok(()) => saved = assigned,
                        Err(error) => tracing::warn!("the checks are not saved: {error}"),
                    }
                }
            }
            Some(Request::RunNow(check, reply)) => {
                let _or_the_reply_is_dropped =
                    checks.running.get(&check).map(|running| running.now.try_send(reply));
            }
            Some(Request::Stop) | None => break,
        }
    }
    checks.running.clear();
    let last_runs = async { while checks.tasks.join_next().await.is_some() {} };
    let _or_they_are_cut_short = timeout(LAST_RUNS, last_runs).await;
}

impl Checks {
    /// A check that is unchanged keeps its schedule.
    fn assign(&mut self, assigned: &[Assigned]) {
        while self.tasks.try_join_next().is_some() {}
        self.running.retain(|_, running| assigned.contains(&running.assigned));
        self.task_checks.retain(|(old, task)| {
            // The last run of a deleted check must not pass for the first of a new one of its name.
            let is_namesake = |new: &Assigned| {
                new.name == old.name && new.id.zip(old.id).is_some_and(|(new, old)| new != old)
            };
            if assigned.iter().any(is_namesake) {
                task.abort();
            }
            !task.is_finished()
        });
        self.assignments.send_replace(());
        for check @ Assigned { name, spec, .. } in assigned {
            self.running.entry(name.clone()).or_insert_with(|| {
                let (now, asked) = mpsc::channel(8);
                let probe = Probe::new(spec.clone(), Arc::clone(&self.plugin_dirs));
                let task = self.tasks.spawn(schedule::keep(
                    check.clone(),
                    probe,
                    asked,
                    self.assignments.subscribe(),
                    self.runs.clone(),
                ));
                self.task_checks.push((check.clone(), task));
                Running { assigned: check.clone(), now }
            });
        }
    }
}
