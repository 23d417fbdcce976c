//! Replay: the cloud as it was at a moment of the past.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::word::word_enum;
use crate::{Agent, AgentName, ServerName, Time, TopologyUpdate};

/// Which moment is wanted.
#[derive(Debug, Clone, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct MomentQuery {
    /// A time such as `2027-01-05T03:12:00Z`, `03:12` or `2h ago`. The default is the present.
    pub at: Option<String>,
    /// The zone of a time that names none, such as `Europe/Berlin`. The default is UTC.
    pub zone: Option<String>,
}

/// What else a replay should tell of.
#[derive(Debug, Clone, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ReplayQuery {
    /// An agent to describe in full.
    pub agent: Option<AgentName>,
}

/// One moment of the past, and the way to its neighbours.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Replay {
    pub at: Time,
    /// The last change before this moment, and the first after it.
    pub previous: Option<Time>,
    pub next: Option<Time>,
    pub uncertainty: Vec<Uncertainty>,
    /// A snapshot, as `topology/live` begins with.
    pub topology: TopologyUpdate,
    /// The agent that was asked for, if it existed. Its address, its host's facts and the sources of its
    /// labels are not kept.
    pub agent: Option<Agent>,
}

word_enum! {
    /// Why something is not known of a moment.
    UncertaintyKind {
        /// A server had given its last sign of life, and had yet to be judged dead. It is shown as down from when its
        /// next heartbeat was due.
        ServerSilent = "server_silent",
        /// No server ran, so nothing was recorded. All servers are shown as down, and no agent as connected.
        NoServer = "no_server",
        /// No server wrote to the database, though none was judged dead. The database may have been down. The last
        /// state on record is shown.
        Blackout = "blackout",
        /// A server of version 0.1.0 changed the cloud during an upgrade, and the time of that is not known. The
        /// state before the change is shown.
        UntimedChanges = "untimed_changes",
    }
}

/// What is not known of a moment, with the times between which that is so.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Uncertainty {
    pub kind: UncertaintyKind,
    /// Null if it concerns the whole cloud.
    pub server: Option<ServerName>,
    pub from: Time,
    pub to: Time,
    pub summary: String,
}
