//! The live feed: what a server pushes to an open console over the WebSocket at `/api/v1/live`.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::word::word_enum;
use crate::{Pulse, ServerName, Status};

/// One message of the live feed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Live {
    /// Sent first, after new revisions, and at least once a second.
    Status(Status),
    /// What has changed since the last status. It comes just before the next.
    Changed { topics: Vec<Topic> },
    /// The serving server has just observed this heartbeat.
    Heartbeat { server: ServerName, pulse: Pulse },
}

word_enum! {
    /// A part of the cloud that can change.
    Topic {
        /// Anything about an agent, such as its link.
        Agents = "agents",
        /// The servers, the lease, a drill or a rollout.
        Servers = "servers",
        /// The groups, their members or the failover lists.
        Groups = "groups",
        /// Which agents there are, and their labels and versions.
        Labels = "labels",
        /// The rebalance that is under way.
        Rebalance = "rebalance",
        Monitors = "monitors",
        Alerts = "alerts",
        Commands = "commands",
        /// What people define: checks, rules, windows, users, tokens, saved searches, peers and settings.
        Definitions = "definitions",
    }
}
