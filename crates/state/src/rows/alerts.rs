//! Alerts, the outbox, and what people author around them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use roost_model::{
    Acknowledgement, AlertSubject, Caller, CheckName, CheckStatus, Comment, DeliveryState,
    DestinationKind, DestinationName, Labels, Notice, RuleName, SavedKind, SavedName, SavedSpec,
    Secret, ServerName, Time, WindowName,
};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::access::GroupIds;
use super::authored::Authored;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AlertRow {
    pub id: Uuid,
    pub subject: AlertSubject,
    pub severity: CheckStatus,
    pub summary: String,
    pub flapping: bool,
    pub opened_at: Time,
    pub resolved_at: Option<Time>,
    pub acknowledged: Option<Acknowledgement>,
    /// The rules that have been told that it fires, and not yet that it is over.
    pub notified: Vec<Uuid>,
    /// The receivers that those rules told.
    pub told: Vec<Told>,
    pub agent_then: Option<AgentThen>,
    /// `None` until a master of this release has seen it.
    #[serde(default)]
    pub incident: Option<Uuid>,
    /// What its check said when the summary was written.
    #[serde(default)]
    pub output: Option<String>,
    #[serde(default)]
    pub comments: Vec<Comment>,
    #[serde(default)]
    pub routing: Routing,
    pub rev: i64,
}

impl AlertRow {
    /// Whether it only notes something that its incident's cause led to, and so keeps no incident open.
    pub fn is_aftermath(&self) -> bool {
        self.subject.kind.is_occurrence() && self.incident.is_some_and(|id| id != self.id)
    }
}

/// What is kept of how an alert was routed, to say later who was told.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Routing {
    /// Every rule that has been told of it.
    pub rules: BTreeSet<RuleName>,
    /// The window that has kept it from all rules.
    pub window: Option<WindowName>,
    /// Several sites probe its monitor, and one of them notifies.
    pub is_shared: bool,
}

/// An alert's agent as it was when the alert last changed. It may since have been removed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AgentThen {
    pub labels: Arc<Labels>,
    pub group_id: Option<Uuid>,
}

/// One receiver that one rule has told of an alert.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Told {
    pub rule: Uuid,
    /// For the delivery log, should the rule be deleted before the alert ends.
    pub rule_name: RuleName,
    pub lane: Uuid,
    pub receiver: Uuid,
    /// The one address, for an e-mail.
    pub recipient: Option<String>,
    /// The alert has become worse since.
    pub outdated: bool,
    /// `None` if it was told by a release that told every receiver of each alert.
    #[serde(default)]
    pub kind: Option<DestinationKind>,
    /// When it was last told.
    #[serde(default)]
    pub at: Time,
    /// It is told of a monitor that several sites probe, by the one that notifies.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub by_sites: bool,
    /// For Alertmanager, what the alert's labels there were made from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub known_as: Option<KnownAs>,
}

impl Told {
    pub fn takes_incidents(&self) -> bool {
        self.kind.is_some_and(DestinationKind::takes_incidents)
    }

    pub fn is_alertmanager(&self) -> bool {
        self.kind == Some(DestinationKind::Alertmanager)
    }
}

/// The parts of an alert that can change, and by which Alertmanager tells one alert from another.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct KnownAs {
    pub severity: CheckStatus,
    pub check: Option<CheckName>,
    pub labels: Arc<Labels>,
}

/// One URL or one e-mail address of a destination. It outlasts an edit of that destination, so that
/// whoever was told of an alert can be told of its end.
#[derive(Debug, Clone, PartialEq)]
pub struct ReceiverRow {
    pub id: Uuid,
    pub lane: Uuid,
    pub destination: Transport,
}

/// A receiver whose last attempt failed.
#[derive(Debug, Clone, PartialEq)]
pub struct ReceiverFailureRow {
    pub receiver: Uuid,
    pub since: Time,
    pub cause: String,
    /// It has asked not to be tried before this.
    pub retry_at: Option<Time>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct NotificationRow {
    pub rev: i64,
    pub place: usize,
    /// Its destination, or the rule that has a webhook of its own.
    pub lane: Uuid,
    /// Each receiver's notifications are sent in order. Without one, it is for all of its lane.
    pub receiver: Option<Uuid>,
    pub recipient: Option<String>,
    pub rule: RuleName,
    pub alert: Option<Uuid>,
    pub notice: Notice,
    pub delivery: DeliveryState,
    /// It is pending, and a maintenance window silences its alert.
    pub held: bool,
    /// It is given up because there is no longer a reason to send it.
    pub cancelled: bool,
    pub queued_at: Time,
    pub attempts: u32,
    pub attempted_at: Option<Time>,
    pub attempted_by: Option<String>,
    pub answer: Option<String>,
}

/// The user or token that made something.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Maker {
    pub user: Option<Uuid>,
    pub name: String,
    /// A token is known by its name at this site alone.
    pub site: Uuid,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token: Option<Uuid>,
}

impl Maker {
    pub fn of(caller: &Caller, site: Uuid) -> Self {
        Self { user: caller.user, name: caller.name.clone(), site, token: caller.token }
    }

    /// Whether it is `caller`, who asks at `site`.
    pub fn is(&self, caller: &Caller, site: Uuid) -> bool {
        // A token that replaces another under its name takes over only what an operator may see anyway.
        let is_namesake = self.token.is_some_and(|token| Some(token) != caller.token);
        self.user == caller.user
            && (!is_namesake || caller.cloud_role() >= roost_model::Role::Operator)
            && (self.user.is_some() || (&self.name, self.site) == (&caller.name, site))
    }
}

/// All that it takes to send to a destination.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Transport {
    pub kind: DestinationKind,
    pub url: Secret,
    pub secret: Option<Secret>,
    pub from: Option<String>,
    pub to: Vec<String>,
    /// With their references to named secrets, which are filled in for each attempt.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub headers: Option<BTreeMap<String, Secret>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DestinationFields {
    pub name: DestinationName,
    pub maker: Maker,
    #[serde(flatten)]
    pub transport: Transport,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RuleFields {
    pub name: RuleName,
    pub source: Source,
    pub sink: Sink,
    pub remind_ms: Option<u64>,
    pub runbook_url: Option<String>,
}

/// Which alerts a rule is for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    Query(String),
    Search(Uuid),
}

/// Where a rule's notifications go.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sink {
    Destination(Uuid),
    Own(Transport),
}

/// A server as an authored object refers to it. Another site may have one of the same name.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ServerAt {
    pub site: Uuid,
    pub name: ServerName,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct WindowFields {
    pub name: WindowName,
    pub reason: String,
    pub query: Option<String>,
    pub server: Option<ServerAt>,
    pub start: String,
    pub time_zone: String,
    pub duration_ms: u64,
    pub weekly: bool,
    pub by: String,
    /// It also silences the alerts about exactly these.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub subjects: BTreeSet<AlertSubject>,
    /// It was opened from an alert, and is deleted when it is over.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_silence: bool,
    /// A limited operator made it, so it goes to no other site: their groups are this site's.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_local: bool,
    /// The groups of the limited operator who saved it. It leaves alone whatever is outside them by now.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub groups: Option<GroupIds>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SavedFields {
    #[serde(rename = "shelf")]
    pub saved_kind: SavedKind,
    pub name: SavedName,
    pub maker: Maker,
    #[serde(flatten)]
    pub spec: SavedSpec,
}

impl Authored for DestinationFields {
    const KIND: &str = "destination";
    const BOUND: &[&[&str]] = &[&["kind", "url", "secret", "from", "to", "headers"]];
}

impl Authored for RuleFields {
    const KIND: &str = "rule";
}

impl Authored for WindowFields {
    const KIND: &str = "window";
    const BOUND: &[&[&str]] = &[&["start", "time_zone"], &["query", "server"]];
}

impl Authored for SavedFields {
    const KIND: &str = "saved";
    const BOUND: &[&[&str]] = &[&["page", "query", "columns", "sort", "descending"]];
}
