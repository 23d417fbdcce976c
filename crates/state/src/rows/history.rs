//! What a commit adds to the cloud's history.

use roost_model::{
    ActorKind, AgentName, CheckStatus, EventKind, FieldChange, Outage, ServerName, Time,
};
use uuid::Uuid;

use super::agent::{AgentRow, MoveRow};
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
    /// It is filled in when the draft is finished.
    pub actor_kind: Option<ActorKind>,
    pub summary: String,
    pub reason: Option<String>,
    pub moved: usize,
    pub changes: Vec<FieldChange>,
    pub failover: Option<i64>,
    /// How many of its commit's changes were made before it was recorded.
    pub changes_before: usize,
}

/// A time in which a maintenance window ran, with what it covered then.
#[derive(Debug, Clone, PartialEq)]
pub struct WindowRunRow {
    pub name: String,
    pub began_at: Time,
    /// While it runs, this is when it is meant to end.
    pub ended_at: Time,
    pub query: Option<String>,
    pub server: Option<ServerName>,
}

/// An open alert's severity changed. It had the severity `was` until then.
#[derive(Debug, Clone, PartialEq)]
pub struct SeverityChangeRow {
    pub alert: Uuid,
    pub rev: i64,
    pub at: Time,
    pub was: CheckStatus,
}

/// An agent that has been removed, and still counts in reports on the time before.
#[derive(Debug, Clone, PartialEq)]
pub struct FormerAgentRow {
    pub name: AgentName,
    pub removed_at: Time,
    /// As it last was, for searches and the queries of checks and windows.
    pub agent: AgentRow,
    /// The outage that its removal ended.
    pub outage: Option<Outage>,
}

/// Rows of history, which are written with a change and never followed.
#[derive(Debug, Default)]
pub struct History {
    pub events: Vec<EventDraft>,
    pub moves: Vec<MoveRow>,
    pub former_agents: Vec<FormerAgentRow>,
    pub severity_changes: Vec<SeverityChangeRow>,
    pub mode_changes: Vec<ModeChangeRow>,
    pub failovers: Vec<FailoverRow>,
    pub monitor_changes: Vec<MonitorChangeRow>,
    pub notifications: Vec<NotificationRow>,
    pub receivers: Vec<ReceiverRow>,
}
