//! The state as the forecast takes it, and what-ifs.

use std::collections::BTreeSet;

use roost_engine::forecast;
use roost_engine::forecast::{Admission, AgentFacts, ServerFacts, Situation};
use roost_model::{
    Detection, Forecast, Mode, Problem, Relocation, Resilience, ScenarioForecast, ServerName,
    Slowdown, Unreachable, WhatIf,
};

use super::reach::Reach;
use crate::draft::Commit;
use crate::reports::describe_group;
use crate::rows::{AgentRow, Duty, Life, ServerRow};
use crate::state::State;

pub fn situation_of(state: &State) -> Situation<'_> {
    situation_within(state, &Reach::Fleet)
}

/// With only the agents that are within reach.
pub(super) fn situation_within<'a>(state: &'a State, reach: &Reach) -> Situation<'a> {
    let servers = state.servers.values().map(|server| {
        let admission = match (server.life, &server.duty) {
            (Life::Up, Duty::Normal) => Admission::Open,
            (Life::Up, Duty::Draining { .. }) => Admission::Draining,
            _ => Admission::Closed,
        };
        let group = state.group_name(server.group_id);
        let ServerRow { capacity, most_agents, .. } = *server;
        (&server.name, ServerFacts { group, admission, capacity, most_agents })
    });
    let has_refuge = state.servers.values().any(|server| server.mode() == Mode::Normal);
    let still_holds = |failure: &&Unreachable| {
        state.servers.get(&failure.server).is_some_and(|it| it.endpoint == failure.endpoint)
    };
    let agents = reach.agents(state).into_iter().map(|agent| {
        let link = state.connection(agent);
        let failures = link.into_iter().flat_map(|link| &link.unreachable).filter(still_holds);
        AgentFacts {
            name: &agent.name,
            group: state.group_name(agent.group_id),
            list: &agent.failover_list,
            server: link.map(|link| &link.server),
            waiting: !has_refuge && agent.link.as_ref().is_some_and(|link| link.end.is_none()),
            pinned: link.is_some_and(|link| link.pinned),
            unreachable: failures.map(|failure| &failure.server).collect(),
        }
    });
    Situation { servers: servers.collect(), agents: agents.collect() }
}

fn words(list: Option<&str>) -> impl Iterator<Item = &str> {
    list.unwrap_or_default().split(',').map(str::trim).filter(|word| !word.is_empty())
}

pub fn resilience(state: &State) -> &Resilience {
    state.resilience.get_or_init(|| forecast::resilience(&situation_of(state)))
}

/// Where the agents would land if these servers, and those of these groups, failed now.
pub fn what_if(state: &State, WhatIf { servers, groups }: &WhatIf) -> Result<Forecast, Problem> {
    let mut failed = BTreeSet::<ServerName>::new();
    for name in words(servers.as_deref()) {
        failed.insert(state.server(&name.parse().map_err(Problem::invalid)?)?.name.clone());
    }
    for name in words(groups.as_deref()) {
        failed.extend(describe_group(state, &name.parse().map_err(Problem::invalid)?)?.servers);
    }
    let situation = situation_of(state);
    let then = situation.without(|server| failed.contains(server));
    Ok(with_detection(state, forecast::compare(&situation, &then)))
}

/// Adds to the forecast of a failure how soon it would be noticed, if that is later than usual.
fn with_detection(state: &State, mut forecast: Forecast) -> Forecast {
    let slowdown = state.agents.slowdown();
    if slowdown != Slowdown::NONE && !forecast.moves.is_empty() {
        forecast.summary += &format!(" {}", Detection::from(slowdown));
    }
    forecast
}

/// Where the agents would land if a commit were made, and these servers then failed.
pub fn what_if_after(
    Commit { before, after, .. }: &Commit,
    failed: &[ServerName],
) -> Result<ScenarioForecast, Problem> {
    failed.iter().try_for_each(|name| after.server(name).map(drop))?;
    let new_primary = |agent: &AgentRow| {
        let (from, to) =
            (before.agents.get(&agent.name)?.failover_list.first(), agent.failover_list.first());
        (from != to).then(|| Relocation {
            agent: agent.name.clone(),
            from: from.cloned(),
            to: to.cloned(),
        })
    };
    let then = situation_of(after).without(|server| failed.contains(server));
    let forecast = forecast::compare(&situation_of(before), &then);
    Ok(ScenarioForecast {
        forecast: if failed.is_empty() { forecast } else { with_detection(after, forecast) },
        primaries: after.agents.values().filter_map(|agent| new_primary(agent)).collect(),
    })
}
