//! The filters of each kind of search, and the values that each can have.

use std::fmt::Display;
use std::str::FromStr;

use super::Search;
use crate::word::word_enum;
use crate::{
    ActorKind, AgentState, AlertKind, CheckKind, CheckStatus, EventKind, RunsOn, UnknownWord,
};

word_enum! {
    /// The filters of a search for agents.
    AgentField {
        /// The agent's name.
        Name = "name",
        /// Its affinity group.
        Group = "group",
        /// The server that it is connected to now.
        Server = "server",
        /// The first server on its failover list.
        Primary = "primary",
        /// Whether it is on its primary, on another server, looking for one, or down.
        State = "state",
        /// `conflict` finds an agent that has a clone, `pinned` one that is pinned to a server, and `group_pinned`
        /// one that is pinned to its group.
        Is = "is",
        /// A server that the agent cannot reach.
        Unreachable = "unreachable",
        /// A version, or a comparison such as `<0.2`.
        Version = "version",
        /// The address that it last dialled from, or a network such as `10.0.4.0/24`.
        Address = "address",
        /// The id of an incident in which the agent has an open alert.
        Incident = "incident",
    }
}

word_enum! {
    /// The filters of a search for partition events.
    EventField {
        /// What the event records.
        Kind = "kind",
        /// The user, token or server that caused it.
        Actor = "actor",
        /// Whether a user or a token caused it, as in `actor:admin by:user`.
        By = "by",
        /// A server that it is about.
        Server = "server",
        /// An agent that it is about.
        Agent = "agent",
        /// A check that it is about.
        Check = "check",
        /// A group that it is about.
        Group = "group",
    }
}

word_enum! {
    /// The filters of a search for checks.
    CheckField {
        /// The check's name.
        Name = "name",
        /// What it probes.
        Kind = "kind",
        /// Its present status.
        Status = "status",
        /// Where it runs. A monitor runs on the `cloud`.
        On = "on",
        /// The server that runs a monitor.
        Owner = "owner",
    }
}

word_enum! {
    /// A search for alerts means the same on the Alerts page, in a rule and in a window. Only alerts about an agent
    /// have labels, which are that agent's, so `env=prod` never finds a dead server.
    AlertField {
        Kind = "kind",
        Severity = "severity",
        /// `open`, `resolved`, `acknowledged`, `silenced` or `flapping`.
        Is = "is",
        Agent = "agent",
        Check = "check",
        Server = "server",
        /// The group of its agent or server, or the one that it is about.
        Group = "group",
        /// The id of its incident.
        Incident = "incident",
    }
}

/// What a filter is compared with.
#[derive(Debug)]
pub enum Values {
    /// The name of a server, an agent or the like.
    Name,
    Version,
    Address,
    Text,
    /// Each thing has exactly one of these words.
    OneOf(Vec<&'static str>),
    /// Each thing has any number of these words.
    AnyOf(Vec<&'static str>),
}

/// The filters of one kind of search.
pub trait Filter: Copy + PartialEq + Display + FromStr<Err = UnknownWord> {
    /// What is searched, in the plural.
    const OF: &str;
    const HAS_LABELS: bool;

    fn values(self) -> Values;

    /// Why nothing can meet these terms together, though each alone can be met.
    fn contradiction(_search: &Search<Self>) -> Option<&'static str> {
        None
    }
}

fn one_of<W: Copy>(words: &[W], spell: fn(W) -> &'static str) -> Values {
    Values::OneOf(words.iter().copied().map(spell).collect())
}

impl Filter for AgentField {
    const OF: &str = "Agents";
    const HAS_LABELS: bool = true;

    fn values(self) -> Values {
        match self {
            Self::Name | Self::Group | Self::Server | Self::Primary | Self::Unreachable => {
                Values::Name
            }
            Self::State => one_of(AgentState::ALL, AgentState::as_str),
            Self::Is => {
                Values::AnyOf(vec!["conflict", "pinned", "connected", "group_pinned", "ephemeral"])
            }
            Self::Version => Values::Version,
            Self::Address => Values::Address,
            Self::Incident => Values::Name,
        }
    }
}

impl Filter for EventField {
    const OF: &str = "Events";
    const HAS_LABELS: bool = false;

    fn values(self) -> Values {
        match self {
            Self::Kind => one_of(EventKind::ALL, EventKind::as_str),
            Self::Actor => Values::Text,
            Self::By => one_of(ActorKind::ALL, ActorKind::as_str),
            Self::Server | Self::Agent | Self::Check | Self::Group => Values::Name,
        }
    }
}

impl Filter for CheckField {
    const OF: &str = "Checks";
    const HAS_LABELS: bool = false;

    fn values(self) -> Values {
        match self {
            Self::Name | Self::Owner => Values::Name,
            Self::Kind => one_of(CheckKind::ALL, CheckKind::as_str),
            Self::Status => one_of(CheckStatus::ALL, CheckStatus::as_str),
            Self::On => one_of(RunsOn::ALL, RunsOn::as_str),
        }
    }
}

impl Filter for AlertField {
    const OF: &str = "Alerts";
    const HAS_LABELS: bool = true;

    fn values(self) -> Values {
        match self {
            Self::Kind => one_of(AlertKind::ALL, AlertKind::as_str),
            Self::Severity => Values::OneOf(vec!["critical", "warning", "unknown"]),
            Self::Is => {
                Values::AnyOf(vec!["open", "resolved", "acknowledged", "silenced", "flapping"])
            }
            Self::Agent | Self::Check | Self::Server | Self::Group | Self::Incident => Values::Name,
        }
    }

    fn contradiction(search: &Search<Self>) -> Option<&'static str> {
        (!AlertKind::ALL.iter().any(|kind| search.can_match(*kind))).then_some(
            "no kind of alert that it allows has all that it asks for. Only alerts about an agent \
             have labels, and only alerts about a server have a server",
        )
    }
}
