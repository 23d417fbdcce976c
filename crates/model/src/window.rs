//! Maintenance windows: planned times in which alerts are kept quiet.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{AlertSubject, ServerName, SiteName, Time, WindowName};

/// What a window covers, and when. It needs a `query`, a `server` or both.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct WindowSpec {
    /// Required; up to 500 characters.
    pub reason: String,
    /// Silences the alerts that this finds on the Alerts page: `role=db`, `check:shop`, `server:east-1`.
    pub query: Option<String>,
    /// Is in maintenance for the window, with its alerts silenced.
    pub server: Option<ServerName>,
    /// A date and time on the clocks of `time_zone`, such as `2027-01-05T02:00`, or an instant
    /// with its offset, such as `2027-01-05T01:00Z`; now by default.
    pub start: Option<String>,
    /// Such as `Europe/Berlin`; UTC by default.
    pub time_zone: Option<String>,
    /// From a second to a week.
    pub duration_ms: u64,
    /// It comes again each week, at the same time on those clocks.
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
