//! The master's small chores: it purges old history and results behind the fence, and closes rebalances.

use std::time::{Duration, Instant};

use roost_engine::liveness::LOOK_INTERVAL;
use roost_model::words::{count, span};
use roost_model::{Setting, Time};
use roost_state::alerting::receivers_in_use;
use roost_state::departures::forget_removals;
use roost_state::pacing::close_rebalance;
use roost_state::sessions::ids_with_uses;
use roost_state::settings::{audit_cutoff, cutoff};
use roost_store::{liveness, purge, size};
use tokio::time::sleep;

use crate::node::Node;
use crate::storage::StorageHealth;
use crate::supervisor::{Job, Round, Work, worker};

const INTERVAL: Duration = Duration::from_mins(1);
/// Purging is behind if the oldest result is more overdue after this long than it was before.
const PROGRESS_SPAN: Duration = Duration::from_secs(10);
/// A rolling upgrade may put purging off for this long before that is an alert.
const UPGRADE: Duration = Duration::from_hours(24);

worker! {
    /// Purges at the beginning of each term, and every minute of it.
    Purger { node: Node, storage: StorageHealth }
}

#[derive(Debug, Default)]
pub struct PurgeMemory {
    /// The epoch and the time of the last purge that worked.
    last: Option<(i64, Instant)>,
    overdue: Option<(Instant, Duration)>,
}

impl Work for Purger {
    const JOB: Job = Job::new("purge", "purge old history and results", Duration::from_secs(2));
    type Memory = PurgeMemory;

    async fn round(&self, PurgeMemory { last, overdue }: &mut PurgeMemory) -> Round {
        let Some(epoch) = self.node.acting_epoch() else {
            self.storage.note_purging(None);
            return Ok(None);
        };
        let (interval, began) =
            (INTERVAL.min(self.node.state().setting(Setting::ResultRetention)), Instant::now());
        if last.is_some_and(|(done_in, at)| done_in == epoch && at.elapsed() < interval) {
            return Ok(None);
        }
        let purged = self.purge(epoch, overdue).await.inspect_err(|error| {
            let is_own_fault =
                self.node.is_healthy() && !matches!(error, roost_store::Error::Deposed(_));
            self.storage.note_purging(
                is_own_fault.then(|| format!("Old results cannot be purged: {error}.")),
            );
        })?;
        self.node.converge_as_master(epoch, forget_removals).await?;
        *last = Some((epoch, began));
        Ok(Some(format!("It deleted {}.", count(purged as usize, "old row"))))
    }

    async fn wait(&self, _: &mut PurgeMemory) {
        sleep(LOOK_INTERVAL).await;
    }
}

impl Purger {
    async fn purge(
        &self,
        epoch: i64,
        overdue: &mut Option<(Instant, Duration)>,
    ) -> roost_store::Result<u64> {
        let (store, now) = (self.node.store(), self.node.now());
        let began = Instant::now();
        let mut purged = 0;
        while let rows @ 1.. = self.purge_batch(epoch, now).await? {
            purged += rows;
            self.watch_progress(overdue).await?;
            // On SQLite this is when others get their turn to write.
            sleep(Duration::from_millis(10)).await;
        }
        if began.elapsed() < PROGRESS_SPAN {
            *overdue = None;
            self.storage.note_purging(self.purging_put_off());
        }

        let size = size::measure(store).await?;
        store.reclaim_space().await?;
        // This adds rows, so on a full disk it must come after the space has been reclaimed.
        let mut fenced = store.as_master(epoch).await?;
        fenced.record_size(now, size.bytes).await?;
        fenced.record_revision(now).await?;
        fenced.commit().await?;
        let live: Vec<_> =
            self.node.state().live_servers().map(|server| server.incarnation).collect();
        liveness::sweep_incarnations(store, &live, now - Duration::from_hours(1)).await?;
        Ok(purged)
    }

    /// Says how many rows it deleted. The settings are read for each batch, so a longer retention stops
    /// a purge that is under way.
    async fn purge_batch(&self, epoch: i64, now: Time) -> roost_store::Result<u64> {
        let state = self.node.state();
        let mut fenced = self.node.store().as_master(epoch).await?;
        let mut purged = 0;
        if let Some(cutoff) = cutoff(&state, Setting::ResultRetention, now) {
            purged += fenced.purge_results(cutoff).await?;
        }
        // History takes a statement for each of many tables, which would slow a large purge of results.
        if purged == 0
            && let Some(cutoff) = cutoff(&state, Setting::Retention, now)
        {
            purged += fenced.purge_history(cutoff, audit_cutoff(&state, now)).await?;
        }
        // The rest is small, and can wait for the last batch.
        if purged == 0 {
            purged += fenced.purge_removals(now).await?;
            purged += fenced.purge_uses(&ids_with_uses(&state, now), now).await?;
            purged += fenced.purge_receivers(&receivers_in_use(&state)).await?;
            if let Some(cutoff) = cutoff(&state, Setting::Retention, now) {
                purged += fenced.purge_revoked_agents(cutoff).await?;
                purged += fenced.purge_streams(cutoff).await?;
            }
        }
        fenced.commit().await.map(|()| purged)
    }

    /// `overdue` is how far past its retention the oldest result was, and when that was measured.
    async fn watch_progress(
        &self,
        overdue: &mut Option<(Instant, Duration)>,
    ) -> roost_store::Result<()> {
        if overdue.is_some_and(|(at, _)| at.elapsed() < PROGRESS_SPAN) {
            return Ok(());
        }
        let (oldest, now) = (purge::oldest_result(self.node.store()).await?, self.node.now());
        let cutoff = cutoff(&self.node.state(), Setting::ResultRetention, now);
        let by = cutoff.zip(oldest).map_or(Duration::ZERO, |(cutoff, oldest)| cutoff.since(oldest));
        let is_behind =
            overdue.replace((Instant::now(), by)).is_some_and(|(_, before)| by > before);
        self.storage.note_purging(is_behind.then(|| {
            format!(
                "Results expire faster than they are purged; the oldest is {} overdue.",
                span(by)
            )
        }));
        Ok(())
    }

    fn purging_put_off(&self) -> Option<String> {
        let is_put_off =
            cutoff(&self.node.state(), Setting::ResultRetention, self.node.now()).is_none();
        (is_put_off && self.node.own_heartbeats.uptime() > UPGRADE).then(|| {
            "Nothing is purged while the servers run different versions. Upgrade or remove the \
             others, or set the retention in the cloud's settings."
                .to_owned()
        })
    }
}

worker! {
    RebalanceCloser { node: Node }
}

impl Work for RebalanceCloser {
    const JOB: Job = Job::new("close-rebalance", "close a rebalance", Duration::from_millis(500));
    type Memory = ();

    async fn round(&self, (): &mut ()) -> Round {
        let Some(epoch) = self.node.acting_epoch() else { return Ok(None) };
        Ok(self.node.converge_as_master(epoch, close_rebalance).await?)
    }
}
