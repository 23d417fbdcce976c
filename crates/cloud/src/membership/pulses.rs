//! The heartbeats that this server has observed.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use roost_model::{Pulse, Reading, ServerName};
use roost_store::{HeartbeatRow, Incarnation, Life, ServerRow};
use tokio::sync::broadcast;

use crate::ledger::View;

const REMEMBERED: usize = 120;
/// A server that has missed two heartbeats is given neither agents nor the lease, if that can be helped.
const OVERDUE: Duration = Duration::from_millis(2_500);

#[derive(Debug)]
pub struct Pulses {
    own: Incarnation,
    observed: Mutex<BTreeMap<ServerName, Observed>>,
    feed: broadcast::Sender<(ServerName, Pulse)>,
}

#[derive(Debug)]
struct Observed {
    last: HeartbeatRow,
    seen_at: Instant,
    recent: VecDeque<Pulse>,
}

/// What the server that makes a change has seen of the live servers.
#[derive(Debug, Default)]
pub struct Witness {
    pub own: Option<Incarnation>,
    /// Those whose heartbeats are late.
    pub overdue: BTreeSet<ServerName>,
    pub readings: Vec<Reading>,
}

impl Pulses {
    pub fn new(own: Incarnation) -> Self {
        Self { own, observed: Mutex::default(), feed: broadcast::Sender::new(256) }
    }

    /// Takes in a server's heartbeat row. Only a counter that was seen to rise is a pulse.
    pub fn observe(&self, server: &ServerName, row: HeartbeatRow) {
        let mut observed = self.observed.lock();
        let first =
            || Observed { last: row.clone(), seen_at: Instant::now(), recent: VecDeque::new() };
        let known = observed.entry(server.clone()).or_insert_with(first);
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

    /// The last heartbeat row of a server's present incarnation.
    pub fn row(&self, server: &ServerRow) -> Option<HeartbeatRow> {
        let last = self.observed.lock().get(&server.name)?.last.clone();
        (last.incarnation == server.incarnation).then_some(last)
    }

    /// A server's last heartbeat on record.
    pub fn last(&self, server: &ServerRow) -> Option<Pulse> {
        match server.life {
            Life::Down { last, .. } => last,
            Life::Up | Life::Stopping => self.row(server).map(|row| row.pulse()),
        }
    }

    pub fn recent(&self, server: &ServerName) -> Vec<Pulse> {
        self.observed
            .lock()
            .get(server)
            .map(|known| known.recent.iter().copied().collect())
            .unwrap_or_default()
    }

    /// Whether a live server's heartbeats come on time. One that has only just joined has the benefit of
    /// the doubt until the next look.
    pub fn is_beating(&self, server: &ServerRow) -> bool {
        let observed = self.observed.lock();
        let known =
            observed.get(&server.name).filter(|known| known.last.incarnation == server.incarnation);
        server.is_alive() && known.is_none_or(|known| known.seen_at.elapsed() < OVERDUE)
    }

    pub fn witness(&self, view: &View) -> Witness {
        let reading = |server: &ServerRow| {
            Some(Reading { server: server.name.clone(), pulse: self.last(server)? })
        };
        Witness {
            own: Some(self.own),
            overdue: view
                .live_servers()
                .filter(|s| !self.is_beating(s))
                .map(|s| s.name.clone())
                .collect(),
            readings: view.live_servers().filter_map(reading).collect(),
        }
    }
}
