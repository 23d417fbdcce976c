//! What a commit adds to the cloud's history.

use roost_model::{EventKind, FieldChange, Time};

use super::agent::MoveRow;
use super::alerts::{NotificationRow, ReceiverRow};
use super::server::{FailoverRow, ModeChangeRow};
use super::work::MonitorChangeRow;

/// An event with all its changes, before it is committed.
#[derive(Debug, Clone)]
pub struct EventDraft {
    pub id: i64,
    pub at: Time,
    pub kind: EventKind,
    pub actor: String,
    pub summary: String,
    pub reason: Option<String>,
    pub moved: usize,
    pub changes: Vec<FieldChange>,
    pub failover: Option<i64>,
}

/// Rows of history, which are written with a change and never followed.
#[derive(Debug, Default)]
pub struct History {
    pub events: Vec<EventDraft>,
    pub moves: Vec<MoveRow>,
    pub mode_changes: Vec<ModeChangeRow>,
    pub failovers: Vec<FailoverRow>,
    pub monitor_changes: Vec<MonitorChangeRow>,
    pub notifications: Vec<NotificationRow>,
    pub receivers: Vec<ReceiverRow>,
}
