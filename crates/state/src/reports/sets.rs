//! Divides agents by what the topology can colour them by.

use std::collections::BTreeMap;
use std::str::FromStr;

use roost_model::words::excerpt;
use roost_model::{AgentSet, AgentSets, CheckStatus, LabelKey, Problem, Time};

use super::agent_search::search_agents;
use super::checks::{Statuses, worst_status};
use crate::state::State;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Division {
    WorstCheck,
    Version,
    Label(LabelKey),
}

impl FromStr for Division {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        match (text, text.strip_prefix("label:")) {
            ("check", _) => Ok(Self::WorstCheck),
            ("version", _) => Ok(Self::Version),
            (_, Some(key)) => key.parse().map(Self::Label).map_err(Problem::invalid),
            _ => Err(Problem::invalid(format!(
                "Agents cannot be divided by {:?}. Use check, version or label:KEY.",
                excerpt(text, 60)
            ))),
        }
    }
}

/// Only a division by checks reads `statuses`.
pub fn agent_sets(
    state: &State,
    query: &str,
    by: Option<&Division>,
    statuses: &Statuses,
    now: Time,
) -> Result<AgentSets, Problem> {
    let mut sets = BTreeMap::<Option<&str>, Vec<_>>::new();
    for agent in search_agents(state, query, now)?.into_iter().map(|seen| seen.row) {
        let value = by.and_then(|by| match by {
            Division::WorstCheck => {
                worst_status(state, agent, statuses, now).map(CheckStatus::as_str)
            }
            Division::Version => Some(agent.version.as_str()),
            Division::Label(key) => agent.labels.values_of(key.as_str()).next(),
        });
        sets.entry(value).or_default().push(agent.name.clone());
    }
    let set =
        |(value, agents): (Option<&str>, _)| AgentSet { value: value.map(Into::into), agents };
    Ok(AgentSets { sets: sets.into_iter().map(set).collect() })
}
