//! Where every agent is: as one document, and as a snapshot followed by updates.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{AgentName, AgentState, Group, GroupName, Server, ServerName, Uncertainty};

/// Every group, server and agent, each in order of name.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Topology {
    pub groups: Vec<Group>,
    pub servers: Vec<Server>,
    pub agents: Vec<Placement>,
    /// For a moment of the past: what is not known of it, if anything.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub uncertainty: Vec<Uncertainty>,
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

/// One message of the WebSocket at `/api/v1/topology/live`. The first is a snapshot, and each later one says
/// what differs from the one before.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TopologyUpdate {
    pub revision: i64,
    /// It is a snapshot, so an agent that it does not name does not exist.
    pub whole: bool,
    /// Every group, if any has changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub groups: Option<Vec<Group>>,
    /// Every server, if any has changed in more than its heartbeat.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub servers: Option<Vec<Server>>,
    /// The agents that are new or in another place.
    pub placed: Vec<Placed>,
    pub removed: Vec<AgentName>,
}

impl TopologyUpdate {
    pub fn is_empty(&self) -> bool {
        *self == Self { revision: self.revision, ..Self::default() }
    }
}

/// The agents that share a place, in order of name.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Placed {
    pub place: Place,
    pub agents: Vec<AgentName>,
}

/// Where an agent is, and where it belongs. A fleet of any size has few places.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Place {
    pub group: Option<GroupName>,
    /// The server that it is connected to now.
    pub server: Option<ServerName>,
    pub primary: Option<ServerName>,
    pub state: AgentState,
}

/// Which agents are wanted, and what to divide them by.
#[derive(Debug, Clone, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct AgentSetQuery {
    /// A search, as for the list of agents.
    pub q: Option<String>,
    /// `check` for the worst status of an agent's checks, `version`, or `label:KEY`. Without it, there is one set.
    pub by: Option<String>,
}

/// Sets of agents, in order of their values. None is empty.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct AgentSets {
    pub sets: Vec<AgentSet>,
}

/// The agents that share a value, in order of name.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct AgentSet {
    /// Null for those that lack the label, or run no check.
    pub value: Option<String>,
    pub agents: Vec<AgentName>,
}
