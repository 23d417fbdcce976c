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
    ///
    /// Add PagerDuty and Alertmanager only once every server, at every site, is newer than release 0.1.0. A master
    /// of that release sends them nothing. It also makes no incidents, and ignores a silence of an incident or of
    /// single alerts.
    DestinationKind {
        /// One POST for each alert, whose JSON body is a `Notice`. Its header `Roost-Signature` is `sha256=`
        /// followed by the HMAC-SHA256 of the body in hex, keyed by the destination's `secret`.
        Webhook = "webhook",
        /// A Slack-compatible incoming webhook. It gets `{"text": …}`, with one message for an incident. If more
        /// than five incidents are waiting, they go in one message.
        Slack = "slack",
        /// Plain text over SMTP, with one message for an incident to each recipient. If more than five incidents
        /// are waiting, they go in one message. The mail server's certificate is checked against the system's
        /// authorities, or against those in `SSL_CERT_FILE`.
        Email = "email",
        /// PagerDuty's Events API v2, with the incident's id as the `dedup_key`. Roost sends `trigger` for each
        /// notification of the incident, `acknowledge` when all its alerts are acknowledged, and `resolve` at its
        /// end. The last two are sent even during a window. Each destination stays below PagerDuty's limit of 120
        /// events a minute. The severity `unknown` is sent as `warning`, and a test is a `trigger` and its
        /// `resolve`. PagerDuty has no event that takes an acknowledgement back. Roost sends another `trigger`
        /// then, and also when the incident gets worse, but PagerDuty pages for neither while it holds the incident
        /// as acknowledged, so set the service's acknowledgement timeout. Nothing that you do in PagerDuty comes
        /// back to Roost.
        PagerDuty = "pagerduty",
        /// Alertmanager's API v2, which gets each alert. The labels are `alertname` (the check, or else the alert's
        /// kind), `alert_id`, `severity`, and whichever of `check`, `agent`, `server`, `group`, `peer`,
        /// `destination` and `token` the alert has. The agent's labels are added: a dot or a dash in a name becomes
        /// `_`, a name that begins with a digit gets `_` in front, and a name that is taken gets `agent_` in front.
        /// The annotations are `summary`, `output`, `incident_id` and `runbook_url`. The master sends every open
        /// alert again every 15 s, and a new master does so at once. Alertmanager keeps each for ten minutes, so
        /// alerts lapse only if Roost has had no master for that long. When an alert's severity changes, Roost ends
        /// the one with the old label and begins another. A window does not silence what Alertmanager already has:
        /// such an alert is still sent again while it is open, and its end is sent at once. A test has the
        /// `alertname` `test`, and ends by itself after a minute.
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

/// Where notifications go.
///
/// `url`, `secret` and the values of `headers` are never shown again or logged. An edit that leaves them out keeps
/// them, but an edit that changes the URL's host must give the routing key and the headers again.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DestinationSpec {
    pub kind: DestinationKind,
    /// For a webhook or Slack, its URL. For Alertmanager, its root. For PagerDuty,
    /// `https://events.pagerduty.com/v2/enqueue` by default; an account in Europe needs
    /// `https://events.eu.pagerduty.com/v2/enqueue`. For e-mail, the mail server: `smtps://USER:PASSWORD@HOST`,
    /// `smtp://USER:PASSWORD@HOST:587` or `smtp://HOST:25`. With a password, `smtp://` requires STARTTLS unless the
    /// host is loopback. Without one, add `?tls=required` to require it.
    pub url: Option<Secret>,
    /// For a webhook, the key that signs each body. If a new webhook has none, one is generated and shown once. For
    /// PagerDuty, the routing key.
    pub secret: Option<Secret>,
    /// For a webhook or Alertmanager, further headers, such as `{"Authorization": "Bearer ${secret:hook-key}"}`.
    /// Only an operator can save one that uses a named secret. `{}` removes them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub headers: Option<BTreeMap<String, Secret>>,
    /// For e-mail, the sender.
    pub from: Option<String>,
    /// For e-mail, 1 to 20 recipients.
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
    /// The signing key, only in the answer to the request that generated it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub secret: Option<Secret>,
}

/// Which alerts go where. Give a `query` or a `search`, and a `destination` or a `webhook`.
///
/// A new rule is told of the open alerts that nobody has acknowledged. If no rule matches a critical
/// `storage_failing` or `delivery_failing` alert, it goes to every destination that a rule uses, as `database_lost`
/// always does. The rule's form and the overview warn when no rule covers Roost's own critical alerts.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RuleSpec {
    /// A search for alerts. By default, the rule matches all alerts.
    pub query: Option<String>,
    /// A saved search of the Alerts page, in place of `query`. The rule keeps this search whoever saves the rule,
    /// and shows its query to every operator.
    pub search: Option<SavedName>,
    pub destination: Option<DestinationName>,
    /// A webhook's URL, in place of `destination`. It is never shown again, and an edit that gives neither keeps
    /// it.
    pub webhook: Option<Secret>,
    /// The key that signs the bodies sent to `webhook`. If a new rule has none, one is generated and shown once.
    pub secret: Option<Secret>,
    /// Sends a reminder at this interval, from a second to a week, while an alert is open and neither acknowledged
    /// nor silenced. Alertmanager gets none, because it has reminders of its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remind_ms: Option<u64>,
    /// A link that is sent with each notification. `{check}` stands for the alert's check, and `{kind}` for its
    /// kind.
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
    /// The signing key, only in the answer to the request that generated it.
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
    /// The labels of the alert's agent.
    #[serde(default)]
    pub labels: Labels,
    /// The output of the alert's check.
    #[serde(default)]
    pub output: Option<String>,
    /// The rule's runbook. Without one, Roost's own alerts link to their section of the manual.
    #[serde(default)]
    pub runbook_url: Option<String>,
    /// The page of the console that shows it, at the cloud's console URL or else at the master.
    #[serde(default)]
    pub console_url: Option<String>,
    /// True if nothing has changed, and it is sent only because its rule asks for reminders.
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
    /// True if the notification only says that all of those alerts have been acknowledged.
    pub acknowledged: bool,
}

word_enum! {
    /// How far a notification has come.
    DeliveryState {
        Pending = "pending",
        Delivered = "delivered",
        /// Roost has given up trying to send it.
        Failed = "failed",
        /// There was no longer a reason to send it. For example, a receiver that never got the firing gets no
        /// resolution.
        Cancelled = "cancelled",
    }
}

/// One line of the delivery log.
///
/// A receiver is one URL or one e-mail address. A receiver that was told that an alert fires is also told that it
/// has resolved, even if its rule or destination was edited or deleted in between. A receiver that replaces another
/// is told of the open alerts.
///
/// Notifications are stored in the same transaction as the change to their alert. Only the master sends them, in
/// order for each receiver and to all receivers at once.
///
/// An attempt fails if there is no connection, if no answer comes in 10 s (2 minutes from a mail server), or if the
/// answer is HTTP 408, 429 or 5xx, or SMTP 4xx. Roost retries after 1 s, doubles the wait up to a minute, and gives
/// up after a day. It honours `Retry-After` up to an hour. Editing the destination ends the wait.
///
/// HTTP 3xx, any other HTTP 4xx and SMTP 5xx are refusals. Roost gives up after three of them, so that the next
/// notification can go. While the alert is open, it offers the firing again every 30 to 60 s, and once more before
/// the resolution.
///
/// Delivery is at least once. A repeat has the same `id`, and follows only an attempt that failed or whose outcome
/// was not recorded. Outcomes are recorded in batches, so when a master dies, its last 50 ms of calls can be
/// repeated, or up to 2 s of them if the database is far away.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Notification {
    #[serde(flatten)]
    pub notice: Notice,
    pub rule: RuleName,
    /// The destination that it was queued for, or `(deleted)`. A rule with a webhook of its own has none.
    pub queued_for: Option<String>,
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

impl Notification {
    /// Where it went, in words.
    pub fn receiver(&self) -> String {
        let destination = self.queued_for.as_deref().unwrap_or("the rule's own webhook");
        match &self.recipient {
            Some(address) => format!("{address} ({destination})"),
            None => destination.to_owned(),
        }
    }
}

/// The outcome of "Send a test".
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct TestAnswer {
    pub delivered: bool,
    pub answer: String,
    pub took_ms: u64,
}
