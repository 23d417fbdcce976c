//! Agents, their labels, their moves between servers, and those that were refused.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use crate::word::word_enum;
use crate::{
    AgentName, BadName, Endpoint, GroupName, GroupSource, HostFacts, LabelKey, LabelPatch,
    LabelSource, ServerName, Time,
};

word_enum! {
    /// Whether an agent is connected, and to which kind of server.
    AgentState {
        /// Connected to its primary.
        Home = "home",
        /// Connected to another server.
        Away = "away",
        /// It has had no server for less than the agent grace.
        Searching = "searching",
        /// It has stopped, or has had no server for the whole agent grace.
        Down = "down",
    }
}

/// A `roost agent` process on a watched host.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Agent {
    pub name: AgentName,
    /// The labels from its host, its token and operators, together. Searches, checks, rules and alerts see these.
    pub labels: Labels,
    pub group: Option<GroupName>,
    /// The server that it is connected to now.
    pub server: Option<ServerName>,
    /// Every server, in the order that it tries them. The first is its primary.
    pub failover_list: Vec<ServerName>,
    pub state: AgentState,
    /// When it connected to its server, or lost its last one.
    pub since: Time,
    /// A clone has been using this agent's identity. The flag clears a minute after the clone was last refused.
    pub conflict: bool,
    /// The address from which the clone dialled.
    pub conflict_address: Option<String>,
    /// `roost failover --switch` holds it on its server.
    pub pinned: bool,
    /// Servers that accept agents, and that this one has tried and cannot reach.
    pub unreachable: Vec<Unreachable>,
    /// The address that it last dialled from.
    pub address: Option<String>,
    pub version: String,
    pub enrolled_at: Time,
    /// Null until it has connected.
    pub facts: Option<HostFacts>,
    /// Where each label comes from.
    #[serde(default)]
    #[schema(value_type = BTreeMap<String, LabelSource>)]
    pub label_sources: BTreeMap<LabelKey, LabelSource>,
    /// What decides its group; null if it is in none and is not pinned there.
    pub group_source: Option<GroupSource>,
    /// It has no server because it said that it was stopping.
    #[serde(default)]
    pub stopped: bool,
    /// It is ephemeral: it is removed once it has been gone this long.
    pub ephemeral_ms: Option<u64>,
}

impl Agent {
    pub fn primary(&self) -> Option<&ServerName> {
        self.failover_list.first()
    }

    pub fn is_group_pinned(&self) -> bool {
        self.group_source == Some(GroupSource::Pin)
    }
}

/// A server that an agent tried and could not reach.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
pub struct Unreachable {
    pub server: ServerName,
    pub endpoint: Endpoint,
    pub error: String,
}

/// An agent's labels. It has up to 32, and each value has up to 128 characters.
///
/// Keys that differ only in letter case are one key. If the host's labels would take an agent past 32, the host's
/// last ones are left out.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "BTreeMap<LabelKey, String>")]
#[schema(value_type = BTreeMap<String, String>)]
pub struct Labels(BTreeMap<LabelKey, String>);

/// Labels that are past their limits, or cannot be read.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum BadLabels {
    #[error("an agent has at most 32 labels, not {0}")]
    TooMany(usize),
    #[error("the value of label {0} must be one line of at most 128 characters")]
    Value(LabelKey),
    #[error(
        "write labels as KEY=VALUE with spaces between them, and put a value with spaces in quotes"
    )]
    Syntax,
    #[error(transparent)]
    Key(#[from] BadName),
}

impl TryFrom<BTreeMap<LabelKey, String>> for Labels {
    type Error = BadLabels;

    fn try_from(labels: BTreeMap<LabelKey, String>) -> Result<Self, BadLabels> {
        if labels.len() > Self::MOST {
            return Err(BadLabels::TooMany(labels.len()));
        }
        let is_bad = |value: &str| value.chars().count() > 128 || value.contains(char::is_control);
        match labels.iter().find(|(_, value)| is_bad(value)) {
            Some((key, _)) => Err(BadLabels::Value(key.clone())),
            None => Ok(Self(labels)),
        }
    }
}

/// As a person types them: `env=prod rack="row 4"`.
impl std::str::FromStr for Labels {
    type Err = BadLabels;

    fn from_str(text: &str) -> Result<Self, BadLabels> {
        let mut labels = BTreeMap::new();
        for word in shlex::split(text).ok_or(BadLabels::Syntax)? {
            let (key, value) = word.split_once('=').ok_or(BadLabels::Syntax)?;
            labels.insert(key.parse()?, value.to_owned());
        }
        labels.try_into()
    }
}

impl Labels {
    pub const MOST: usize = 32;

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The patch that sets them all.
    pub fn as_patch(&self) -> LabelPatch {
        self.iter().map(|(key, value)| (key.clone(), Some(value.clone()))).collect()
    }

    /// Whether it has a key, in any case.
    pub fn has(&self, key: &LabelKey) -> bool {
        self.0.keys().any(|own| own.is_like(key))
    }

    /// All of these, and as many of the `lower` labels with other keys as there is room for.
    pub fn over(&self, lower: &Self) -> Self {
        let uncovered = lower.iter().filter(|(key, _)| !self.has(key));
        let all = self.iter().chain(uncovered).take(Self::MOST);
        Self(all.map(|(key, value)| (key.clone(), value.clone())).collect())
    }

    /// The values of a key, in any case.
    pub fn values_of(&self, wanted: &str) -> impl Iterator<Item = &str> {
        self.0
            .iter()
            .filter(move |(key, _)| key.as_str().eq_ignore_ascii_case(wanted))
            .map(|(_, value)| value.as_str())
    }
}

impl std::ops::Deref for Labels {
    type Target = BTreeMap<LabelKey, String>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

/// A label, and how many agents carry it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct LabelCount {
    pub key: LabelKey,
    pub value: String,
    pub agent_count: usize,
}

word_enum! {
    /// What a list of agents can be sorted by.
    AgentSort {
        Name = "name",
        State = "state",
        Group = "group",
        Server = "server",
        Primary = "primary",
        Since = "since",
        Version = "version",
    }
}

/// Which agents are wanted, in which order.
#[derive(Debug, Clone, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct AgentQuery {
    /// A search, such as `group:east server:east-1 env=prod web`.
    pub q: Option<String>,
    #[param(inline)]
    pub sort: Option<AgentSort>,
    /// Sort the other way round.
    pub descending: Option<bool>,
}

/// Agents to remove, all or none.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AgentRemoval {
    #[serde(default)]
    pub agents: Vec<AgentName>,
    /// A search that finds the agents, in place of their names.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub query: Option<String>,
}

word_enum! {
    /// Why a server refused an agent.
    ///
    /// When a machine is cloned with its agent's data, two processes have one identity. The one that is connected
    /// keeps its link. The clone is refused, and keeps checking and spooling. Start it with a token and a name of
    /// its own, and leave its data directory as it is. It then enrols under that name and delivers the results that
    /// it made itself. Without a valid token, the new name is listed as refused, and you can admit it.
    ///
    /// The shipped systemd unit passes the host's name, so a clone with a valid token enrols by itself once its host
    /// has a name of its own.
    ///
    /// A server tells a restart from a clone by finding out whether the last process still runs. The new process
    /// connects:
    ///
    /// - at once, if the last one stopped cleanly, or ran in the same directory since the host last booted;
    /// - 4 s after the last one's link closed;
    /// - when the last one has not answered for 6 s, if its link is still open, as after a power cut;
    /// - when the last one has not reached another server for 10 s, if its server failed.
    ///
    /// A process that was refused as a clone stays out even while the original is away. If a copy is to replace the
    /// original, stop the original and then restart the copy. An agent whose identity was taken while it was paused
    /// or cut off is refused in the same way, and gets the identity back once the other process has been gone for
    /// 10 s.
    RefusalReason {
        /// The cloud has no record of it, as happens when an older backup is restored.
        Unknown = "unknown",
        /// Its token is unknown, expired or not an agent token.
        Token = "token",
        /// Another agent has its name.
        NameTaken = "name_taken",
        /// An admin removed it, or it left.
        Removed = "removed",
        /// Another process is running with its identity.
        Clone = "clone",
        /// It enrolled in another cloud.
        OtherCloud = "other_cloud",
        /// It speaks a later protocol than the server.
        Protocol = "protocol",
    }
}

impl RefusalReason {
    /// Whether admitting the agent would let it in, and if not, what would.
    pub fn admission(self) -> Result<(), &'static str> {
        match self {
            Self::Unknown | Self::Token | Self::NameTaken => Ok(()),
            Self::Removed => Err(
                "Its secret is revoked for good. Delete its identity.json, and start it with a token.",
            ),
            Self::Clone => Err(
                "It shares its secret with another process. Start it with a token and a --name of its own.",
            ),
            Self::OtherCloud => Err(
                "It belongs to another cloud. Delete its identity.json, and start it with a token of this one.",
            ),
            Self::Protocol => {
                Err("It is newer than the server that it dialled. Upgrade the servers.")
            }
        }
    }
}

/// A process that dialled as an agent and was refused. Its name, labels and version are its own claims.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RefusedAgent {
    /// Stands for this name together with the secret that the process showed.
    pub id: Uuid,
    pub name: AgentName,
    pub reason: RefusalReason,
    /// What it was told.
    pub detail: String,
    /// The address that it last dialled from.
    pub address: String,
    /// The server that last refused it.
    pub server: ServerName,
    pub labels: Labels,
    pub version: String,
    pub first_at: Time,
    /// For one that keeps dialling, this is renewed twice a minute.
    pub last_at: Time,
    /// The enrolled agent that has its name, which admitting it would replace.
    pub replaces: Option<AgentName>,
}

/// Refused agents to admit, all or none.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AgentAdmission {
    /// Their ids in the list of refused agents.
    pub ids: Vec<Uuid>,
    /// The affinity group to which they are pinned. One that replaces an agent keeps that agent's by default.
    #[serde(default)]
    pub group: Option<GroupName>,
    /// Let them replace disconnected agents of the same names, whose secrets are then revoked.
    #[serde(default)]
    pub replace: bool,
}

word_enum! {
    /// Why an agent came to a server.
    MoveCause {
        /// It had just enrolled or started.
        Started = "started",
        /// It lost its server.
        Failover = "failover",
        /// Its server went into maintenance.
        Maintenance = "maintenance",
        Drain = "drain",
        /// Its server stopped cleanly.
        Shutdown = "shutdown",
        /// It went back to a server that is earlier on its list.
        Home = "home",
        /// The planner gave it another primary.
        Reassigned = "reassigned",
        /// An operator ran `roost failover --switch`.
        Switch = "switch",
        /// Its server had no database.
        Unhealthy = "unhealthy",
    }
}

/// One arrival of an agent at a server.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Move {
    /// With `agent`, this identifies the move.
    pub revision: i64,
    pub at: Time,
    pub agent: AgentName,
    /// Null for an agent's first server.
    pub from: Option<ServerName>,
    pub to: ServerName,
    pub cause: MoveCause,
    /// How long it had no server, which includes any time in which it did not run; 0 for a planned move.
    pub gap_ms: u64,
    /// It may have lost its server up to this much earlier still, since it only fell silent.
    #[serde(default)]
    pub unknown_ms: u64,
    /// Where `to` stood on its list; 1 is the primary.
    pub choice: u32,
}

/// Which moves are wanted.
#[derive(Debug, Clone, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct MoveQuery {
    pub agent: Option<AgentName>,
    /// Moves from or to this server.
    pub server: Option<ServerName>,
    /// The moves of one failover.
    pub failover: Option<i64>,
}
