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
    ///
    /// **http** makes one HTTP/1.1 request on a new connection. It follows no redirect, uses no proxy and does not
    /// retry. An error names the host and port, and never the rest of the URL. The server must offer TLS 1.3, or
    /// TLS 1.2 with ECDHE and either GCM or ChaCha20.
    ///
    /// Without `body_contains`, the latency runs until the headers arrive. The check then watches the body for a
    /// quarter of a second, and is critical if the body breaks off before its announced end. Folded, malformed and
    /// very many headers are accepted. Unlike curl, the check is critical, and gives the cause, if the status line
    /// is malformed, the headers never end, the answer is unclear about where its body ends, or the answer arrives
    /// before the request was sent.
    ///
    /// **http and tcp** look names up with the system's resolver, and try each address of a name in turn. A slow
    /// lookup delays only the checks of that name.
    ///
    /// **host** measures these numbers:
    ///
    /// - `cpu` is the use since the last run, as in `top`.
    /// - `memory` agrees with `free`. Under a cgroup's limit, such as a container's, it is the share of that limit,
    ///   as in `docker stats`, and `host memory` is the host's. `memory_percent` applies to both.
    /// - `load` is the five-minute average of `uptime`, divided by the number of CPUs.
    /// - `disk PATH` and `inodes PATH` agree with `df` and `df -i`. `disk_percent` applies to both.
    ///
    /// Every file system that can fill up is measured once, including NFS, tmpfs and disks that are mounted
    /// read-only. Images that are always full, such as squashfs and ISO 9660, are left out. If there are more than
    /// a result has room for, all are judged and the emptiest go unlisted. A file system that gives an error, or no
    /// answer within 5 s or half of the timeout, makes the check critical and is named. Everything else is still
    /// measured.
    ///
    /// **plugin** runs a program from one of the agent's `--plugin-dir` directories. The target is split into words
    /// as a shell would split it, but no shell runs and nothing is expanded. The program's environment has only
    /// `PATH` and `LC_ALL`. The first MiB of its output is read, and its process group is killed when it ends or
    /// times out.
    ///
    /// Its exit code, from 0 to 3, gives the status, and its first line gives the output. Performance data follows
    /// a `|` on any line, with spaces or commas between the entries. Each value keeps the plugin's own unit. A
    /// value that is not certainly a number is left out, such as `U`, `NaN`, `1h30m`, `1,234` or one that was cut
    /// off. If two values have the same label, the second is named `label (2)`.
    #[derive(Default)]
    CheckKind {
        /// A URL.
        #[default]
        Http = "http",
        /// Whether a `host:port` accepts a connection.
        Tcp = "tcp",
        /// A program that follows the Nagios convention.
        Plugin = "plugin",
        /// The agent's own CPU, memory, disks and load.
        Host = "host",
    }
}

word_enum! {
    /// Where a check runs.
    ///
    /// A monitor is an http or tcp check that one server owns. Monitors are spread evenly over the normal servers,
    /// or over those of their group while it has one. A server in maintenance owns monitors only if no other is
    /// left. Ownership moves in the same commit as the verdict, stop or maintenance that calls for it, and each
    /// move or edit begins a new epoch of the monitor.
    ///
    /// The owner probes at once and then at each interval. It writes only changes of status, and only while its
    /// epoch is the current one. The status is `unknown` from the beginning of an epoch until its first probe, and
    /// on any server that has lost its database. A dead owner's last status stands until the verdict on that
    /// server.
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
///
/// A cloud has up to 200 checks on agents and 1,000 monitors, and one check is at most 24 KiB of JSON. Words such
/// as `http` may be in any letter case.
///
/// `${secret:NAME}` stands for a named secret in a URL's path or query, a header's value, the body, the user, the
/// password and a plugin's arguments.
///
/// To try an http check's request with curl, give `method` as `-X`, `headers` as `-H`, `body` as `--data-raw`,
/// `username` and `password` as `-u`, and `ca_certificate` as `--cacert`.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct CheckSpec {
    pub kind: CheckKind,
    /// A URL, a `host:port`, or a plugin with its arguments. A host check does not use it.
    pub target: String,
    /// From 100 ms to a day. Runs never overlap: a slow run delays the next, and missed runs are not made up for.
    pub interval_ms: u64,
    /// Up to five minutes, and 10 s by default. A run that times out is critical.
    pub timeout_ms: Option<u64>,
    pub runs_on: RunsOn,
    /// How many bad results in a row open an alert: 1 to 100, and 3 by default.
    pub alert_after: Option<u32>,
    /// A search that picks its agents; all by default. It may use `name:`, `group:`, labels and text, but nothing
    /// that a failover changes. It is updated when a group is renamed.
    pub query: Option<String>,
    /// For a monitor: the affinity group whose servers it prefers.
    pub group: Option<GroupName>,
    /// For a monitor: the sites that probe it. If this is left out, they stay as they are, and a new monitor is
    /// probed by this site alone.
    pub sites: Option<Vec<SiteName>>,
    /// For http: a method such as `HEAD` or `PUT`. The default is `GET`, or `POST` if there is a `body`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub method: Option<String>,
    /// For http: up to 20 headers to send, of 4 KiB in all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub headers: Option<BTreeMap<String, String>>,
    /// For http: up to 8 KiB of text to send. It is sent as a form unless a header gives its `Content-Type`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub body: Option<String>,
    /// For http: the user for basic authentication.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub username: Option<String>,
    /// For http: the password for basic authentication.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub password: Option<String>,
    /// For https: up to 8 KiB of PEM, with a private authority's certificate or the server's own. It replaces the
    /// system's authorities, or those in `SSL_CERT_FILE`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ca_certificate: Option<String>,
    /// For http: the one status that is right. By default, any below 400 is.
    pub expect_status: Option<u16>,
    /// For http: text that the first MiB of the body must hold. The check stops reading when it finds the text, so
    /// it also works on a stream, and the latency runs until then. A body in gzip, deflate or Brotli is unpacked.
    /// It is read as UTF-8, and also in the character set that a browser would use: that of its byte order mark,
    /// its `Content-Type` or its `<meta>` tag, or else Latin-1.
    pub body_contains: Option<String>,
    /// For http and tcp: how long an answer may take. There is no limit by default.
    pub latency_ms: Option<Thresholds>,
    /// For https: the days left on whichever certificate of the chain expires first, which the result names. By
    /// default, 14 is a warning and 3 is critical.
    pub certificate_days: Option<Thresholds>,
    /// For host: the use of the CPUs. By default, 90 is a warning.
    pub cpu_percent: Option<Thresholds>,
    /// For host: the use of memory. By default, 90 is a warning and 97 is critical.
    pub memory_percent: Option<Thresholds>,
    /// For host: the space and the inodes used in each file system. By default, 85 is a warning and 95 is critical.
    pub disk_percent: Option<Thresholds>,
    /// For host: the five-minute load average for each CPU. By default, 4 is a warning.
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

/// A check and its present status.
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

/// The status of one check on one agent.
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
