//! Affinity groups and their members.

use serde::{Deserialize, Deserializer, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::{AgentName, GroupName, ServerName, Time};

/// Servers and agents that prefer each other.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Group {
    pub name: GroupName,
    pub servers: Vec<ServerName>,
    pub agent_count: usize,
    /// Its rule: the search that finds the agents which belong to it.
    pub query: Option<String>,
    /// Of several rules that match an agent, the highest priority wins, and then the first name.
    #[serde(default)]
    pub priority: i32,
}

/// The name of a new group.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct GroupNaming {
    pub name: GroupName,
}

/// A change to a group; what is left out stays as it is.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct GroupPatch {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<GroupName>,
    /// Its rule: a search by labels, names and text, such as `dc=east role=web`. Null or empty text removes it.
    #[serde(deserialize_with = "null_as_empty", skip_serializing_if = "Option::is_none")]
    pub query: Option<String>,
    /// Of several rules that match an agent, the highest priority wins, and then the first name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub priority: Option<i32>,
}

fn null_as_empty<'de, D: Deserializer<'de>>(given: D) -> Result<Option<String>, D::Error> {
    Ok(Some(Option::deserialize(given)?.unwrap_or_default()))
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

/// What takes a change of membership back. It knows groups by id, so it outlasts a rename.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Reversal {
    /// When the change was made. An agent that enrolled later only has the name of one that was moved.
    pub at: Time,
    pub moves: Vec<GroupMove>,
}

/// Members that went from one group to another. Null is no group.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct GroupMove {
    pub from: Option<Uuid>,
    pub to: Option<Uuid>,
    pub members: Members,
    /// The move pinned its agents, which the rules had been free to place.
    #[serde(default)]
    pub pinned_them: bool,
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
    /// For a change of membership: post this to `memberships` to put the members back, whatever has happened since.
    pub undo: Option<Regrouping>,
    /// For a change of membership: post this to `membership-reversals` to take it back, and leave later changes be.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reversal: Option<Reversal>,
}
