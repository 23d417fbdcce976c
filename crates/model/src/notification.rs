//! Rules, their destinations, and the notifications that go there.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::word::word_enum;
use crate::{
    AlertSubject, CheckStatus, DestinationName, Labels, RuleName, SavedName, Secret, Time,
};

word_enum! {
    /// How a destination is reached.
    DestinationKind {
        /// Signed JSON, one call for each alert.
        Webhook = "webhook",
        /// A Slack-compatible incoming webhook, with one message for an incident.
        Slack = "slack",
        /// E-mail over SMTP, with one message for an incident.
        Email = "email",
        /// PagerDuty's Events API v2, with one `dedup_key` for an incident.
        PagerDuty = "pagerduty",
        /// Alertmanager's API v2, which gets each alert with its labels.
        Alertmanager = "alertmanager",
    }
}

impl DestinationKind {
    /// Whether it is told of whole incidents. The others are told of each alert.
    pub const fn takes_incidents(self) -> bool {
        matches!(self, Self::Slack | Self::Email | Self::PagerDuty)
    }

    pub const fn takes_headers(self) -> bool {
        matches!(self, Self::Webhook | Self::Alertmanager)
    }
}

/// Where notifications go. `url`, `secret` and the values of `headers` are never shown again; left out of an
/// edit, they stay. A URL with another host needs the routing key and the headers again.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DestinationSpec {
    pub kind: DestinationKind,
    /// The webhook's URL, or the mail server's: `smtps://USER:PASSWORD@HOST`, with STARTTLS
    /// `smtp://USER:PASSWORD@HOST:587`, or in the clear and with no password `smtp://HOST:25`. For alertmanager
    /// it is the root, and for pagerduty `https://events.pagerduty.com/v2/enqueue` by default.
    pub url: Option<Secret>,
    /// webhook: the key that signs each body. If a new one has none, one is drawn and shown once.
    /// pagerduty: the routing key.
    pub secret: Option<Secret>,
    /// webhook and alertmanager: further headers, whose values can hold `${secret:NAME}`. `{}` removes them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub headers: Option<BTreeMap<String, Secret>>,
    /// email: the sender.
    pub from: Option<String>,
    /// email: 1 to 20 recipients.
    #[serde(default)]
    pub to: Vec<String>,
}

/// A destination, without its secrets.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Destination {
    pub name: DestinationName,
    pub kind: DestinationKind,
    /// The host and port of its URL.
    pub host: String,
    pub from: Option<String>,
    pub to: Vec<String>,
    /// The names of its further headers.
    #[serde(default)]
    pub headers: Vec<String>,
    /// The user or token that made it.
    pub owner: String,
    /// Whether the caller may change or delete it.
    pub editable: bool,
    /// The signing key, only in the answer to the request that drew it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub secret: Option<Secret>,
}

/// Which alerts go where: `query` or `search`, to `destination` or `webhook`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RuleSpec {
    /// Which alerts; all by default.
    pub query: Option<String>,
    /// A saved search of the Alerts page, in place of `query`.
    pub search: Option<SavedName>,
    pub destination: Option<DestinationName>,
    /// A webhook's URL, in place of `destination`. It is never shown again; with neither, it stays.
    pub webhook: Option<Secret>,
    /// The key that signs the bodies sent to `webhook`. If a new one has none, one is drawn and shown once.
    pub secret: Option<Secret>,
    /// Tell again after this long, while an alert is open and unacknowledged. From a second to a week.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remind_ms: Option<u64>,
    /// Goes with each notification. `{check}` stands for the alert's check, and `{kind}` for its kind.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runbook_url: Option<String>,
}

/// A notification rule, without its secrets.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Rule {
    pub name: RuleName,
    pub query: Option<String>,
    pub search: Option<SavedName>,
    /// The query of that search, for those who may edit the rule.
    #[serde(default)]
    pub search_query: Option<String>,
    pub destination: Option<DestinationName>,
    /// The host and port that its notifications go to.
    pub host: String,
    #[serde(default)]
    pub remind_ms: Option<u64>,
    #[serde(default)]
    pub runbook_url: Option<String>,
    /// Why it sends nothing: another site deleted what it refers to, or its query can never match.
    pub broken: Option<String>,
    /// The signing key, only in the answer to the request that drew it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub secret: Option<Secret>,
}

word_enum! {
    /// What a notification tells of its alert.
    AlertState {
        Firing = "firing",
        Resolved = "resolved",
    }
}

/// What is sent: the body of a webhook call, or one line of a message.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Notice {
    /// The same in every attempt, so that a receiver can drop a repeat.
    pub id: Uuid,
    pub alert_id: Uuid,
    pub state: AlertState,
    pub summary: String,
    pub severity: CheckStatus,
    #[serde(flatten)]
    pub subject: AlertSubject,
    /// When the alert opened or resolved.
    pub at: Time,
    #[serde(default)]
    pub opened_at: Option<Time>,
    #[serde(default)]
    pub incident_id: Option<Uuid>,
    /// Those of the alert's agent.
    #[serde(default)]
    pub labels: Labels,
    /// What the alert's check said.
    #[serde(default)]
    pub output: Option<String>,
    /// The rule's runbook. Without one, Roost's own alerts link to their section of the manual.
    #[serde(default)]
    pub runbook_url: Option<String>,
    /// The page of the console that shows it.
    #[serde(default)]
    pub console_url: Option<String>,
    /// Nothing has changed, and its rule asks for reminders.
    #[serde(default)]
    pub reminder: bool,
    /// Present if it tells of a whole incident. `alert_id` is then the incident's id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub incident: Option<IncidentNotice>,
}

impl Notice {
    /// What it says, in a word.
    pub fn verb(&self) -> &'static str {
        match &self.incident {
            Some(incident) if incident.acknowledged => "acknowledged",
            _ if self.reminder => "reminder",
            _ => self.state.as_str(),
        }
    }
}

/// The part of an incident that one receiver's rules match.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct IncidentNotice {
    /// How many of those alerts were open.
    pub alert_count: usize,
    /// The summaries of the first few, unless the incident is one alert.
    pub alerts: Vec<String>,
    /// It says only that all of them have been acknowledged.
    pub acknowledged: bool,
}

word_enum! {
    /// How far a notification has come.
    DeliveryState {
        Pending = "pending",
        Delivered = "delivered",
        /// It has been given up.
        Failed = "failed",
        /// There was no longer a reason to send it.
        Cancelled = "cancelled",
    }
}

/// One line of the delivery log.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Notification {
    #[serde(flatten)]
    pub notice: Notice,
    pub rule: RuleName,
    /// For an e-mail, the one address that this line is about. Viewers are not shown it.
    #[serde(default)]
    pub recipient: Option<String>,
    pub delivery: DeliveryState,
    pub queued_at: Time,
    pub attempts: u32,
    /// When the last attempt began, which server made it, and what came back if that was recorded.
    pub attempted_at: Option<Time>,
    pub attempted_by: Option<String>,
    pub answer: Option<String>,
}

/// What came of "Send a test".
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct TestAnswer {
    pub delivered: bool,
    pub answer: String,
    pub took_ms: u64,
}
