//! The feed of the topology. Each update is worked out and encoded once, however many consoles are open.
//!
//! An update carries agents' places and not the change log's changes, because a place also follows from the
//! server's mode and from the time. Each new socket begins with a snapshot, so the updates of two servers never
//! mix.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};
use std::time::Duration;

use axum::Extension;
use axum::extract::ws::{Utf8Bytes, WebSocket};
use axum::extract::{State, WebSocketUpgrade};
use axum::response::Response;
use roost_cloud::Cloud;
use roost_cloud::access::confirmed_caller;
use roost_model::{Secret, TopologyUpdate};
use roost_state::reports::TopologyTracker;
use tokio::sync::Mutex;
use tokio::task::block_in_place;
use tokio::time::{Instant, sleep_until};

use super::socket::{LONGEST_QUIET, closed, encode, send, with_small_buffers};
use crate::extract::{Credential, Here};

/// The changes of this long make one update.
const PERIOD: Duration = Duration::from_millis(100);
/// A console that is further behind than this many updates gets a snapshot instead.
const KEPT: usize = 16;

/// What the open consoles share. It goes with the last of them.
#[derive(Clone, Default)]
pub struct TopologyFeed(Arc<parking_lot::Mutex<Weak<Mutex<Updates>>>>);

impl TopologyFeed {
    fn join(&self, cloud: &Cloud) -> Arc<Mutex<Updates>> {
        let mut shared = self.0.lock();
        let updates = shared.upgrade().unwrap_or_else(|| {
            let tracker =
                TopologyTracker::new(cloud.state(), cloud.now(), &cloud.journal().heartbeats());
            Arc::new(Mutex::new(Updates::new(tracker)))
        });
        *shared = Arc::downgrade(&updates);
        updates
    }
}

struct Updates {
    tracker: TopologyTracker,
    /// How many there have been, and the last few, oldest first.
    count: u64,
    recent: VecDeque<Utf8Bytes>,
    /// As of the last update, once some console has needed it.
    snapshot: Option<Utf8Bytes>,
    looked_at: Instant,
    added_at: Instant,
}

impl Updates {
    fn new(tracker: TopologyTracker) -> Self {
        let now = Instant::now();
        Self {
            tracker,
            count: 0,
            recent: VecDeque::new(),
            snapshot: None,
            looked_at: now,
            added_at: now,
        }
    }

    fn look_if_due(&mut self, cloud: &Cloud) -> Option<()> {
        if self.looked_at.elapsed() >= PERIOD {
            let (state, heartbeats) = (cloud.state(), cloud.journal().heartbeats());
            let update = block_in_place(|| self.tracker.advance(state, cloud.now(), &heartbeats));
            self.looked_at = Instant::now();
            if !update.is_empty() || self.added_at.elapsed() >= LONGEST_QUIET {
                self.add(encode(&update)?);
            }
        }
        Some(())
    }

    fn add(&mut self, update: Utf8Bytes) {
        if self.recent.len() == KEPT {
            self.recent.pop_front();
        }
        self.recent.push_back(update);
        (self.count, self.snapshot, self.added_at) = (self.count + 1, None, Instant::now());
    }

    /// What brings a console up to date that has had `count` updates, or nothing yet.
    fn after(&mut self, count: Option<u64>) -> Option<Vec<Utf8Bytes>> {
        let missed = count.and_then(|count| usize::try_from(self.count - count).ok());
        if let Some(first) = missed.and_then(|missed| self.recent.len().checked_sub(missed)) {
            return Some(self.recent.range(first..).cloned().collect());
        }
        if self.snapshot.is_none() {
            self.snapshot = block_in_place(|| encode(&self.tracker.snapshot()));
        }
        Some(vec![self.snapshot.clone()?])
    }
}

/// Follow the topology over a WebSocket
///
/// Each text frame is one `TopologyUpdate`. There are at most ten a second, and at least one.
///
/// The first is a snapshot. A client that falls behind gets a new snapshot, which has `whole` set.
#[utoipa::path(get, path = "/topology/live", tag = "cloud", responses((status = 101, body = TopologyUpdate)))]
pub async fn follow_topology(
    State(cloud): Here,
    Extension(feed): Extension<TopologyFeed>,
    Credential(secret): Credential,
    upgrade: WebSocketUpgrade,
) -> Response {
    with_small_buffers(upgrade).on_upgrade(async move |socket| {
        send_updates(&cloud, &feed.join(&cloud), socket, &secret).await;
    })
}

/// Returns when the console is gone or its caller is no longer welcome.
async fn send_updates(
    cloud: &Cloud,
    shared: &Mutex<Updates>,
    mut socket: WebSocket,
    secret: &Secret,
) -> Option<()> {
    let mut count = None;
    loop {
        let mut updates = shared.lock().await;
        updates.look_if_due(cloud)?;
        let (missed, next) = (updates.after(count)?, updates.looked_at + PERIOD);
        count = Some(updates.count);
        drop(updates);

        for update in missed {
            confirmed_caller(&cloud.node, secret).await.ok()?;
            send(&mut socket, update).await?;
        }
        tokio::select! {
            () = sleep_until(next) => {}
            () = closed(&mut socket) => return None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_console_that_falls_far_behind_gets_a_snapshot_and_nothing_is_kept_for_it() {
        let tracker = TopologyTracker::new(Arc::default(), Default::default(), &Default::default());
        let mut updates = Updates::new(tracker);
        (1..=100).for_each(|number| updates.add(number.to_string().into()));

        assert_eq!(updates.recent.len(), KEPT);
        assert_eq!(updates.after(Some(100)).unwrap(), [""; 0]);
        assert_eq!(updates.after(Some(98)).unwrap(), ["99", "100"]);
        assert_eq!(updates.after(Some(100 - KEPT as u64)).unwrap().len(), KEPT);
        for count in [None, Some(99 - KEPT as u64)] {
            let [snapshot] = &updates.after(count).unwrap()[..] else { panic!("one message") };
            assert!(serde_json::from_str::<TopologyUpdate>(snapshot).unwrap().whole);
        }
    }
}
