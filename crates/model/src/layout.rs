//! What the planner reads and writes, which is also the file of `roost plan`.

use serde::{Deserialize, Serialize};

use crate::{AgentName, GroupName, ServerName, Weight};

/// Servers and agents with their groups and present lists. Names are unique within each kind.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Layout {
    pub servers: Vec<ServerSlot>,
    pub agents: Vec<AgentSlot>,
}

/// A server, as far as planning cares.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ServerSlot {
    pub name: ServerName,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub group: Option<GroupName>,
    #[serde(default)]
    pub weight: Weight,
}

/// An agent, as far as planning cares.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AgentSlot {
    pub name: AgentName,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub group: Option<GroupName>,
    /// Empty for a newcomer. It may be partial, or name servers that are gone.
    #[serde(default)]
    pub failover_list: Vec<ServerName>,
}
