//! Checks: probes on a schedule, on agents or once for the whole cloud.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::word::word_enum;
use crate::{
    AgentName, CheckName, CheckResult, CheckStatus, GroupName, ServerName, SiteName, Time,
};

word_enum! {
    /// What a check probes.
    #[derive(Default)]
    CheckKind {
        #[default]
        Http = "http",
        Tcp = "tcp",
        /// A program that follows the Nagios convention.
        Plugin = "plugin",
        /// The agent's own CPU, memory, disks and load.
        Host = "host",
    }
}

word_enum! {
    /// Where a check runs.
    #[derive(Default)]
    RunsOn {
        /// On each agent that its query picks.
        #[default]
        Agents = "agents",
        /// On exactly one server. Such a check is a monitor.
        Cloud = "cloud",
    }
}

/// What a check does. `kind` and `interval_ms` are required, and `target` for all but `host`.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct CheckSpec {
    pub kind: CheckKind,
    /// A URL, a `host:port`, or a plugin with its arguments. A host check does not use it.
    pub target: String,
    /// From 100 ms to a day. A run that is still going when the next is due delays that one.
    pub interval_ms: u64,
    /// Up to five minutes; 10 s by default.
    pub timeout_ms: Option<u64>,
    pub runs_on: RunsOn,
    /// How many bad results in a row open an alert: 1 to 100, and 3 by default.
    pub alert_after: Option<u32>,
    /// Which agents, by `name:`, `group:`, labels and text; all by default.
    pub query: Option<String>,
    /// For a monitor: the affinity group whose servers it prefers.
    pub group: Option<GroupName>,
    /// For a monitor: the sites that probe it. Left out, they stay as they are; at first, this site alone.
    pub sites: Option<Vec<SiteName>>,
    /// http: such as `HEAD` or `PUT`; by default `GET`, or `POST` if there is a `body`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub method: Option<String>,
    /// http: up to 20 headers to send, of 4 KiB in all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub headers: Option<BTreeMap<String, String>>,
    /// http: up to 8 KiB of text to send.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub body: Option<String>,
    /// http: the user for basic authentication.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub username: Option<String>,
    /// http: the password for basic authentication.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub password: Option<String>,
    /// https: the certificates to trust in place of the system's, as up to 8 KiB of PEM. Each is an
    /// authority's, or the server's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ca_certificate: Option<String>,
    /// http: the one status that is right; by default any below 400. Redirects are not followed.
    pub expect_status: Option<u16>,
    /// http: text that the first MiB of the body must hold.
    pub body_contains: Option<String>,
    /// http and tcp; no limit by default.
    pub latency_ms: Option<Thresholds>,
    /// https: days until a certificate of the chain expires; a warning at 14, and critical at 3, by default.
    pub certificate_days: Option<Thresholds>,
    /// host; a warning at 90 by default.
    pub cpu_percent: Option<Thresholds>,
    /// host; a warning at 90, and critical at 97, by default.
    pub memory_percent: Option<Thresholds>,
    /// host, for the space and the inodes of each file system; a warning at 85, and critical at 95, by default.
    pub disk_percent: Option<Thresholds>,
    /// host: the five-minute load average for each CPU; a warning at 4 by default.
    pub load_per_cpu: Option<Thresholds>,
}

/// Leaves out all that can hold a secret.
impl fmt::Debug for CheckSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CheckSpec")
            .field("kind", &self.kind)
            .field("interval_ms", &self.interval_ms)
            .field("runs_on", &self.runs_on)
            .field("query", &self.query)
            .finish_non_exhaustive()
    }
}

impl CheckSpec {
    /// The fields that are left out of the JSON when they are not set. All others are then null.
    pub const OMITTED_WHEN_UNSET: &[&str] =
        &["method", "headers", "body", "username", "password", "ca_certificate"];

    /// The most bytes that a valid definition takes as JSON.
    pub const LONGEST_JSON: usize = 24 * 1024;

    /// The method of an http check.
    pub fn method(&self) -> &str {
        self.method.as_deref().unwrap_or(if self.body.is_some() { "POST" } else { "GET" })
    }

    pub fn interval(&self) -> Duration {
        Duration::from_millis(self.interval_ms)
    }

    pub fn alert_after(&self) -> u32 {
        self.alert_after.unwrap_or(3)
    }

    /// How long a result stands. By then the next has been probed and has had time to be stored.
    pub fn result_lifetime(&self) -> Duration {
        self.interval() + self.timeout() + Duration::from_secs(5)
    }

    pub fn timeout(&self) -> Duration {
        Duration::from_millis(self.timeout_ms.unwrap_or(10_000))
    }
}

/// The values at which a reading becomes a warning, and critical. One that is left out never applies.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Thresholds {
    pub warning: Option<f64>,
    pub critical: Option<f64>,
}

impl Thresholds {
    pub const CERTIFICATE_DAYS: Self = Self { warning: Some(14.0), critical: Some(3.0) };
    pub const CPU_PERCENT: Self = Self { warning: Some(90.0), critical: None };
    pub const MEMORY_PERCENT: Self = Self { warning: Some(90.0), critical: Some(97.0) };
    pub const DISK_PERCENT: Self = Self { warning: Some(85.0), critical: Some(95.0) };
    pub const LOAD_PER_CPU: Self = Self { warning: Some(4.0), critical: None };

    /// The worst status whose threshold has been `reached`.
    pub fn status(self, reached: impl Fn(f64) -> bool) -> CheckStatus {
        if self.critical.is_some_and(&reached) {
            CheckStatus::Critical
        } else if self.warning.is_some_and(&reached) {
            CheckStatus::Warning
        } else {
            CheckStatus::Ok
        }
    }
}

/// A check and how it stands.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Check {
    pub name: CheckName,
    #[serde(flatten)]
    pub spec: CheckSpec,
    /// A monitor's status, or the worst among the check's agents; `unknown` if it has none.
    pub status: CheckStatus,
    /// Its agents by status; all zero for a monitor.
    pub agents: StatusCounts,
    /// It is a monitor that only other sites probe, so its status is not known here.
    #[serde(default)]
    pub elsewhere: bool,
    /// The server that probes a monitor.
    pub owner: Option<ServerName>,
    /// Rises with each change of a monitor's owner or definition.
    pub epoch: Option<i64>,
    /// When a monitor got its status, and what the probe said then.
    pub since: Option<Time>,
    pub output: Option<String>,
}

/// Agents by the status of one check.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct StatusCounts {
    pub ok: usize,
    pub warning: usize,
    pub critical: usize,
    pub unknown: usize,
}

impl StatusCounts {
    pub const fn add(&mut self, status: CheckStatus) {
        *match status {
            CheckStatus::Ok => &mut self.ok,
            CheckStatus::Warning => &mut self.warning,
            CheckStatus::Critical => &mut self.critical,
            CheckStatus::Unknown => &mut self.unknown,
        } += 1;
    }
}

/// How one check stands on one agent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CheckState {
    pub agent: AgentName,
    pub check: CheckName,
    /// That of the latest result, or `unknown` while the agent has no server, no result, or only one
    /// that is older than the check's schedule allows.
    pub status: CheckStatus,
    /// When it got that status.
    pub since: Option<Time>,
    pub latest: Option<CheckResult>,
    /// How long ago the latest result was stored.
    #[serde(default)]
    pub age_ms: Option<u64>,
}

/// A change of a monitor's owner or status.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct MonitorChange {
    pub revision: i64,
    pub at: Time,
    pub owner: Option<ServerName>,
    /// The owner before; where the two differ, the monitor moved.
    pub previous_owner: Option<ServerName>,
    pub epoch: i64,
    pub status: CheckStatus,
    /// What the probe said, or why the status is unknown.
    pub output: String,
}
