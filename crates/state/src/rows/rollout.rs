//! Rollouts.

use std::collections::BTreeSet;

use roost_model::{Rollout, ServerName, Time};
use serde::{Deserialize, Serialize};

use super::access::GroupIds;
use super::server::Incarnation;

/// All that any master needs to carry a rollout on.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RolloutRow {
    /// That of the event which began it.
    pub id: i64,
    pub rollout: Rollout,
    pub memory: RolloutMemory,
    pub ended_at: Option<Time>,
    pub rev: i64,
}

/// What a rollout keeps besides what the API shows of it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RolloutMemory {
    pub per_minute: Option<u32>,
    pub is_forced: bool,
    /// When it began, or an operator last had it go on in spite of trouble. Only what came later is new.
    pub accepted_at: Time,
    /// The servers that have been out of service ever since then.
    pub accepted_servers: BTreeSet<ServerName>,
    /// The process of the current server that is to be replaced.
    pub incarnation: Option<Incarnation>,
    /// How many of the current server's agents were elsewhere even before its drain.
    pub away_before: usize,
    /// When an operator last resumed it, from a pause or a halt.
    pub resumed_at: Time,
    /// Its only trouble is agents that do not leave. The drain then goes on, or they would not be told again.
    pub is_halted_by_drain: bool,
    /// The groups of the limited operator who began it. It skips a server that has left them.
    pub groups: Option<GroupIds>,
}
