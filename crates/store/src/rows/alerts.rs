//! Alerts, the outbox, and what people author around them.

use roost_model::{
    Acknowledgement, AlertSubject, Caller, CheckStatus, DeliveryState, DestinationKind,
    DestinationName, Notice, RuleName, SavedName, SavedSpec, Secret, Shelf, Time, WindowName,
};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::column::json_column;
use crate::sql::record;
use crate::{Authored, ServerAt};

record! {
    pub struct AlertRow in "alerts" by "id" {
        pub id: Uuid,
        pub subject: AlertSubject,
        pub severity: CheckStatus,
        pub summary: String,
        pub opened_at: Time,
        pub resolved_at: Option<Time>,
        pub acknowledged: Option<Acknowledgement>,
        /// The rules that have been told that it fires, and not yet that it is over.
        pub notified: Vec<Uuid>,
        pub rev: i64,
    }
}

record! {
    pub struct NotificationRow in "notifications" by "rev, place" {
        pub rev: i64,
        pub place: usize,
        /// Its destination, or the rule that has a webhook of its own. A lane is sent in order.
        pub lane: Uuid,
        pub rule: RuleName,
        pub notice: Notice,
        pub delivery: DeliveryState,
        pub queued_at: Time,
        pub attempts: u32,
        pub attempted_at: Option<Time>,
        pub attempted_by: Option<String>,
        pub answer: Option<String>,
    }
}

json_column!(AlertSubject, Acknowledgement, Notice);

/// The user or token that made something.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Maker {
    pub user: Option<Uuid>,
    pub name: String,
    /// A token is known by its name at this site alone.
    pub site: Uuid,
}

impl Maker {
    pub fn of(caller: &Caller, site: Uuid) -> Self {
        Self { user: caller.user, name: caller.name.clone(), site }
    }

    /// Whether it is `caller`, who asks at `site`.
    pub fn is(&self, caller: &Caller, site: Uuid) -> bool {
        self.user == caller.user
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
    const BOUND: &[&str] = &["kind", "url"];
}

impl Authored for RuleFields {
    const KIND: &str = "rule";
}

impl Authored for WindowFields {
    const KIND: &str = "window";
}

impl Authored for SavedFields {
    const KIND: &str = "saved";
}
