//! Commands: something that agents, or a monitor's owner, are asked to do once.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::RangeInclusive;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::search::{AgentField, Search};
use crate::word::word_enum;
use crate::{
    AgentName, BadName, BrokerName, CheckName, HostFacts, Observation, Problem, ServerName,
    StatusCounts, Time,
};

/// What a command is known by at every site that it reaches.
pub type CommandId = Uuid;

/// The most agents that one command can name.
pub const MOST_NAMES: usize = 100_000;
const TIMEOUTS_MS: RangeInclusive<u64> = 100..=600_000;

word_enum! {
    /// All that an agent can be told to do. None of it runs anything of the sender's choosing.
    Verb {
        Ping = "ping",
        Facts = "facts",
        RunCheck = "run-check",
        FailoverList = "failover-list",
        FailoverCheck = "failover-check",
        FailoverReset = "failover-reset",
        FailoverSwitch = "failover-switch",
    }
}

impl Verb {
    /// Such a command has no default audience, and the console previews it.
    pub const fn moves_agents(self) -> bool {
        matches!(self, Self::FailoverSwitch | Self::FailoverReset)
    }

    /// The instruction, given the check or the server that the verb needs.
    pub fn with(self, object: Option<&str>) -> Result<Instruction, Problem> {
        let bad = |name: BadName| Problem::invalid(format!("{name}."));
        let lacks = |what| Problem::invalid(format!("{self} needs the name of a {what}."));
        Ok(match (self, object) {
            (Self::RunCheck, check) => Instruction::RunCheck {
                check: check.ok_or_else(|| lacks("check"))?.parse().map_err(bad)?,
            },
            (Self::FailoverSwitch, server) => Instruction::FailoverSwitch {
                server: server.ok_or_else(|| lacks("server"))?.parse().map_err(bad)?,
            },
            (_, Some(_)) => return Err(Problem::invalid(format!("{self} takes no argument."))),
            (Self::Ping, None) => Instruction::Ping,
            (Self::Facts, None) => Instruction::Facts,
            (Self::FailoverList, None) => Instruction::FailoverList,
            (Self::FailoverCheck, None) => Instruction::FailoverCheck,
            (Self::FailoverReset, None) => Instruction::FailoverReset,
        })
    }
}

/// What a command asks for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "action", rename_all = "kebab-case")]
pub enum Instruction {
    Ping,
    Facts,
    RunCheck {
        check: CheckName,
    },
    FailoverList,
    FailoverCheck,
    FailoverReset,
    FailoverSwitch {
        server: ServerName,
    },
    /// One that only a newer version knows.
    #[serde(other)]
    Unknown,
}

impl Instruction {
    /// As [`Verb::moves_agents`].
    pub const fn moves_agents(&self) -> bool {
        matches!(self, Self::FailoverSwitch { .. } | Self::FailoverReset)
    }
}

impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ping => Verb::Ping.fmt(f),
            Self::Facts => Verb::Facts.fmt(f),
            Self::RunCheck { check } => write!(f, "{} {check}", Verb::RunCheck),
            Self::FailoverList => Verb::FailoverList.fmt(f),
            Self::FailoverCheck => Verb::FailoverCheck.fmt(f),
            Self::FailoverReset => Verb::FailoverReset.fmt(f),
            Self::FailoverSwitch { server } => write!(f, "{} {server}", Verb::FailoverSwitch),
            Self::Unknown => f.write_str("unknown"),
        }
    }
}

/// Which agents a command is for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Audience {
    All,
    /// Those that a search finds, such as `group:east env=prod`.
    Query(String),
    Agents(BTreeSet<AgentName>),
}

/// A command to send.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct NewCommand {
    /// If you send the same id again, the first command is returned and nothing runs, so a script can retry safely.
    /// By default, the id is random.
    pub id: Option<Uuid>,
    #[serde(flatten)]
    pub instruction: Instruction,
    /// Which agents it is for. There is no default, so that a mistake cannot reach every agent.
    pub to: Audience,
    /// How long agents have to answer: 100 to 600,000. By default 30,000 for a check, else 10,000.
    pub timeout_ms: Option<u64>,
}

impl NewCommand {
    pub fn timeout(&self) -> Duration {
        Duration::from_millis(self.timeout_ms.unwrap_or(match self.instruction {
            Instruction::RunCheck { .. } => 30_000,
            _ => 10_000,
        }))
    }

    /// Refuses what no cloud would take.
    pub fn validate(&self) -> Result<(), Problem> {
        if self.instruction == Instruction::Unknown {
            let verbs: Vec<_> = Verb::ALL.iter().map(|verb| verb.as_str()).collect();
            return Err(Problem::of_field("action", format!("must be {}", verbs.join(", or "))));
        }
        if self.timeout_ms.is_some_and(|ms| !TIMEOUTS_MS.contains(&ms)) {
            return Err(Problem::invalid("A command's timeout is from 100 ms to 10 min."));
        }
        match &self.to {
            Audience::Query(query) if Search::<AgentField>::checked(query)?.terms.is_empty() => {
                Err(Problem::invalid("The query is empty, and would pick every agent."))
            }
            Audience::Agents(names) if !(1..=MOST_NAMES).contains(&names.len()) => {
                let given = names.len();
                Err(Problem::invalid(format!("Name 1 to {MOST_NAMES} agents, not {given}.")))
            }
            _ => Ok(()),
        }
    }
}

/// A request to run a check now.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RunRequest {
    /// Only on these of its agents; on all by default.
    pub agents: Vec<AgentName>,
}

/// What was asked, of whom and by whom.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CommandSummary {
    pub id: Uuid,
    #[serde(flatten)]
    pub instruction: Instruction,
    /// Whom it is for, in a few words.
    pub to: String,
    /// The user or token. From another site it is the caller, or `USER via CALLER`.
    pub by: String,
    /// The broker that first brought it from another site.
    pub broker: Option<BrokerName>,
    pub at: Time,
    /// It is delivered to nobody after this.
    pub expires_at: Time,
    /// How many replies would make it complete.
    pub asked: usize,
    /// The replies so far.
    pub answered: StatusCounts,
    /// All that can answer have, or it has expired.
    pub done: bool,
}

/// A command, with the replies so far.
///
/// Each command is recorded as an event, and is kept with its sender and replies for as long as results are. An
/// agent remembers a command's id and reply until the command expires, so it runs the command once even if it fails
/// over meanwhile. An agent that restarts is not given the command again, and is listed as missing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Command {
    #[serde(flatten)]
    pub summary: CommandSummary,
    /// Quickest first.
    pub replies: Vec<Reply>,
    /// Agents that have not answered.
    pub missing: Vec<AgentName>,
}

/// One answer to a command.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Reply {
    /// Null for a monitor, which its server probes.
    pub agent: Option<AgentName>,
    /// The server that took the answer.
    pub server: ServerName,
    /// From the command's commit until that server had the answer.
    pub latency_ms: u64,
    #[serde(flatten)]
    pub observation: Observation,
    /// The answer to `facts`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub facts: Option<Box<HostFacts>>,
}

impl Reply {
    /// The agent, or for a monitor the server.
    pub fn responder(&self) -> &str {
        self.agent.as_ref().map_or(self.server.as_str(), AgentName::as_str)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_verb_is_the_action_of_its_instruction() {
        for verb in Verb::ALL {
            let instruction = verb.with(None).or_else(|_| verb.with(Some("x"))).unwrap();
            assert_eq!(serde_json::to_value(&instruction).unwrap()["action"], verb.as_str());
            assert!(instruction.to_string().starts_with(verb.as_str()));
            assert_eq!(instruction.moves_agents(), verb.moves_agents());
        }
    }
}
