//! Heartbeats as one server observes them, and each server's past modes.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::word::word_enum;
use crate::{Blackout, EventKind, Mode, ServerName, Time};

/// A clock this far from the database's is warned about.
pub const SKEW_WARNING: Duration = Duration::from_secs(2);

/// One observed heartbeat.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Pulse {
    /// Rises by one with each heartbeat of a process.
    pub counter: i64,
    pub at: Time,
    /// How long the database took to commit the server's previous heartbeat.
    pub latency_us: u64,
    /// How far the server's clock was ahead of the database's.
    pub clock_offset_ms: i64,
}

/// One server's heartbeats, as the answering server has observed them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Heartbeat {
    pub server: ServerName,
    pub mode: Mode,
    pub master: bool,
    pub lease_ms: u64,
    /// The last heartbeat on record, even if the answering server did not see it happen.
    pub last: Option<Pulse>,
    /// Up to the last 120 observed, oldest first.
    pub recent: Vec<Pulse>,
    /// Up to the last ten, oldest first.
    pub clock_steps: Vec<ClockStep>,
}

/// A jump of a server's wall clock.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ClockStep {
    pub at: Time,
    /// Forward if positive.
    pub by_ms: i64,
}

word_enum! {
    /// How far back a band of state reaches.
    Window {
        Hour = "hour",
        Day = "day",
        Week = "week",
    }
}

impl Window {
    pub const fn length(self) -> Duration {
        Duration::from_hours(match self {
            Self::Hour => 1,
            Self::Day => 24,
            Self::Week => 7 * 24,
        })
    }
}

/// Which bands are wanted.
#[derive(Debug, Clone, Copy, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct BandQuery {
    /// The last hour by default.
    #[param(inline)]
    pub window: Option<Window>,
}

/// Every server's modes over one window of time.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Bands {
    pub from: Time,
    pub to: Time,
    pub servers: Vec<Band>,
    /// In these, a server that is said to be normal is not known to have been.
    #[serde(default)]
    pub blackouts: Vec<Blackout>,
}

/// One server's modes, with what operators did to it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Band {
    pub server: ServerName,
    /// Oldest first and without gaps, from the server's joining or the window's start.
    pub periods: Vec<Period>,
    pub markers: Vec<Marker>,
}

/// A stretch of time in one mode.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Period {
    pub mode: Mode,
    /// The server was in maintenance, even if its mode was down.
    #[serde(default)]
    pub planned: bool,
    pub from: Time,
    pub to: Time,
}

impl Period {
    /// The mode whose colour it has. A server that is down by plan is no cause for alarm.
    pub const fn shown_as(&self) -> Mode {
        if self.planned { Mode::Maintenance } else { self.mode }
    }
}

/// An operator's action on a band.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Marker {
    pub event: i64,
    pub at: Time,
    pub kind: EventKind,
    pub actor: String,
    pub summary: String,
}
