//! Failovers: what was recorded when a server lost its agents or the lease, and what it means.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::word::word_enum;
use crate::{Blackout, Pulse, ServerName, Time};

word_enum! {
    /// What set a failover off.
    FailoverCause {
        ProcessGone = "process_gone",
        LeaseExpired = "lease_expired",
        Shutdown = "shutdown",
        Maintenance = "maintenance",
        /// Only the lease moved.
        Handover = "handover",
        /// The server lived, and most of its agents lost their way to it.
        Unreachable = "unreachable",
    }
}

impl FailoverCause {
    /// Whether somebody meant it to happen.
    pub const fn is_planned(self) -> bool {
        matches!(self, Self::Shutdown | Self::Maintenance | Self::Handover)
    }
}

/// One loss of a server's agents, of its lease, or of both.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Failover {
    pub id: i64,
    /// When it was noticed or asked for.
    pub at: Time,
    pub server: ServerName,
    pub cause: FailoverCause,
    /// The server that noticed, or the operator who asked.
    pub actor: String,
    pub reason: Option<String>,
    pub evidence: Evidence,
    /// Set if the server was the master.
    pub succession: Option<Succession>,
    /// Unplanned failovers in the ten minutes up to this one, itself included: of this server, and
    /// if it was the master, of any master.
    pub repeats: u32,
    /// Whether it is one of three or more unplanned failovers in ten minutes, of one server or of the lease.
    pub flapping: bool,
}

impl Failover {
    /// What `repeats` counts: "3 unplanned failovers of east-1 or of a master".
    pub fn repeats_in_words(&self) -> String {
        let masters = if self.succession.is_some() { " or of a master" } else { "" };
        format!("{} unplanned failovers of {}{masters}", self.repeats, self.server)
    }
}

/// What was known at the moment of a failover.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Evidence {
    pub last_heartbeat: Option<Time>,
    /// A blackout between that heartbeat and the verdict, if another server ran through it.
    pub blackout: Option<Blackout>,
    pub lease_ms: u64,
    /// How long the judge watched the heartbeat stand still or the lock stay free.
    pub watched_ms: Option<u64>,
    /// The machine that the server ran on.
    pub host: String,
    /// How many agents it had.
    pub agent_count: usize,
    /// Each live server's last heartbeat, the failed one's included.
    pub readings: Vec<Reading>,
}

/// A server's last heartbeat before a failover.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Reading {
    pub server: ServerName,
    pub pulse: Pulse,
}

/// What became of the lease.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Succession {
    /// The epoch that ended.
    pub epoch: i64,
    /// Null until a server has taken the lease.
    pub successor: Option<ServerName>,
    /// How long there was no master, at most: it is counted from the last sign of the old one.
    pub vacant_ms: Option<u64>,
}

/// A failover with its explanation.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct FailoverReport {
    #[serde(flatten)]
    pub failover: Failover,
    /// "east-1's process ended, and east-2 became master."
    pub headline: String,
    /// What happened, in plain sentences, in order.
    pub story: Vec<String>,
    pub check_next: Vec<String>,
    /// Where its agents went; `moves?failover=ID` names each.
    pub arrivals: Vec<Arrivals>,
}

/// The agents that one server took in during a failover.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Arrivals {
    pub server: ServerName,
    pub agent_count: usize,
    /// The longest that any of them was without a server.
    pub longest_gap_ms: u64,
    /// How many of them came as a new process, which had not been running for some of that time.
    #[serde(default)]
    pub restarted_count: usize,
    /// When the last of them came.
    #[serde(default)]
    pub last_at: Time,
}
