//! The workers that put on record what no single commit shows: blackouts, long outages, and the runs of windows.

use std::time::Duration;

use roost_model::words::count;
use roost_model::{Blackout, Time};
use roost_state::alerting::window_runs;
use roost_state::outage_events::{LONG_OUTAGE, record_blackout, record_outages};
use roost_state::rows::WindowRunRow;
use roost_store::availability::{committed_by, untold_outages, windows_recorded_until};

use crate::node::Node;
use crate::supervisor::{Job, Round, Work, worker};

const INTERVAL: Duration = Duration::from_millis(250);
/// Agents that were without a server together are all back within this long of each other: it outlasts their backoff.
const STRAGGLERS: Duration = Duration::from_secs(7);
/// While agents keep coming back, the first of them are told of after this long all the same.
const LONGEST_WAIT: Duration = Duration::from_mins(1);

worker! {
    BlackoutRecorder { node: Node }
}

impl Work for BlackoutRecorder {
    const JOB: Job = Job::new("record-blackouts", "record that no server was at work", INTERVAL);
    /// Those that it has yet to record.
    type Memory = Vec<Blackout>;

    async fn round(&self, pending: &mut Vec<Blackout>) -> Round {
        let node = &self.node;
        pending.extend(node.own_heartbeats.take_blackouts());
        let Some(&blackout) = pending.first().filter(|_| node.is_healthy()) else {
            return Ok(None);
        };
        let mut locked = node.journal.lock().await?;
        let is_news = locked.transaction().add_blackout(blackout).await?;
        let record = locked.decide(node.name().as_str(), |draft| {
            // Before its first server has joined, a cloud has no past.
            if is_news && !draft.state().servers.is_empty() {
                record_blackout(draft, blackout);
            }
            Ok(draft.summary())
        });
        let summary = record.await?;
        pending.remove(0);
        Ok(summary)
    }
}

worker! {
    /// Waits until agents that were long without a server are back, and tells of them all in one event.
    OutageRecorder { node: Node }
}

impl Work for OutageRecorder {
    const JOB: Job =
        Job::new("record-outages", "record which agents had no server", Duration::from_secs(1));
    /// The revision up to which it has found nothing to tell.
    type Memory = i64;

    async fn round(&self, settled: &mut i64) -> Round {
        let (node, state) = (&self.node, self.node.state());
        if node.acting_epoch().is_none() || *settled == state.cloud.revision {
            return Ok(None);
        }
        // A restored database goes back to an earlier revision.
        *settled = (*settled).min(state.cloud.revision);
        let Some((first, last)) = untold_outages(node.store(), LONG_OUTAGE, *settled).await? else {
            *settled = state.cloud.revision;
            return Ok(None);
        };
        let (now, expects_more) = (node.now(), state.unconnected().next().is_some());
        if expects_more && now.since(last) < STRAGGLERS && now.since(first) < LONGEST_WAIT {
            return Ok(None);
        }
        let mut locked = node.journal.lock().await?;
        let arrivals = locked.transaction().take_untold_outages(LONG_OUTAGE).await?;
        let record = locked.decide(node.name().as_str(), |draft| {
            record_outages(draft, &arrivals);
            Ok(draft.summary())
        });
        Ok(record.await?)
    }
}

worker! {
    /// Keeps what each maintenance window covered and when, since a window can be edited or deleted afterwards.
    WindowRecorder { node: Node }
}

#[derive(Debug)]
pub struct LastLook {
    epoch: i64,
    at: Time,
    runs: Vec<WindowRunRow>,
}

impl Work for WindowRecorder {
    const JOB: Job = Job::new("record-windows", "record which maintenance windows run", INTERVAL);
    type Memory = Option<LastLook>;

    async fn round(&self, last: &mut Option<LastLook>) -> Round {
        let (node, now) = (&self.node, self.node.now());
        let Some(epoch) = node.acting_epoch() else { return Ok(None) };
        let known = last.as_ref().filter(|last| last.epoch == epoch);
        // Windows also run while there is no master, so a new one goes on where the record ends.
        let since = match known {
            Some(known) => known.at,
            None => windows_recorded_until(node.store()).await?,
        }
        .min(now);
        let mut found = window_runs(&node.state(), since, now);
        found
            .retain(|(run, _)| run.ended_at > now || known.is_none_or(|it| !it.runs.contains(run)));
        let running = Vec::from_iter(
            found.iter().map(|(run, _)| run.clone()).filter(|run| run.ended_at > now),
        );
        let mut summary = None;
        if known.is_none_or(|known| known.runs != running) || found.len() > running.len() {
            let mut runs = Vec::new();
            for (run, saved_in) in found {
                // A window may be given a start in the past, and excuses nothing from before it was saved.
                let saved_at = committed_by(node.store(), saved_in).await?.unwrap_or(since);
                let began_at = run.began_at.max(saved_at.clamp(since, now));
                if began_at < run.ended_at {
                    runs.push(WindowRunRow { began_at, ..run });
                }
            }
            let mut fenced = node.store().as_master(epoch).await?;
            fenced.replace_window_runs(&runs, now).await?;
            fenced.commit().await?;
            summary = Some(format!("It recorded {}.", count(runs.len(), "window run")));
        }
        *last = Some(LastLook { epoch, at: now, runs: running });
        Ok(summary)
    }
}
