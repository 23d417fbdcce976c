//! Commands: something that agents, or a monitor's owner, are asked to do once.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::{AgentName, CheckName, Observation, Time};

/// What a command asks for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "action", rename_all = "kebab-case")]
pub enum Instruction {
    RunCheck {
        check: CheckName,
    },
    /// One that only a newer version knows.
    #[serde(other)]
    Unknown,
}

/// A request to run a check now.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RunRequest {
    /// Only on these of its agents; on all by default.
    pub agents: Vec<AgentName>,
}

/// A command, with the replies so far.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Command {
    pub id: Uuid,
    #[serde(flatten)]
    pub instruction: Instruction,
    pub by: String,
    pub at: Time,
    /// It is delivered to nobody after this.
    pub expires_at: Time,
    /// Quickest first.
    pub replies: Vec<Reply>,
    /// Agents that have not answered.
    pub missing: Vec<AgentName>,
    /// All have answered, or it has expired.
    pub done: bool,
}

/// One answer to a command.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Reply {
    /// The agent, or for a monitor the server.
    pub from: String,
    pub latency_ms: u64,
    #[serde(flatten)]
    pub observation: Observation,
}
