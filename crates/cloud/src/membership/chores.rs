//! What only the master does: it purges old history and results, behind the fence.

use std::sync::Arc;
use std::time::{Duration, Instant};

use roost_engine::liveness::LOOK_INTERVAL;
use roost_store::Error;

use crate::Cloud;

const INTERVAL: Duration = Duration::from_mins(1);

impl Cloud {
    /// Does the chores at the beginning of each term, and every minute of it.
    pub(super) async fn keep_house(self: Arc<Self>) {
        let interval = INTERVAL.min(self.settings.timing.result_retention);
        let mut last: Option<(i64, Instant)> = None;
        loop {
            tokio::time::sleep(LOOK_INTERVAL).await;
            let Some(epoch) = self.acting_epoch() else { continue };
            if last.is_some_and(|(done_in, at)| done_in == epoch && at.elapsed() < interval) {
                continue;
            }
            last = Some((epoch, Instant::now()));
            match self.do_chores(epoch).await {
                Ok(()) | Err(Error::Deposed(_)) => {}
                Err(error) => {
                    tracing::warn!("cannot purge old history, and will try in a minute: {error}")
                }
            }
        }
    }

    async fn do_chores(&self, epoch: i64) -> roost_store::Result<()> {
        let (store, now, timing) = (self.ledger.store(), self.ledger.now(), self.settings.timing);
        let size = store.size().await?;
        loop {
            let mut fenced = store.as_master(epoch).await?;
            let purged = fenced.purge_history(now - timing.retention).await?
                + fenced.purge_results(now - timing.result_retention).await?;
            if purged == 0 {
                fenced.record_size(now, size.bytes).await?;
            }
            fenced.commit().await?;
            if purged == 0 {
                break;
            }
            // On SQLite this is when others get their turn to write.
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        let live: Vec<_> = self.view().live_servers().map(|server| server.incarnation).collect();
        store.sweep_incarnations(&live, now - Duration::from_hours(1)).await
    }
}
