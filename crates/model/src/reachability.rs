//! Which servers agents have proved that they can reach, and why an agent is on the one that it is.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{AgentName, GroupName, ServerName};

/// Whether the connected agents of one group can reach one server.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Reachability {
    /// Null for the agents in no group.
    pub group: Option<GroupName>,
    pub server: ServerName,
    /// Only a server that accepts agents is tried; for any other, all are `untried`.
    pub accepts_agents: bool,
    /// How many agents are connected to it, or reached it at their last try.
    pub reached: usize,
    pub failed: usize,
    pub untried: usize,
    /// The newest failure, and the agent that met it.
    pub last_error: Option<String>,
    pub last_agent: Option<AgentName>,
}

/// Why an agent is where it is.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Whereabouts {
    /// The answer in a sentence.
    pub summary: String,
    /// How it came to be in its group: by a pin, by a rule or by enrolling.
    #[serde(default)]
    pub group_reason: String,
    /// How its group and the planner gave it its list.
    pub list_reason: String,
    pub group: Option<GroupName>,
    pub server: Option<ServerName>,
    pub failover_list: Vec<ServerName>,
    /// Each server before its present one on that list.
    pub passed_over: Vec<PassedOver>,
}

/// A server that an agent prefers, and is not on.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct PassedOver {
    pub server: ServerName,
    /// It reads on from the server's name: "is in maintenance".
    pub reason: String,
}
