//! The timeline: all that happened in a range of time, as one list and as bands.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::word::word_enum;
use crate::words::measured;
use crate::{
    Blackout, Period, Rank, Ranked, ServerName, Severity, Sortable, SortedInMemory, Term, Time,
    millis,
};

/// Whether bursts are wanted as one entry each.
#[derive(Debug, Clone, Copy, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct BurstQuery {
    /// List each move, alert and notification by itself.
    #[serde(default)]
    #[param(required = false)]
    pub each: bool,
}

word_enum! {
    /// The record that an entry of the timeline comes from.
    EntryType {
        Event = "event",
        Move = "move",
        Alert = "alert",
        Notification = "notification",
        Window = "window",
        /// It says that the range holds too much, and that earlier entries are left out.
        Overflow = "overflow",
    }
}

word_enum! {
    /// The kinds of entry besides those of events.
    EntryKind {
        Moved = "moved",
        LinkLost = "link_lost",
        AlertOpened = "alert_opened",
        AlertResolved = "alert_resolved",
        Notified = "notified",
        WindowBegan = "window_began",
        WindowEnded = "window_ended",
    }
}

impl EntryKind {
    pub const fn entry_type(self) -> EntryType {
        match self {
            Self::Moved | Self::LinkLost => EntryType::Move,
            Self::AlertOpened | Self::AlertResolved => EntryType::Alert,
            Self::Notified => EntryType::Notification,
            Self::WindowBegan | Self::WindowEnded => EntryType::Window,
        }
    }
}

/// One thing that happened, or a burst: many moves, alerts or notifications that had one cause.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct TimelineEntry {
    pub at: Time,
    /// When a burst ended. For a single thing it equals `at`.
    pub until: Time,
    #[serde(rename = "type")]
    pub entry_type: EntryType,
    /// The kind of an event, or `moved`, `link_lost`, `alert_opened`, `alert_resolved`, `notified`,
    /// `window_began` or `window_ended`. A `link_lost` is the start of 5 s or more without a server.
    pub kind: String,
    pub severity: Severity,
    pub summary: String,
    pub detail: Option<String>,
    /// The user, token or server that did it.
    pub actor: Option<String>,
    /// How many things it stands for.
    pub count: usize,
    /// For a burst: add this to the search, from `at` to `until` and with `each=true`, to list its parts.
    pub parts: Option<String>,
    pub event: Option<i64>,
    pub failover: Option<i64>,
    /// What tells it from the other entries. A burst keeps it as it grows.
    pub key: String,
}

impl TimelineEntry {
    /// What is said below the summary: how long a burst took, and the detail.
    pub fn remarks(&self) -> Option<String> {
        let length = millis(self.until.since(self.at));
        let within = (length > 0).then(|| format!("All were within {}.", measured(length)));
        let sentences = Vec::from_iter(within.into_iter().chain(self.detail.clone()));
        (!sentences.is_empty()).then(|| sentences.join(" "))
    }
}

impl Sortable for TimelineEntry {
    const KEYS: &[&str] = &["at", "kind", "summary", "actor"];
}

impl SortedInMemory for TimelineEntry {
    fn rank_by(&self, key: &str) -> Rank {
        match key {
            "kind" => self.kind.rank(),
            "summary" => self.summary.rank(),
            "actor" => self.actor.rank(),
            // The events of one commit share a time, and what they cause comes after them.
            _ => Rank::Number(
                (i128::from(self.at.millis()) << 64) + i128::from(self.event.unwrap_or(i64::MAX)),
            ),
        }
    }
}

/// How the cloud stood over a range of time.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TimelineBands {
    /// The range that was asked for, as far as there is a record of it.
    pub from: Time,
    pub to: Time,
    /// The oldest moment that can be replayed.
    pub replay_from: Time,
    /// The servers that existed in the range, as far as the search asks for them.
    pub servers: Vec<ServerBand>,
    /// Oldest first, like the lists below.
    pub terms: Vec<Term>,
    pub windows: Vec<WindowPeriod>,
    /// In these, a server that is said to be normal is not known to have been.
    pub blackouts: Vec<Blackout>,
    /// Of more than 300, the newest, with failovers before all others.
    pub markers: Vec<TimelineMarker>,
}

/// One server's modes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ServerBand {
    pub server: ServerName,
    pub periods: Vec<Period>,
}

/// A time in which a maintenance window was in force. While it is, `to` is its planned end.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct WindowPeriod {
    pub name: String,
    pub from: Time,
    pub to: Time,
}

/// A failover, an operator's action, or something else that befell a server.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct TimelineMarker {
    pub event: i64,
    pub at: Time,
    pub actor: String,
    pub summary: String,
    /// The server that it is about.
    pub server: Option<ServerName>,
    /// The failover that it began.
    pub failover: Option<i64>,
}
