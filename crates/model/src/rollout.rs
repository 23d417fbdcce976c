//! Rollouts: restarting the servers one at a time, and which versions run.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::word::word_enum;
use crate::{ServerName, Time};

/// A request to take servers through a restart, one at a time and the master last.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NewRollout {
    /// Which servers, and in which order; every server by default.
    pub servers: Option<Vec<ServerName>>,
    /// Why they are restarted; up to 500 characters.
    pub reason: Option<String>,
    /// How many agents move in a minute, in each drain. By default, each server uses its own pace.
    pub per_minute: Option<u32>,
    /// Go ahead although the other servers cannot carry a server's agents.
    pub force: bool,
}

/// A change to a rollout; what is left out stays as it is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RolloutPatch {
    /// `true` pauses the rollout and `false` resumes it. A halted rollout then continues despite its current
    /// troubles.
    pub paused: Option<bool>,
}

word_enum! {
    /// The state of a rollout.
    RolloutState {
        Running = "running",
        /// It waits for an operator to resume it.
        Paused = "paused",
        /// It waits until its troubles are over, or an operator resumes it.
        Halted = "halted",
        /// Every server has had its turn.
        Done = "done",
        /// An operator ended it before that.
        Ended = "ended",
    }
}

impl RolloutState {
    pub const fn is_over(self) -> bool {
        matches!(self, Self::Done | Self::Ended)
    }
}

word_enum! {
    /// How far one server has come in a rollout.
    RolloutStep {
        /// Its turn comes when the other servers are steady and, unless the rollout is forced, can carry its
        /// agents.
        Pending = "pending",
        /// Its agents are moving away. Each connects to its next server before it leaves.
        Draining = "draining",
        /// It is in maintenance, so stopping it pages nobody. The rollout waits for a new process with its name.
        Drained = "drained",
        /// It has restarted. It stays in maintenance until it has run for 3 s, with a fresh heartbeat and no
        /// failing storage or worker.
        Verifying = "verifying",
        /// It has left maintenance, and its agents are coming home.
        Returning = "returning",
        /// It has had its turn.
        Done = "done",
        /// It was removed, or an operator resumed the rollout while it was out of service.
        Skipped = "skipped",
    }
}

impl RolloutStep {
    /// Whether it is this server's turn now.
    pub const fn is_current(self) -> bool {
        !matches!(self, Self::Pending | Self::Done | Self::Skipped)
    }
}

/// A rolling restart of servers.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Rollout {
    pub id: i64,
    pub state: RolloutState,
    /// The drained server that should be restarted now. It is null while the rollout is paused or halted.
    pub waiting_for: Option<ServerName>,
    /// Its progress or outcome, in a sentence.
    pub summary: String,
    /// Why it has halted.
    pub troubles: Vec<String>,
    pub by: String,
    pub reason: Option<String>,
    pub began_at: Time,
    pub ended_at: Option<Time>,
    /// In the order of their turns. A server that becomes master moves to the end.
    pub servers: Vec<RolloutServer>,
}

impl Rollout {
    /// The server whose turn it is.
    pub fn current(&self) -> Option<&RolloutServer> {
        self.servers.iter().find(|it| it.step.is_current())
    }
}

/// One server in a rollout.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct RolloutServer {
    pub server: ServerName,
    pub step: RolloutStep,
    /// When it reached that step.
    pub since: Time,
    pub version_before: String,
    /// Both are null until it has restarted.
    pub version_after: Option<String>,
    pub restarted_at: Option<Time>,
}

/// A version of Roost, and how many servers and agents last reported it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct VersionCount {
    pub version: String,
    pub server_count: usize,
    pub agent_count: usize,
}
