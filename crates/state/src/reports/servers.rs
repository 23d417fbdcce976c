//! Servers, groups and the topology as the API shows them.

use std::collections::{BTreeSet, HashMap};

use roost_model::{Group, GroupName, Problem, Server, ServerName, Time, Topology};

use super::agents::{Seen, all_agents};
use crate::heartbeats::Heartbeats;
use crate::progress::drain_of;
use crate::rows::{Duty, GroupRow, RATE_WINDOW, ServerRow};
use crate::state::{Cohort, State};

#[derive(Clone, Copy, Default)]
struct Load {
    connected: usize,
    assigned: usize,
    unreachable: usize,
}

pub fn read_server(
    state: &State,
    name: &ServerName,
    now: Time,
    heartbeats: &Heartbeats,
) -> Result<Server, Problem> {
    let found = describe_servers(state, now, heartbeats).into_iter().find(|it| it.name == *name);
    found.ok_or_else(|| Problem::no_such("server", name))
}

pub fn topology(state: &State, now: Time, heartbeats: &Heartbeats) -> Topology {
    Topology {
        groups: describe_groups(state),
        servers: describe_servers(state, now, heartbeats),
        agents: all_agents(state, now).map(Seen::placement).collect(),
        uncertainty: Vec::new(),
    }
}

/// How many connected agents cannot reach the second server of their list.
pub fn count_without_fallback(state: &State) -> usize {
    let lacks_it = |cohort: &Cohort| {
        unreachable_for(state, cohort).any(|it| Some(it) == cohort.fallback.as_ref())
    };
    state.agents.cohorts().filter(|(cohort, _)| lacks_it(cohort)).map(|(_, agents)| agents).sum()
}

/// The servers that should answer a cohort and do not, at the endpoints that they have now.
fn unreachable_for<'a>(
    state: &'a State,
    cohort: &'a Cohort,
) -> impl Iterator<Item = &'a ServerName> {
    let failures = state.connection_of(cohort).into_iter().flat_map(|link| &link.unreachable);
    failures.filter_map(|(name, endpoint)| {
        state
            .servers
            .get(name)
            .filter(|it| it.accepts_agents() && it.endpoint == *endpoint)
            .map(|_| name)
    })
}

pub fn describe_servers(state: &State, now: Time, heartbeats: &Heartbeats) -> Vec<Server> {
    let mut loads: HashMap<&ServerName, Load> = HashMap::new();
    let mut peopled = BTreeSet::new();
    for (cohort, agents) in state.agents.cohorts() {
        if let Some(link) = state.connection_of(cohort) {
            loads.entry(&link.server).or_default().connected += agents;
        }
        if let Some(primary) = &cohort.primary {
            loads.entry(primary).or_default().assigned += agents;
        }
        for server in unreachable_for(state, cohort) {
            loads.entry(server).or_default().unreachable += agents;
        }
        peopled.insert(cohort.group_id);
    }
    let is_served =
        |group: &Option<_>| group.is_some() && state.servers.values().any(|s| s.group_id == *group);
    let every_agent_has_its_own = !peopled.is_empty() && peopled.iter().all(is_served);

    let describe = |row: &ServerRow| {
        let (load, pulse) =
            (loads.get(&row.name).copied().unwrap_or_default(), heartbeats.last(row));
        let heartbeat = heartbeats.row(row);
        Server {
            name: row.name.clone(),
            endpoint: row.endpoint.clone(),
            second_endpoint: row.second_endpoint.clone(),
            mode: row.mode(),
            since: row.since,
            maintenance: match &row.duty {
                Duty::Maintenance(maintenance) => Some(maintenance.clone()),
                Duty::Normal | Duty::Draining { .. } => None,
            },
            drain: drain_of(state, row, now),
            settling: row.settling,
            standby: every_agent_has_its_own && !peopled.contains(&row.group_id),
            master: state.master() == Some(&row.name),
            group: state.group_name(row.group_id).cloned(),
            weight: row.weight,
            capacity: row.capacity,
            version: row.version.clone(),
            host: row.host.clone(),
            agent_count: load.connected,
            assigned_count: load.assigned,
            unreachable_count: load.unreachable,
            results_per_second: heartbeat
                .map_or(0.0, |row| row.recent_results as f64 / RATE_WINDOW.as_secs_f64()),
            // Joining takes a heartbeat, which this server may not have looked at yet.
            last_heartbeat: pulse.map(|pulse| pulse.at).or(row.is_alive().then_some(row.since)),
            lease_ms: row.lease_ms,
            clock_offset_ms: pulse.map_or(0, |pulse| pulse.clock_offset_ms),
            connection_cap: row.connection_cap,
        }
    };
    state.servers.values().map(describe).collect()
}

pub fn describe_group(state: &State, name: &GroupName) -> Result<Group, Problem> {
    Ok(group_from(state, state.group(name)?))
}

pub fn describe_groups(state: &State) -> Vec<Group> {
    let mut groups: Vec<_> = state.groups.values().map(|row| group_from(state, row)).collect();
    groups.sort_by(|a, b| a.name.cmp(&b.name));
    groups
}

fn group_from(state: &State, row: &GroupRow) -> Group {
    let id = Some(row.id);
    Group {
        name: row.name.clone(),
        servers: state
            .servers
            .values()
            .filter(|s| s.group_id == id)
            .map(|s| s.name.clone())
            .collect(),
        agent_count: state.agents.count_in_group(row.id),
        query: row.query.clone(),
        priority: row.priority,
    }
}
