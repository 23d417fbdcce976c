//! Alerts, the outbox, and what people author around them.

use std::sync::Arc;

use roost_model::{
    Acknowledgement, AlertSubject, Caller, CheckStatus, DeliveryState, DestinationKind,
    DestinationName, Labels, Notice, RuleName, SavedName, SavedSpec, Secret, Shelf, Time,
    WindowName,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use uuid::Uuid;

use crate::column::{json_column, text_column};
use crate::sql::record;
use crate::{Authored, ServerAt};

record! {
    pub struct AlertRow in "alerts" by "id" {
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
        pub rev: i64,
    }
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
}

record! {
    /// One URL or one e-mail address of a destination. It outlasts an edit of that destination, so that
    /// whoever was told of an alert can be told of its end.
    pub struct ReceiverRow in "receivers" by "id" {
        pub id: Uuid,
        pub lane: Uuid,
        pub destination: Reach,
    }
}

record! {
    /// A receiver whose last attempt failed.
    pub struct ReceiverFailureRow in "receiver_failures" by "receiver" {
        pub receiver: Uuid,
        pub since: Time,
        pub cause: String,
        /// It has asked not to be tried before this.
        pub retry_at: Option<Time>,
    }
}

record! {
    pub struct NotificationRow in "notifications" by "rev, place" {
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
}

json_column!(Acknowledgement, AgentThen, Reach, Vec<Told>);
text_column!(write_with_kind, read_with_kind => AlertSubject, Notice);

/// The kinds of alert that schema 7 lacks. Its servers run on during an upgrade, and stop following the
/// database at a `kind` that they cannot read, so these are stored under a key of their own.
const LATER_KINDS: [&str; 2] = ["storage_failing", "delivery_failing"];

fn write_with_kind(value: &impl Serialize) -> serde_json::Result<String> {
    let mut json = serde_json::to_value(value)?;
    if LATER_KINDS.iter().any(|kind| json["kind"] == *kind) {
        json["later_kind"] = std::mem::replace(&mut json["kind"], "test".into());
    }
    Ok(json.to_string())
}

fn read_with_kind<T: DeserializeOwned>(text: &str) -> serde_json::Result<T> {
    let mut json: Value = serde_json::from_str(text)?;
    if let Some(kind) = json.get_mut("later_kind").map(Value::take) {
        json["kind"] = kind;
    }
    serde_json::from_value(json)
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
            && (!is_namesake || caller.role >= roost_model::Role::Operator)
            && (self.user.is_some() || (&self.name, self.site) == (&caller.name, site))
    }
}

/// All that it takes to send to a destination.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Reach {
    pub kind: DestinationKind,
    pub url: Secret,
    pub secret: Option<Secret>,
    pub from: Option<String>,
    pub to: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DestinationFields {
    pub name: DestinationName,
    pub maker: Maker,
    #[serde(flatten)]
    pub reach: Reach,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RuleFields {
    pub name: RuleName,
    pub source: Source,
    pub sink: Sink,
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
    Own(Reach),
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
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SavedFields {
    pub shelf: Shelf,
    pub name: SavedName,
    pub maker: Maker,
    #[serde(flatten)]
    pub spec: SavedSpec,
}

impl Authored for DestinationFields {
    const KIND: &str = "destination";
    const BOUND: &[&[&str]] = &[&["kind", "url", "secret", "from", "to"]];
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
