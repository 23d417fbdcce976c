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
        /// A check on one agent, or a monitor, has not been ok `alert_after` times in a row, has been only unknown
        /// for the unknown grace, or is flapping. A check is also unknown when its result is overdue, which means
        /// that none has been stored for its interval, its timeout and 5 s. The severity is the worst of the last
        /// three results. The alert resolves when the check is ok or is deleted.
        Check = "check",
        /// Critical. An agent that is not ephemeral has had no server for the agent grace, while some server was
        /// normal. Its checks open no new alerts meanwhile, and those that are open stay as they were.
        AgentDown = "agent_down",
        /// Critical. Many ephemeral agents have gone at once, without saying that they were stopping.
        AgentsVanished = "agents_vanished",
        /// Warning. A token that was used in the last week expires within a week. For an API token that was made to
        /// last a day or less, a quarter of its life takes the place of the week.
        TokenExpiring = "token_expiring",
        /// Critical. A server is down outside maintenance.
        ServerDown = "server_down",
        /// Warning. The last master died or froze. The alert stays open for ten minutes, or until a further
        /// change opens the next.
        MasterChanged = "master_changed",
        /// Warning. A server's clock differs from the database's by 2 s or more.
        ClockSkewed = "clock_skewed",
        /// Warning. An agent's spool has dropped results in the last ten minutes.
        ResultsDropped = "results_dropped",
        /// Critical. A group with agents has no normal server, and one of its servers is down outside maintenance.
        GroupUnserved = "group_unserved",
        /// Warning. A server's maintenance is past its expected end.
        MaintenanceOverdue = "maintenance_overdue",
        /// Warning. Pulling from a peer has failed for the unknown grace.
        PeerDown = "peer_down",
        /// Critical if results or alerts could not be written for 5 s. It is a warning if a server has stored less
        /// than nine tenths of the arriving results for 8 s, if results have waited 10 s to be stored, or if the
        /// purge fails or deletes results more slowly than they expire. Each server watches its own writes, and one
        /// that has had nothing to store for 3 s writes a trial result and rolls it back. Its heartbeat carries the
        /// outcome to the master, which raises one alert for the whole cloud. If that alert cannot be stored, the
        /// master sends it from memory, and later stores it under the same id. If the database refuses only the
        /// text of one result, the check shows that result's status with a note, and no other result waits.
        StorageFailing = "storage_failing",
        /// Critical. Every attempt to reach a destination that a rule uses has failed for 10 s. The alert goes to
        /// the other destinations. It resolves when the destination accepts a notification or a test, or gets
        /// another URL.
        DeliveryFailing = "delivery_failing",
        /// Critical. The last master has had no database for the outage notice. It sends this from memory, and
        /// records the alert and its notifications once the database is back, unless it has stopped by then.
        DatabaseLost = "database_lost",
        /// The notification that "Send a test" sends. It is never an alert.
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

/// What an alert is about. At most one alert is open for each subject.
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

/// One thing that is wrong. The master opens and resolves it, and it keeps its id through a change of master.
///
/// Only a check's current state can open an alert, and a backlog of old results never does. An agent that
/// reconnects runs its failing checks again at once, and only those new results count. The master counts each grace
/// from the beginning of its term or the end of an outage, if that is later.
///
/// When an alert's severity rises, it is sent again with the same id and is no longer acknowledged. An alert keeps
/// the labels and the group of its agent after that agent is removed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Alert {
    pub id: Uuid,
    #[serde(flatten)]
    pub subject: AlertSubject,
    /// `warning`, `critical` or `unknown`.
    pub severity: CheckStatus,
    pub summary: String,
    /// Its check has changed between ok and not ok six times in its last 20 results. It stays one flapping alert
    /// until ten results in a row are all ok or all bad.
    #[serde(default)]
    pub flapping: bool,
    pub opened_at: Time,
    /// Null while it is open.
    pub resolved_at: Option<Time>,
    /// Who is working on it. An acknowledged alert gets no reminders, and is left out of the count in the console's
    /// navigation.
    pub acknowledged: Option<Acknowledgement>,
    /// The window that silences it now.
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

/// Who has acknowledged an alert, and when.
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
