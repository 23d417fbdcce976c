//! The cloud at a glance.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::word::word_enum;
use crate::{Detection, Endpoint, Resilience, ServerName, Time};

word_enum! {
    /// How much something matters.
    Severity {
        Ok = "ok",
        /// Worth knowing, and not a fault.
        Note = "note",
        Warning = "warning",
        Critical = "critical",
    }
}

word_enum! {
    /// The databases that a cloud can share.
    DatabaseKind {
        Sqlite = "sqlite",
        Postgres = "postgresql",
    }
}

/// Whether the cloud is healthy, and what needs attention.
///
/// It is healthy only if every server has just stored a result, every destination accepts its notifications, and
/// nothing in the fleet needs attention. Otherwise the headline begins with the worst damage.
///
/// A server is full when its agents have used up its limit on open files, less a reserve for the database and for
/// people. It then tells further agents to try their next server or to wait. The overview warns while a server is
/// full, and beforehand if the loss of one server would fill another. `roost doctor` says how to raise the limit.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Overview {
    /// The worse of `roost_severity` and `fleet_severity`.
    pub severity: Severity,
    /// Roost's own health: its servers, its storage and its notifications.
    pub roost_severity: Severity,
    /// The health of the agents and their checks. A failing check counts once it is an alert that no window
    /// silences.
    pub fleet_severity: Severity,
    /// The answer in a line: "Healthy. Any one server can fail."
    pub headline: String,
    /// Worst first.
    pub findings: Vec<Finding>,
    pub servers: ServerCounts,
    pub agents: AgentCounts,
    pub group_count: usize,
    pub connections: Connections,
    pub resilience: Resilience,
    #[serde(default)]
    pub detection: Detection,
}

/// One thing that an operator should know.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Finding {
    pub severity: Severity,
    pub text: String,
    /// The console page that shows more.
    pub link: Option<String>,
}

/// A loss of commits that the database had confirmed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct LostCommits {
    /// The time of the last heartbeat that it still had.
    pub to: crate::Time,
    pub noticed_at: crate::Time,
}

impl std::fmt::Display for LostCommits {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "The database lost what was committed between {} and {}. Agents send again the results that \
 they still hold; changes of that time must be made again.",
            self.to.time_of_day(),
            self.noticed_at.time_of_day()
        )
    }
}

/// Servers by mode.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ServerCounts {
    pub normal: usize,
    pub maintenance: usize,
    pub down: usize,
}

/// Agents by state.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct AgentCounts {
    pub home: usize,
    pub away: usize,
    pub searching: usize,
    pub down: usize,
}

/// The cloud's database connections against the database's limit.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Connections {
    /// Open now, as each live server last reported.
    pub open: u32,
    /// The sum of the live servers' caps.
    pub cap: u32,
    /// What the database allows all its clients together; null for SQLite, which has no limit.
    pub limit: Option<u32>,
}

/// What the answering server knows of itself; every console page shows it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Status {
    pub cloud: Uuid,
    pub served_by: ServerName,
    pub version: String,
    /// The time on the database's clock. Ages are counted from this, never from a browser's clock.
    pub now: Time,
    /// Rises with every change to the cloud.
    pub revision: i64,
    pub master: Option<ServerName>,
    pub epoch: i64,
    /// Alerts that are open, and neither acknowledged nor silenced.
    pub alert_count: usize,
    pub database: DatabaseKind,
    /// Set while this server cannot use the database: its answers are then as old as this.
    pub database_lost_at: Option<Time>,
    /// The other live servers, any of which can serve the console.
    pub alternatives: Vec<Alternative>,
}

/// Another server that serves the console.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Alternative {
    pub name: ServerName,
    pub endpoint: Endpoint,
}
