use std::sync::atomic::{AtomicU32, Ordering};

use super::*;

/// Panics in its first rounds, fails in the next, and then works.
#[derive(Clone)]
struct Scripted {
    rounds: Arc<AtomicU32>,
    panics: u32,
    failures: u32,
}

impl Work for Scripted {
    const JOB: Job =
        Job::new("scripted", "follow its script", Duration::from_millis(5)).essential();
    /// Its rounds since it was last started.
    type Memory = u32;

    async fn round(&self, own: &mut u32) -> Round {
        let round = self.rounds.fetch_add(1, Ordering::SeqCst);
        *own += 1;
        assert!(round >= self.panics, "round {round} is broken");
        if round - self.panics < self.failures {
            return Err("the disk is busy".into());
        }
        Ok(Some(format!("It forgot {} rounds.", round + 1 - *own)))
    }
}

fn supervising(panics: u32, failures: u32) -> Supervisor {
    let supervisor = Supervisor::default();
    supervisor.spawn(Scripted { rounds: Arc::default(), panics, failures });
    supervisor
}

async fn until(supervisor: &Supervisor, holds: impl Fn(&Worker) -> bool) -> Worker {
    let waiting = async {
        loop {
            match supervisor.report(Time::default()).remove(0) {
                worker if holds(&worker) => return worker,
                _ => sleep(Duration::from_millis(1)).await,
            }
        }
    };
    tokio::time::timeout(Duration::from_secs(60), waiting).await.unwrap()
}

#[tokio::test]
async fn a_worker_that_panics_starts_again_with_a_new_memory() {
    let supervisor = supervising(2, 0);
    let worker = until(&supervisor, |it| it.summary == "It forgot 2 rounds.").await;
    assert_eq!(
        (worker.state, worker.restarts, supervisor.trouble()),
        (WorkerState::Running, 2, None)
    );
}

#[tokio::test]
async fn one_that_keeps_panicking_is_trouble_even_between_good_rounds() {
    let supervisor = supervising(MOST_PANICS, 0);
    until(&supervisor, |it| it.restarts == MOST_PANICS).await;
    until(&supervisor, |_| supervisor.statuses.lock()[0].lock().state == WorkerState::Running)
        .await;
    assert_eq!(supervisor.report(Time::default())[0].state, WorkerState::Failing);
    let cause = "its worker scripted keeps failing. It panicked: round 2 is broken".to_owned();
    assert_eq!(
        supervisor.trouble(),
        Some(WorkerTrouble { is_essential: true, is_panic: true, cause })
    );
}

#[tokio::test]
async fn an_error_shows_at_once_and_is_trouble_only_if_it_lasts() {
    let supervisor = supervising(0, u32::MAX);
    let worker = until(&supervisor, |it| it.state == WorkerState::Failing).await;
    assert_eq!(
        (&*worker.summary, worker.restarts),
        ("It cannot follow its script: the disk is busy", 0)
    );
    assert_eq!(supervisor.trouble(), None);

    supervisor.statuses.lock()[0].lock().since -= PATIENCE;
    assert!(supervisor.trouble().is_some_and(|it| it.is_essential));
    supervisor.statuses.lock()[0].lock().job.essential = false;
    assert!(supervisor.trouble().is_some_and(|it| !it.is_essential && !it.is_panic));
    supervisor.statuses.lock()[0].lock().job.has_own_finding = true;
    assert_eq!(supervisor.trouble(), None);
}

#[tokio::test]
async fn a_panic_in_a_task_is_the_worker_s() {
    let mut tasks = JoinSet::<()>::new();
    let task = tasks.spawn(async { panic!("in a task") });
    while !task.is_finished() {
        tokio::task::yield_now().await;
    }
    assert!(std::panic::catch_unwind(AssertUnwindSafe(|| finished(&mut tasks))).is_err());
}

#[test]
fn the_backoff_doubles_up_to_its_limit() {
    let waits = [1, 2, 3, 7, u32::MAX]
        .map(|failures| backoff(failures, Duration::from_secs(5)).as_millis());
    assert_eq!(waits, [100, 200, 400, 5_000, 5_000]);
}
