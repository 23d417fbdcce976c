//! What only the master does: it purges old history and results, behind the fence.

use std::sync::Arc;
use std::time::{Duration, Instant};

use roost_engine::liveness::LOOK_INTERVAL;
use roost_model::words::span;
use roost_model::{Setting, Time, VERSION};
use roost_store::Error;
use tokio::time::sleep;

use crate::Cloud;
use crate::ledger::View;
use crate::trouble::Trouble;

const INTERVAL: Duration = Duration::from_mins(1);
const RETRY: Duration = Duration::from_secs(2);
/// Purging is behind if the oldest result is more overdue after this long than it was before.
const PROGRESS_SPAN: Duration = Duration::from_secs(10);
/// A rolling upgrade may put purging off for this long before that is an alert.
const UPGRADE: Duration = Duration::from_hours(24);

impl View {
    /// The time before which a retention lets go. A default does not count while a server has another
    /// version, since that server may have a flag for a longer time which it has not stored.
    fn cutoff(&self, retention: Setting, now: Time) -> Option<Time> {
        let is_agreed =
            self.is_set(retention) || self.servers.values().all(|it| it.version == VERSION);
        is_agreed.then(|| now - self.setting(retention))
    }
}

impl Cloud {
    /// Does the chores at the beginning of each term, and every minute of it.
    pub(super) async fn keep_house(self: Arc<Self>) {
        let mut trouble = Trouble::with("purge old history and results");
        let mut last: Option<(i64, Instant)> = None;
        let mut overdue = None;
        loop {
            sleep(LOOK_INTERVAL).await;
            let Some(epoch) = self.acting_epoch() else {
                self.storage.note_purging(None);
                continue;
            };
            let interval = INTERVAL.min(self.view().setting(Setting::ResultRetention));
            if last.is_some_and(|(done_in, at)| done_in == epoch && at.elapsed() < interval) {
                continue;
            }
            last = Some((epoch, Instant::now()));
            let done = self.do_chores(epoch, &mut overdue).await;
            if let Err(error) = &done {
                let is_own_fault = self.is_healthy() && !matches!(error, Error::Deposed(_));
                let cause = format!("Old results cannot be purged: {error}.");
                self.storage.note_purging(is_own_fault.then_some(cause));
                last = None;
                sleep(RETRY).await;
            }
            trouble.note(done);
        }
    }

    async fn do_chores(
        &self,
        epoch: i64,
        overdue: &mut Option<(Instant, Duration)>,
    ) -> roost_store::Result<()> {
        let (store, now) = (self.ledger.store(), self.ledger.now());
        let began = Instant::now();
        while self.purge_batch(epoch, now).await? > 0 {
            self.watch_progress(overdue).await?;
            // On SQLite this is when others get their turn to write.
            sleep(Duration::from_millis(10)).await;
        }
        if began.elapsed() < PROGRESS_SPAN {
            *overdue = None;
            self.storage.note_purging(self.purging_put_off());
        }

        let size = store.size().await?;
        store.reclaim_space().await?;
        // This adds rows, so on a full disk it must come after the space has been reclaimed.
        let mut fenced = store.as_master(epoch).await?;
        fenced.record_size(now, size.bytes).await?;
        fenced.record_revision(now).await?;
        fenced.commit().await?;
        let live: Vec<_> = self.view().live_servers().map(|server| server.incarnation).collect();
        store.sweep_incarnations(&live, now - Duration::from_hours(1)).await
    }

    /// Says how many rows it deleted. The settings are read for each batch, so a longer retention stops
    /// a purge that is under way.
    async fn purge_batch(&self, epoch: i64, now: Time) -> roost_store::Result<u64> {
        let view = self.view();
        let mut fenced = self.ledger.store().as_master(epoch).await?;
        let mut purged = 0;
        if let Some(cutoff) = view.cutoff(Setting::ResultRetention, now) {
            purged += fenced.purge_results(cutoff).await?;
        }
        if let Some(cutoff) = view.cutoff(Setting::Retention, now) {
            purged += fenced.purge_history(cutoff).await?;
        }
        // The rest is small, and can wait for the last batch.
        if purged == 0 {
            purged += fenced.purge_removals(now).await?;
            purged += fenced.purge_receivers(&view.receivers_in_use()).await?;
            if let Some(cutoff) = view.cutoff(Setting::Retention, now) {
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
        let (oldest, now) = (self.ledger.store().oldest_result().await?, self.ledger.now());
        let cutoff = self.view().cutoff(Setting::ResultRetention, now);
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
        let is_put_off = self.view().cutoff(Setting::ResultRetention, self.ledger.now()).is_none();
        (is_put_off && self.vitals.uptime() > UPGRADE).then(|| {
            "Nothing is purged while the servers run different versions. Upgrade or remove the \
             others, or set the retention in the cloud's settings."
                .to_owned()
        })
    }
}
