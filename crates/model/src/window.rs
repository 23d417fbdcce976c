//! Maintenance windows: planned times in which alerts are kept quiet.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{AlertSubject, ServerName, SiteName, Time, WindowName};

/// What a window covers, and when. It needs a `query`, a `server` or both.
///
/// A silenced alert is still opened and shown, but nothing is sent about it, not even a retry. When the window
/// ends, Roost sends the alerts that are still open, and the resolutions of those that it had sent before.
/// PagerDuty and Alertmanager get a resolution at once, and PagerDuty also an acknowledgement.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct WindowSpec {
    /// Why the window is needed, in up to 500 characters. It is required.
    pub reason: String,
    /// A search for the alerts to silence, such as `role=db`, `check:shop` or `server:east-1`.
    pub query: Option<String>,
    /// A server whose alerts are silenced, and which is put into maintenance for the window and then brought back.
    /// The window leaves alone the last normal server, and a maintenance that an operator began. Setting the server
    /// to normal ends its maintenance early.
    pub server: Option<ServerName>,
    /// When it begins, which is now by default. Give a local time in `time_zone`, such as `2027-01-05T02:00`, or an
    /// instant with its offset, such as `2027-01-05T01:00Z`. A local time that occurs twice means the first.
    pub start: Option<String>,
    /// A zone such as `Europe/Berlin`, or UTC by default. The zones' rules are built into the binary. Changing the
    /// zone of a running window keeps the instant at which it began.
    pub time_zone: Option<String>,
    /// How long it lasts, from a second to a week.
    pub duration_ms: u64,
    /// Whether it repeats each week at the same local time.
    pub weekly: bool,
}

/// A maintenance window and how it stands.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct MaintenanceWindow {
    pub name: WindowName,
    pub reason: String,
    pub query: Option<String>,
    pub server: Option<ServerName>,
    /// The site of `server`, if that is another. There the window acts on it; here it does not.
    pub server_site: Option<SiteName>,
    pub start: String,
    pub time_zone: String,
    pub duration_ms: u64,
    pub weekly: bool,
    pub by: String,
    /// The alerts that it silences one by one, if it is a silence of a selection.
    #[serde(default)]
    pub subjects: Vec<AlertSubject>,
    pub active: bool,
    /// The occurrence that is running, or else the next; null once there is none.
    pub begins_at: Option<Time>,
    pub ends_at: Option<Time>,
}
