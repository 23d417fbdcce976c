//! Where agents would land: after a change, after a failure, and after the worst of failures.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{AgentName, Assignment, ServerName};

/// What would become of the agents. Those that are down are left out.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Forecast {
    /// A few sentences for a person.
    pub summary: String,
    /// Every server.
    pub loads: Vec<Load>,
    /// Every agent that would end up somewhere else.
    pub moves: Vec<Relocation>,
    /// Those that are on a server of their own group, and would end up on another.
    pub outside_group: Vec<AgentName>,
    /// Those that would have no server.
    pub stranded: Vec<AgentName>,
}

impl Forecast {
    /// The servers that it would push past their [limit](Load::limit), or further past.
    pub fn overloaded(&self) -> impl Iterator<Item = &Load> {
        self.loads.iter().filter(|load| load.after > load.before && load.excess() > 0)
    }

    /// Whether every agent keeps a server, and no server gets more than it can hold.
    pub fn is_bearable(&self) -> bool {
        self.stranded.is_empty() && self.overloaded().next().is_none()
    }
}

/// How many agents one server has, and would have.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Load {
    pub server: ServerName,
    pub before: usize,
    pub after: usize,
    pub capacity: Option<u32>,
    /// How many agents its limit on open files allows. It would send any more to their next server, so a forecast
    /// past this says where agents would try first. Null if the server's version does not say.
    pub most_agents: Option<u32>,
}

impl Load {
    /// Whether it would run out of open files before it reached its capacity.
    pub fn lacks_files(&self) -> bool {
        self.most_agents.is_some_and(|most| {
            self.after > most as usize && self.capacity.is_none_or(|capacity| most < capacity)
        })
    }

    /// Its capacity, unless it would run out of open files first.
    pub fn limit(&self) -> Option<u32> {
        if self.lacks_files() { self.most_agents } else { self.capacity }
    }

    /// How many agents past its limit it would be.
    pub fn excess(&self) -> usize {
        self.limit().map_or(0, |limit| self.after.saturating_sub(limit as usize))
    }
}

/// One agent that would end up somewhere else. Null is no server.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Relocation {
    pub agent: AgentName,
    pub from: Option<ServerName>,
    pub to: Option<ServerName>,
}

/// Which servers to suppose failed.
#[derive(Debug, Clone, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct WhatIf {
    /// Servers, with commas between them.
    pub servers: Option<String>,
    /// Groups all of whose servers fail, with commas between them.
    pub groups: Option<String>,
}

/// Changes of membership to suppose made, and then servers to suppose failed.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Scenario {
    pub assignments: Vec<Assignment>,
    pub failed: Vec<ServerName>,
}

/// What a scenario would do.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ScenarioForecast {
    pub forecast: Forecast,
    /// Every agent that would get another primary.
    pub primaries: Vec<Relocation>,
}

/// How many servers the cloud can lose at once.
///
/// If there are too many combinations to try, `can_fail` is the number that has been proved, and `limit` says so.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Resilience {
    /// How many servers accept agents.
    pub servers: usize,
    /// Any this many of them can fail at once, with no agent stranded, and no server full or past its capacity.
    pub can_fail: usize,
    /// What one more would do, in a sentence.
    pub limit: String,
    /// Null if no loss would affect an agent.
    pub worst_loss: Option<WorstLoss>,
}

/// The server whose loss would do the most harm.
///
/// Losses are ranked by the agents that they strand, then by overload, then by the agents that they put outside
/// their group, and then by the agents that they move.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct WorstLoss {
    pub server: ServerName,
    /// What it would do, as a forecast says it.
    pub summary: String,
}
