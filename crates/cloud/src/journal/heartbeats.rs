//! The heartbeats that this server has observed.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use roost_model::{Pulse, ServerName};
use roost_state::Heartbeats;
use roost_state::rows::{HeartbeatRow, Incarnation};
use tokio::sync::broadcast;

const REMEMBERED: usize = 120;
/// A server that has missed two heartbeats is given neither agents nor the lease, if that can be helped.
const OVERDUE: Duration = Duration::from_millis(2_500);

#[derive(Debug)]
pub struct HeartbeatLog {
    own: Incarnation,
    observed: Mutex<BTreeMap<ServerName, Observed>>,
    feed: broadcast::Sender<(ServerName, Pulse)>,
}

#[derive(Debug)]
pub struct Observed {
    last: HeartbeatRow,
    seen_at: Instant,
    /// It held its presence lock at the last look.
    is_present: bool,
    recent: VecDeque<Pulse>,
}

impl HeartbeatLog {
    pub fn new(own: Incarnation) -> Self {
        Self { own, observed: Mutex::default(), feed: broadcast::Sender::new(256) }
    }

    /// Takes in a server's heartbeat row. Only a counter that was seen to rise is a pulse.
    pub fn observe(&self, server: &ServerName, row: HeartbeatRow, is_present: bool) {
        let mut observed = self.observed.lock();
        let first = || Observed {
            last: row.clone(),
            seen_at: Instant::now(),
            is_present,
            recent: VecDeque::new(),
        };
        let known = observed.entry(server.clone()).or_insert_with(first);
        known.is_present = is_present;
        let before = std::mem::replace(&mut known.last, row.clone());
        if before == row {
            return;
        }
        known.seen_at = Instant::now();
        if known.recent.len() == REMEMBERED {
            known.recent.pop_front();
        }
        known.recent.push_back(row.pulse());
        let _nobody_listens = self.feed.send((server.clone(), row.pulse()));
    }

    pub fn subscribe(&self) -> broadcast::Receiver<(ServerName, Pulse)> {
        self.feed.subscribe()
    }

    pub fn recent(&self, server: &ServerName) -> Vec<Pulse> {
        self.observed
            .lock()
            .get(server)
            .map(|known| known.recent.iter().copied().collect())
            .unwrap_or_default()
    }

    pub fn snapshot(&self) -> Heartbeats {
        let observed = self.observed.lock();
        let overdue =
            observed.values().filter(|it| !it.is_present || it.seen_at.elapsed() >= OVERDUE);
        Heartbeats {
            own: Some(self.own),
            rows: observed.values().map(|it| (it.last.incarnation, it.last.clone())).collect(),
            overdue: overdue.map(|it| it.last.incarnation).collect(),
        }
    }
}
