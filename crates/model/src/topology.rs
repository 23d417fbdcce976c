//! The whole cloud in one answer, lean enough to fetch on every change.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{AgentName, AgentState, Group, GroupName, Server, ServerName};

/// Every group, server and agent, each in order of name.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Topology {
    pub groups: Vec<Group>,
    pub servers: Vec<Server>,
    pub agents: Vec<Placement>,
}

/// Where one agent is, and where it belongs.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Placement {
    pub name: AgentName,
    pub group: Option<GroupName>,
    /// The server that it is connected to now.
    pub server: Option<ServerName>,
    pub primary: Option<ServerName>,
    pub state: AgentState,
    pub conflict: bool,
}
