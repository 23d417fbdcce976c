//! Planned moves: how fast a drain or a rebalance goes, and how far it has come.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::words::number;
use crate::{AgentName, GroupName, Time};

/// How fast agents are moved.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Pace {
    /// How many agents move in a minute. Null leaves the pace to each server's `--move-wave`.
    pub per_minute: Option<u32>,
    pub paused: bool,
}

impl Pace {
    pub fn patched(self, patch: PacePatch) -> Self {
        Self {
            per_minute: patch.per_minute.or(self.per_minute).filter(|rate| *rate > 0),
            paused: patch.paused.unwrap_or(self.paused),
        }
    }

    /// The same at another rate, if one is given.
    pub fn at(self, per_minute: Option<u32>) -> Self {
        self.patched(PacePatch { per_minute, paused: None })
    }
}

/// It reads on from "is": "paused", "running at 60 a minute".
impl fmt::Display for Pace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.per_minute {
            _ if self.paused => f.write_str("paused"),
            Some(rate) => write!(f, "running at {rate} a minute"),
            None => f.write_str("running at the usual pace"),
        }
    }
}

/// A change of pace; what is left out stays as it is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PacePatch {
    /// How many agents move in a minute. 0 leaves the pace to each server's `--move-wave`.
    pub per_minute: Option<u32>,
    pub paused: Option<bool>,
}

/// How far a drain or a rebalance has come. `moved + moving + remaining` is `total`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Progress {
    pub total: usize,
    pub moved: usize,
    /// Told to move, and not yet seen elsewhere.
    pub moving: usize,
    /// Not yet told to move.
    pub remaining: usize,
    /// The first hundred agents that should have moved by now.
    pub stragglers: Vec<AgentName>,
}

impl fmt::Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {} moved", number(self.moved), number(self.total))
    }
}

/// Agents on their way to the new primaries that one change, or several, gave them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Rebalance {
    /// Who made the first of those changes, and when.
    pub by: String,
    pub since: Time,
    /// The groups of all the agents that it has had to move. Null stands for no group.
    #[serde(default)]
    pub groups: Vec<Option<GroupName>>,
    #[serde(flatten)]
    pub pace: Pace,
    #[serde(flatten)]
    pub progress: Progress,
}
