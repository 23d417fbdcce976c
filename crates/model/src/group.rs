//! Affinity groups and their members.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{AgentName, GroupName, ServerName};

/// Servers and agents that prefer each other.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Group {
    pub name: GroupName,
    pub servers: Vec<ServerName>,
    pub agent_count: usize,
}

/// The name of a new group, or a group's new name.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct GroupNaming {
    pub name: GroupName,
}

/// Agents and servers, by name.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Members {
    pub agents: Vec<AgentName>,
    pub servers: Vec<ServerName>,
}

/// Members, and the group that they are to be in.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Assignment {
    /// Null takes them out of any group.
    pub group: Option<GroupName>,
    pub members: Members,
}

/// Assignments to apply together, all or none.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Regrouping {
    pub assignments: Vec<Assignment>,
}

/// What a change did.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Outcome {
    /// One or two sentences for a person.
    pub summary: String,
    /// The id of its partition event; null if nothing had to change.
    pub event: Option<i64>,
    /// How many agents got another primary.
    pub moved: usize,
    /// For a change of membership: post this to `memberships` to take it back.
    pub undo: Option<Regrouping>,
}
