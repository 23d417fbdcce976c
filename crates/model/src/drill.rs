//! Drills: a failover on purpose, and its receipt.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::word::word_enum;
use crate::{AgentName, ServerName, Time};

/// A request to put a server into maintenance unannounced, wait, and bring it back.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewDrill {
    pub server: ServerName,
    /// How long it stays out: from a second to an hour, and 10 s by default.
    pub hold_ms: Option<u64>,
    /// Go ahead although agents would be stranded, or a server overloaded.
    #[serde(default)]
    pub force: bool,
}

word_enum! {
    /// How far a drill has come, or how it ended.
    DrillState {
        /// The server is in maintenance.
        Holding = "holding",
        /// The server is back; its agents are coming home, and their results are being counted.
        Returning = "returning",
        /// Every agent landed as predicted and came back, and every result was stored.
        Passed = "passed",
        /// An agent landed elsewhere or did not come back, or a result was not stored.
        Failed = "failed",
        /// An operator stopped it, the server really went down, or no other server was left. If an operator edits
        /// the maintenance, the drill also ends this way, and the server stays in maintenance.
        Interrupted = "interrupted",
    }
}

impl DrillState {
    pub const fn is_running(self) -> bool {
        matches!(self, Self::Holding | Self::Returning)
    }
}

/// A drill, and once it has ended, its receipt.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Drill {
    pub id: i64,
    pub server: ServerName,
    pub by: String,
    pub state: DrillState,
    /// Its progress or outcome, in a sentence.
    pub summary: String,
    pub began_at: Time,
    /// How long the server was meant to stay out.
    pub hold_ms: u64,
    /// When the server left maintenance, or an operator took the maintenance over.
    pub released_at: Option<Time>,
    pub ended_at: Option<Time>,
    /// What cut it short.
    pub interruption: Option<String>,
    /// The agents that the server had; `drills/{id}/agents` names each.
    pub agent_count: usize,
    /// How many were on the predicted server at the end of the hold.
    pub as_predicted: usize,
    pub landings: Vec<Landings>,
    /// The median time for which its agents had no server, by their own clocks.
    pub median_move_ms: Option<u64>,
    /// The longest such time.
    pub worst_move_ms: Option<u64>,
    /// How many were back where they belong at the end.
    pub returned: usize,
    /// Null until it has ended.
    pub results: Option<DrillResults>,
}

impl Drill {
    /// How long the server was out, once that is over. It differs from `hold_ms` if the drill was cut short, or had
    /// to wait for an agent.
    pub fn out_ms(&self) -> Option<u64> {
        self.released_at.map(|at| crate::millis(at.since(self.began_at)))
    }
}

/// How many of a drill's agents were to land on one server, and how many did.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Landings {
    /// Null is no server.
    pub server: Option<ServerName>,
    pub predicted: usize,
    pub actual: usize,
}

/// What became of the results of a drill's agents while it ran: `produced` is the sum of the rest.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct DrillResults {
    pub produced: u64,
    pub stored: u64,
    /// Still on the agents' disks when it ended.
    pub spooled: u64,
    pub lost: u64,
}

/// One agent in a drill. Null is no server.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct DrillAgent {
    pub agent: AgentName,
    pub predicted: Option<ServerName>,
    pub actual: Option<ServerName>,
    pub move_ms: Option<u64>,
}
