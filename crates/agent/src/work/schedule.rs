//! Runs one check on its interval. Every probe that is begun is finished and becomes a result.

use std::time::{Duration, SystemTime};

use roost_engine::trend::Recent;
use roost_link::Assigned;
use roost_model::{Observation, Time};
use roost_probe::Probe;
use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::{Instant, sleep_until};

use crate::spool::{Course, Run};

/// A fleet's first runs of a check are spread over this long.
const FIRST_RUN: Duration = Duration::from_secs(1);

pub async fn keep(
    Assigned { name: check, id, spec }: Assigned,
    mut probe: Probe,
    mut asked: mpsc::Receiver<oneshot::Sender<Observation>>,
    mut assignments: watch::Receiver<()>,
    runs: mpsc::Sender<Run>,
) {
    let (interval, alert_after) = (spec.interval(), spec.alert_after());
    let mut due = Instant::now() + interval.min(FIRST_RUN).mul_f64(rand::random());
    // A first wait of random length keeps the fleet from probing a backend in step from then on.
    let mut wait = if interval > FIRST_RUN {
        interval.mul_f64(rand::random_range(0.25..1.0))
    } else {
        interval
    };
    let (mut recent, mut is_failing) = (Recent::default(), false);
    let (mut last_status, mut changed_at) = (None, None);
    loop {
        let reply = tokio::select! {
            biased;
            reply = asked.recv() => match reply {
                Some(reply) => Some(reply),
                None => return,
            },
            () = sleep_until(due) => None,
            // Checks are assigned on each new link. Only a run that begins after that may open an alert,
            // so one that would is brought forward.
            Ok(()) = assignments.changed() => {
                if is_failing {
                    due = due.min(Instant::now() + FIRST_RUN.mul_f64(rand::random()));
                }
                continue;
            }
        };
        let at = Time::default() + SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let (began, observation) = (std::time::Instant::now(), probe.run().await);
        let trend = recent.record(observation.status);
        if last_status.replace(observation.status).is_some_and(|last| last != observation.status) {
            changed_at = Some(std::time::Instant::now());
        }
        let course = Course { began, changed_at, trend };
        is_failing = trend.failures >= alert_after;
        match reply {
            Some(reply) => drop(reply.send(observation.clone())),
            // Runs that were missed are not made up for.
            None => due = (due + std::mem::replace(&mut wait, interval)).max(Instant::now()),
        }
        if runs.send(Run { check: check.clone(), id, at, observation, course }).await.is_err() {
            return;
        }
    }
}
