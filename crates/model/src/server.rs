//! Servers, their modes, and the requests that change them.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::word::word_enum;
use crate::words::excerpt;
use crate::{Address, Endpoint, GroupName, Pace, Port, Progress, ServerName, Time};

word_enum! {
    /// A server's mode, which follows from what an operator asked for and from whether it is alive. No mode changes
    /// a failover list.
    Mode {
        /// It accepts agents, serves the console and the API, and may be master.
        Normal = "normal",
        /// It refuses agents, but still serves the console and the API. It is master only if no normal server is
        /// left.
        Maintenance = "maintenance",
        /// It has stopped, or has been judged dead.
        Down = "down",
    }
}

word_enum! {
    /// The modes that an operator can ask for.
    Intent {
        Normal = "normal",
        Maintenance = "maintenance",
    }
}

/// A server's share of its group's agents, relative to the others: 1 to 1,000.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema,
)]
#[serde(try_from = "f64")]
pub struct Weight(u16);

/// A weight out of range.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0} is not a valid weight: use a whole number from 1 to 1000")]
pub struct BadWeight(String);

impl Weight {
    pub const fn get(self) -> u16 {
        self.0
    }
}

impl Default for Weight {
    fn default() -> Self {
        Self(1)
    }
}

impl TryFrom<f64> for Weight {
    type Error = BadWeight;

    fn try_from(weight: f64) -> Result<Self, BadWeight> {
        if weight.fract() == 0.0 && (1.0..=1000.0).contains(&weight) {
            Ok(Self(weight as u16))
        } else {
            Err(BadWeight(excerpt(&weight.to_string(), 20)))
        }
    }
}

impl FromStr for Weight {
    type Err = BadWeight;

    fn from_str(weight: &str) -> Result<Self, BadWeight> {
        weight
            .parse::<f64>()
            .map_err(|_| BadWeight(format!("{:?}", excerpt(weight, 20))))?
            .try_into()
    }
}

impl fmt::Display for Weight {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A `roost server` process of this cloud.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Server {
    pub name: ServerName,
    #[serde(flatten)]
    pub endpoint: Endpoint,
    /// Its second address, for agents that cannot reach the first.
    pub second_endpoint: Option<Endpoint>,
    pub mode: Mode,
    /// When it entered that mode.
    pub since: Time,
    /// Set while the operator wants it in maintenance, even if it is also down.
    pub maintenance: Option<Maintenance>,
    /// Set while its agents are being moved away ahead of maintenance.
    pub drain: Option<Drain>,
    /// It is back from a crash, and its agents wait for it to prove steady.
    pub settling: bool,
    /// No agent can have it as primary: it is in no agent's group, and every agent's group has a server.
    pub standby: bool,
    pub master: bool,
    pub group: Option<GroupName>,
    pub weight: Weight,
    /// How many agents it can hold. Forecasts warn above this number, but no agent is turned away.
    pub capacity: Option<u32>,
    pub version: String,
    /// The name of the machine that it runs on.
    pub host: String,
    /// Agents connected to it now.
    pub agent_count: usize,
    /// Agents whose primary it is.
    pub assigned_count: usize,
    /// Agents that have tried its endpoint and cannot reach it, although it accepts agents.
    pub unreachable_count: usize,
    /// Results that it stored in a second, over the last ten.
    pub results_per_second: f64,
    pub last_heartbeat: Option<Time>,
    pub lease_ms: u64,
    /// How far its clock is ahead of the database's.
    pub clock_offset_ms: i64,
    /// The most database connections that it will open.
    pub connection_cap: u32,
}

impl Server {
    /// Whether agents may connect to it.
    pub fn accepts_agents(&self) -> bool {
        self.mode == Mode::Normal && self.drain.is_none()
    }
}

/// The command that enrols a host through any of the first few `servers` that accept agents, if one does.
pub fn enrolment_command(servers: &[Server], token: &str) -> Option<String> {
    let open = servers.iter().filter(|server| server.accepts_agents()).take(3);
    let endpoints = open.flat_map(|it| std::iter::once(&it.endpoint).chain(&it.second_endpoint));
    let flags: String = endpoints.map(|endpoint| format!(" --server {}", endpoint.url())).collect();
    (!flags.is_empty())
        .then(|| format!(r#"roost agent --name "$(hostname)"{flags} --token {token}"#))
}

/// Who asked for a maintenance, why, and for how long.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Maintenance {
    pub by: String,
    pub reason: Option<String>,
    pub since: Time,
    /// Nothing happens by itself at this time; past it, the maintenance is overdue.
    pub expected_end: Time,
}

/// A drain that is under way.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Drain {
    /// The maintenance that follows the drain.
    #[serde(flatten)]
    pub maintenance: Maintenance,
    #[serde(flatten)]
    pub pace: Pace,
    #[serde(flatten)]
    pub progress: Progress,
}

/// A change to a server; what is left out stays as it is.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ServerPatch {
    /// `normal` also cancels a drain, and `maintenance` cuts one short.
    pub mode: Option<Intent>,
    /// Why it goes into maintenance; up to 500 characters.
    pub reason: Option<String>,
    /// When the maintenance should be over; in an hour by default.
    pub expected_end: Option<Time>,
    /// Enter maintenance even as the last normal server, or leave it even if the server is not running.
    pub force: bool,
    pub address: Option<Address>,
    pub port: Option<Port>,
    pub secure_port: Option<u16>,
    pub weight: Option<Weight>,
    /// How many agents it can hold. 0 removes the capacity.
    pub capacity: Option<u32>,
}

/// A request to move a server's agents away at a pace, and then enter maintenance.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct DrainRequest {
    pub reason: Option<String>,
    pub expected_end: Option<Time>,
    /// How many agents move in a minute. By default, the server uses its own pace.
    pub per_minute: Option<u32>,
}
