//! What one server has seen of the heartbeats of all.

use std::collections::{BTreeMap, BTreeSet};

use roost_model::Pulse;

use crate::rows::{HeartbeatRow, Incarnation, Life, ServerLoad, ServerRow};

/// Heartbeats are no part of the state, since they do not go through the revision counter.
#[derive(Debug, Clone, Default)]
pub struct Heartbeats {
    /// The server that has seen them, if it is one.
    pub own: Option<Incarnation>,
    pub rows: BTreeMap<Incarnation, HeartbeatRow>,
    /// Those whose heartbeats are late, or whose presence locks are free.
    pub overdue: BTreeSet<Incarnation>,
}

impl Heartbeats {
    /// The last heartbeat of a server that is alive.
    pub fn row(&self, server: &ServerRow) -> Option<&HeartbeatRow> {
        self.rows.get(&server.incarnation).filter(|_| server.is_alive())
    }

    /// A server that does not say counts as idle.
    pub fn load(&self, server: &ServerRow) -> ServerLoad {
        self.row(server).and_then(|row| row.load).unwrap_or_default()
    }

    /// A server's last heartbeat on record.
    pub fn last(&self, server: &ServerRow) -> Option<Pulse> {
        match server.life {
            Life::Down { last, .. } => last,
            Life::Up | Life::Stopping => self.row(server).map(HeartbeatRow::pulse),
        }
    }

    /// A server that has only just joined counts as beating until it has been looked at.
    pub fn is_beating(&self, server: &ServerRow) -> bool {
        server.is_alive() && !self.overdue.contains(&server.incarnation)
    }
}
