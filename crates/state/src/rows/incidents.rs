//! Incidents, and what their receivers have been told of them.

use roost_model::{AlertSubject, CheckStatus, Time};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::alerts::Told;

/// Its members are the alerts that name it. It has the id of the first.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct IncidentRow {
    pub id: Uuid,
    /// That of its cause, without the agent if there are several.
    pub subject: AlertSubject,
    pub severity: CheckStatus,
    pub summary: String,
    pub began_at: Time,
    pub opened_at: Time,
    pub resolved_at: Option<Time>,
    /// How many alerts it has had.
    pub alert_count: usize,
    /// The most that it has had open, with those that were about to open.
    pub size: usize,
    /// A search that finds its agents, or if they are many, the agents that are like them.
    pub agent_query: Option<String>,
    pub peak: IncidentPeak,
    /// The receivers that have been told of it as a whole, and not yet that it is over.
    pub told: Vec<IncidentTold>,
    pub rev: i64,
}

/// How an incident read when it was largest. An open one tells what is left of it, and a resolved one tells this.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct IncidentPeak {
    pub subject: AlertSubject,
    pub severity: CheckStatus,
    pub summary: String,
    pub agent_query: Option<String>,
}

/// How an incident stood when one receiver last heard of it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct IncidentTold {
    pub to: Told,
    pub severity: CheckStatus,
    /// The incident's size, or how many alerts it had had if that was more.
    pub size: usize,
    /// The open alerts that the receiver's rules matched.
    pub alert_count: usize,
    pub acknowledged: bool,
}
