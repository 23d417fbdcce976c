//! Alerts: what is wrong, under one id from when it begins until it is over.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use crate::word::word_enum;
use crate::{
    AgentName, CheckName, CheckStatus, GroupName, PeerName, ServerName, Time, TokenName, WindowName,
};

word_enum! {
    /// What an alert is about.
    AlertKind {
        /// A check on one agent, or a monitor.
        Check = "check",
        AgentDown = "agent_down",
        /// Many ephemeral agents have gone at once, without saying that they were stopping.
        AgentsVanished = "agents_vanished",
        /// A token that is still in use is about to expire.
        TokenExpiring = "token_expiring",
        ServerDown = "server_down",
        MasterChanged = "master_changed",
        ClockSkewed = "clock_skewed",
        ResultsDropped = "results_dropped",
        GroupUnserved = "group_unserved",
        MaintenanceOverdue = "maintenance_overdue",
        PeerDown = "peer_down",
        /// Results cannot be stored, or storing or purging falls behind.
        StorageFailing = "storage_failing",
        /// A destination does not take its notifications.
        DeliveryFailing = "delivery_failing",
        /// Only ever a notice: without a database there is nowhere to keep an alert.
        DatabaseLost = "database_lost",
        /// Only ever a notice, from "Send a test".
        Test = "test",
    }
}

/// Where every server serves the manual's page on Roost's own alerts.
pub const OWN_ALERTS_PAGE: &str = "/manual/own-alerts";

impl AlertKind {
    /// The critical alerts that are about Roost itself, and so have no agent and no labels.
    pub const OWN_CRITICAL: [Self; 4] =
        [Self::ServerDown, Self::GroupUnserved, Self::StorageFailing, Self::DeliveryFailing];

    /// The path of its section of the manual. Only its user knows what to do about a failed check.
    pub fn manual_path(self) -> Option<String> {
        (!matches!(self, Self::Check | Self::Test)).then(|| format!("{OWN_ALERTS_PAGE}#{self}"))
    }

    /// Whether it is about something that happened, so that other words mean that it has happened again.
    pub fn is_occurrence(self) -> bool {
        self == Self::MasterChanged
    }
}

/// What an alert is about. At most one is open for each.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
pub struct AlertSubject {
    pub kind: AlertKind,
    pub agent: Option<AgentName>,
    pub check: Option<CheckName>,
    pub server: Option<ServerName>,
    pub group: Option<GroupName>,
    pub peer: Option<PeerName>,
    /// The name of a destination, or of a rule that has a webhook of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub destination: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub token: Option<TokenName>,
}

impl AlertSubject {
    pub const fn of(kind: AlertKind) -> Self {
        Self {
            kind,
            agent: None,
            check: None,
            server: None,
            group: None,
            peer: None,
            destination: None,
            token: None,
        }
    }
}

pub type AlertId = Uuid;

/// One thing that is wrong.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Alert {
    pub id: Uuid,
    #[serde(flatten)]
    pub subject: AlertSubject,
    /// `warning`, `critical` or `unknown`.
    pub severity: CheckStatus,
    pub summary: String,
    /// Its check keeps changing between good and bad results.
    #[serde(default)]
    pub flapping: bool,
    pub opened_at: Time,
    /// Null while it is open.
    pub resolved_at: Option<Time>,
    pub acknowledged: Option<Acknowledgement>,
    /// The maintenance window that keeps it quiet just now.
    pub silenced_by: Option<WindowName>,
    /// The incident that it is part of. Null if an earlier release raised it.
    #[serde(default)]
    pub incident_id: Option<Uuid>,
    /// Oldest first.
    #[serde(default)]
    pub comments: Vec<Comment>,
    /// The affinity group that it is about, or that its agent or server is in now. That group's operators may
    /// handle it.
    #[serde(default)]
    pub belongs_to: Option<GroupName>,
    /// The path, on any server, of the manual's section on what to do about it. Null for a check's alert.
    #[serde(default)]
    pub manual_path: Option<String>,
}

/// What somebody has noted on an alert.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Comment {
    pub by: String,
    pub at: Time,
    pub text: String,
}

/// Who has taken an alert on.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Acknowledgement {
    pub by: String,
    pub at: Time,
}

/// A search, for a list that takes nothing else.
#[derive(Debug, Clone, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct SearchQuery {
    /// In the language of the search box.
    pub q: Option<String>,
}
