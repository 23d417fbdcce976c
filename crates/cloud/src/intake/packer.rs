//! Packs fresh results into the form that they are kept in. The live servers share that work.

use std::time::{Duration, Instant};

use roost_model::words::count;
use roost_model::{Setting, VERSION};
use roost_store::chunks::{self, FRESH_BUCKETS};
use tokio::time::sleep;

use crate::node::Node;
use crate::supervisor::{Job, Round, Work, worker};

/// The longer results gather, the more share a row. This still packs each before it is a minute old.
const INTERVAL: Duration = Duration::from_secs(40);

worker! {
    ResultPacker { node: Node }
}

impl Work for ResultPacker {
    const JOB: Job = Job::new("pack-results", "pack results", Duration::from_secs(1));
    /// When the last round that worked began.
    type Memory = Option<Instant>;

    async fn round(&self, last: &mut Option<Instant>) -> Round {
        // Only what is packed is purged.
        let interval = INTERVAL.min(self.node.state().setting(Setting::ResultRetention));
        if last.get_or_insert_with(Instant::now).elapsed() < interval || !self.node.is_healthy() {
            return Ok(None);
        }
        let (store, now, began) = (self.node.store(), self.node.now(), Instant::now());
        let mut packed = 0;
        for bucket in self.own_buckets() {
            loop {
                let (results, is_full) = chunks::pack(store, bucket, now).await?;
                packed += results;
                // On SQLite this is when others get their turn to write.
                sleep(Duration::from_millis(2)).await;
                if !is_full {
                    break;
                }
            }
        }
        chunks::tidy(store).await?;
        *last = Some(began);
        Ok((packed > 0).then(|| format!("It packed {}.", count(packed, "result"))))
    }
}

impl ResultPacker {
    /// Buckets are dealt out in order of name. It does no harm if two servers disagree for a moment.
    fn own_buckets(&self) -> Vec<usize> {
        let (state, own) = (self.node.state(), self.node.name());
        let others = state.live_servers().filter(|it| it.version == VERSION && it.name != *own);
        let is_before = Vec::from_iter(others.map(|other| other.name < *own));
        let place = is_before.iter().filter(|it| **it).count();
        (place..FRESH_BUCKETS).step_by(is_before.len() + 1).collect()
    }
}
