//! Checks, their results, monitors and commands.

use std::collections::BTreeMap;

use roost_model::{
    AgentName, BrokerName, CheckName, CheckResult, CheckSpec, CheckStatus, HostFacts, Instruction,
    Metric, Observation, ServerName, Time,
};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::authored::Authored;

/// A check as it was authored. Its preferred group and its sites are kept by id, and not in `spec`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CheckFields {
    pub name: CheckName,
    #[serde(flatten)]
    pub spec: CheckSpec,
    pub group_id: Option<Uuid>,
    /// The sites that probe a monitor.
    pub site_ids: Vec<Uuid>,
    /// For a check on agents. Results from before are those of a deleted check of the same name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub created_at: Option<Time>,
}

impl Authored for CheckFields {
    const KIND: &str = "check";
    /// What is sent must stay with the host that it was meant for, and what is expected with its kind.
    const BOUND: &[&[&str]] = &[&[
        "kind",
        "target",
        "method",
        "headers",
        "body",
        "username",
        "password",
        "ca_certificate",
        "expect_status",
        "body_contains",
        "certificate_days",
    ]];
}

#[derive(Debug, Clone, PartialEq)]
pub struct ResultRow {
    pub agent: AgentName,
    pub check_name: CheckName,
    pub stream: i64,
    pub seq: u64,
    pub at: Time,
    pub status: CheckStatus,
    pub output: String,
    pub metrics: Vec<Metric>,
    /// The retention counts from here, as an agent's clock can be anything.
    pub stored_at: Time,
}

/// The newest result of one check on one agent, which may be ahead of its backlog.
#[derive(Debug, Clone, PartialEq)]
pub struct LatestRow {
    pub agent: AgentName,
    pub check_name: CheckName,
    pub stream: i64,
    pub seq: u64,
    pub at: Time,
    pub status: CheckStatus,
    pub output: String,
    pub metrics: Vec<Metric>,
    pub stored_at: Time,
    /// How many results in a row have not been ok.
    pub failures: u32,
    /// The severity of that run of results, or of the flapping.
    pub worst: Option<CheckStatus>,
    pub flapping: bool,
    /// When the check took this status or, if its agent does not say, when a server first heard of it.
    pub since: Time,
}

impl LatestRow {
    /// A result as the first of its kind, with no run of results behind it.
    pub fn new(result: ResultRow) -> Self {
        let ResultRow { agent, check_name, stream, seq, at, status, output, metrics, stored_at } =
            result;
        Self {
            agent,
            check_name,
            stream,
            seq,
            at,
            status,
            output,
            metrics,
            stored_at,
            failures: 0,
            worst: None,
            flapping: false,
            since: stored_at,
        }
    }
}

impl From<ResultRow> for CheckResult {
    fn from(ResultRow { check_name, seq, at, status, output, metrics, .. }: ResultRow) -> Self {
        Self { seq, check: check_name, at, observation: Observation { status, output, metrics } }
    }
}

impl From<LatestRow> for CheckResult {
    fn from(LatestRow { check_name, seq, at, status, output, metrics, .. }: LatestRow) -> Self {
        Self { seq, check: check_name, at, observation: Observation { status, output, metrics } }
    }
}

/// The account of one stream of an agent's results.
#[derive(Debug, Clone, PartialEq)]
pub struct StreamRow {
    pub agent: AgentName,
    pub id: i64,
    pub first_seq: u64,
    pub last_seq: u64,
    /// Every result up to here is stored, or counted in `dropped`.
    pub mark: u64,
    pub dropped: u64,
    pub dropped_at: Option<Time>,
    pub heard_at: Time,
}

/// Who probes a monitor, and what they last announced.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct MonitorRow {
    pub check_id: Uuid,
    /// The revision of the definition that this epoch probes.
    pub check_rev: i64,
    pub owner: Option<ServerName>,
    pub epoch: i64,
    pub status: CheckStatus,
    pub output: String,
    pub since: Time,
    /// Enough results in a row have not been ok for an alert.
    pub confirmed: bool,
    /// The severity of that run of results, or of the flapping.
    pub worst: Option<CheckStatus>,
    pub flapping: bool,
    pub rev: i64,
}

#[derive(Debug, Clone, PartialEq)]
pub struct MonitorChangeRow {
    pub check_id: Uuid,
    pub rev: i64,
    pub at: Time,
    pub owner: Option<ServerName>,
    pub previous_owner: Option<ServerName>,
    pub epoch: i64,
    pub status: CheckStatus,
    pub output: String,
}

/// A command, or one batch of a command that came in several.
#[derive(Debug, Clone, PartialEq)]
pub struct CommandRow {
    pub id: Uuid,
    /// The id that agents, replies and the API know it by, which all its batches share.
    pub command: Uuid,
    pub number: u32,
    /// No other batch had come before it, so it stands for the command in a list.
    pub is_first: bool,
    pub instruction: Instruction,
    pub targets: Targets,
    /// Whom it is for, in a few words.
    pub audience: String,
    /// How many targets it has, and how many of them can answer.
    pub asked: usize,
    pub awaited: usize,
    pub sender: String,
    pub broker: Option<BrokerName>,
    pub at: Time,
    pub expires_at: Time,
    pub rev: i64,
}

/// Whom a command is for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Targets {
    /// Each agent's process at the time. One that starts later has no memory of what was run, and so is
    /// not given the command. An agent that is down has none, and is not waited for.
    Agents(BTreeMap<AgentName, Option<Uuid>>),
    /// The monitor's owner in this epoch.
    Monitor { check_id: Uuid, epoch: i64 },
}

#[derive(Debug, Clone, PartialEq)]
pub struct ReplyRow {
    pub command: Uuid,
    pub responder: String,
    pub server: ServerName,
    pub at: Time,
    pub status: CheckStatus,
    pub output: String,
    pub metrics: Vec<Metric>,
    pub facts: Option<HostFacts>,
}
