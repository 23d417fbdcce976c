//! The live feed: what a server pushes to an open console over the WebSocket at `/api/v1/live`.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Pulse, ServerName, Status};

/// One message of the live feed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Live {
    /// Sent first, on every new revision, and at least once a second.
    Status(Status),
    /// The serving server has just observed this heartbeat.
    Heartbeat { server: ServerName, pulse: Pulse },
}
