//! Agents as the API shows them.

use std::collections::BTreeMap;
use std::time::Duration;

use roost_model::{
    Agent, AgentCounts, AgentName, AgentState, GroupName, GroupSource, LabelCount, Labels, Page,
    Paging, Placement, Problem, RefusalReason, RefusedAgent, ServerName, Time, Unreachable,
};

use crate::outages::connection_since;
use crate::rows::{AgentRow, Link, Membership, RefusedAgentRow};
use crate::state::{Selection, State};

/// An agent's row with what is derived from it, borrowed so that searching a large fleet copies nothing.
pub struct Seen<'a> {
    state: &'a State,
    pub row: &'a AgentRow,
    link: Option<&'a Link>,
    pub status: AgentState,
    pub(super) since: Time,
    now: Time,
}

impl<'a> Seen<'a> {
    pub fn of(state: &'a State, row: &'a AgentRow, now: Time) -> Self {
        Self::new(state, row, now, state.agent_grace())
    }

    pub(super) fn new(state: &'a State, row: &'a AgentRow, now: Time, grace: Duration) -> Self {
        let (link, since) = (state.connection(row), connection_since(state, row));
        let is_overdue = || now.since(state.connection_changed_at(row)) >= grace;
        let status = match link {
            Some(link) if row.failover_list.first() == Some(&link.server) => AgentState::Home,
            Some(_) => AgentState::Away,
            None if row.has_stopped() || is_overdue() => AgentState::Down,
            None => AgentState::Searching,
        };
        Self { state, row, link, status, since, now }
    }

    pub fn server(&self) -> Option<&'a ServerName> {
        self.link.map(|link| &link.server)
    }

    pub fn primary(&self) -> Option<&'a ServerName> {
        self.row.failover_list.first()
    }

    pub fn group(&self) -> Option<&'a GroupName> {
        self.state.group_name(self.row.group_id)
    }

    pub fn conflict(&self) -> bool {
        self.row.clash_at(self.now).is_some()
    }

    pub(super) fn pinned(&self) -> bool {
        self.link.is_some_and(|link| link.pinned)
    }

    /// Its failures to reach servers that should answer, at the endpoints that they have now.
    pub fn unreachable(&self) -> impl Iterator<Item = &'a Unreachable> {
        let servers = &self.state.servers;
        self.link.into_iter().flat_map(|link| &link.unreachable).filter(|failure| {
            servers
                .get(&failure.server)
                .is_some_and(|s| s.accepts_agents() && s.endpoint == failure.endpoint)
        })
    }

    fn describe(self) -> Agent {
        let row = self.row;
        Agent {
            name: row.name.clone(),
            labels: Labels::clone(&row.labels),
            label_sources: row
                .labels
                .keys()
                .map(|key| (key.clone(), row.label_source(key)))
                .collect(),
            group: self.group().cloned(),
            group_source: match row.membership {
                Membership::Pinned { .. } => Some(GroupSource::Pin),
                Membership::Rule { .. } => Some(GroupSource::Rule),
                Membership::Enrolled => row.group_id.map(|_| GroupSource::Enrolment),
            },
            stopped: row.has_stopped(),
            ephemeral_ms: row.ephemeral_ms,
            server: self.server().cloned(),
            failover_list: row.failover_list.to_vec(),
            state: self.status,
            since: self.since,
            conflict: self.conflict(),
            conflict_address: row.clash_at(self.now).map(|clash| clash.address.clone()),
            pinned: self.pinned(),
            unreachable: self.unreachable().cloned().collect(),
            address: row.link.as_ref().map(|link| link.address.clone()),
            version: row.version.clone(),
            enrolled_at: row.enrolled_at,
            facts: row.facts.clone(),
        }
    }

    pub fn placement(self) -> Placement {
        Placement {
            name: self.row.name.clone(),
            group: self.group().cloned(),
            server: self.server().cloned(),
            primary: self.primary().cloned(),
            state: self.status,
            conflict: self.conflict(),
        }
    }
}

/// Every agent, in order of name.
pub fn all_agents(state: &State, now: Time) -> impl Iterator<Item = Seen<'_>> {
    let grace = state.agent_grace();
    state.agents.values().map(move |row| Seen::new(state, row, now, grace))
}

pub fn describe_agent(state: &State, row: &AgentRow, now: Time) -> Agent {
    Seen::of(state, row, now).describe()
}

pub fn read_agent(state: &State, name: &AgentName, now: Time) -> Result<Agent, Problem> {
    Ok(describe_agent(state, state.agent(name)?, now))
}

/// It looks only at the agents that have no server.
pub fn count_agents(state: &State, now: Time) -> AgentCounts {
    let (mut counts, grace) = (AgentCounts::default(), state.agent_grace());
    for (cohort, agents) in state.agents.cohorts() {
        match state.connection_of(cohort) {
            Some(link) if cohort.primary.as_ref() == Some(&link.server) => counts.home += agents,
            Some(_) => counts.away += agents,
            None => {}
        }
    }
    for row in state.unconnected() {
        match Seen::new(state, row, now, grace).status {
            AgentState::Down => counts.down += 1,
            _ => counts.searching += 1,
        }
    }
    counts
}

/// How many agents have a clone that is dialling.
pub fn count_conflicts(state: &State, now: Time) -> usize {
    state.agents.select(&Selection::Cloned).filter(|agent| agent.clash_at(now).is_some()).count()
}

/// The versions of the agents that are connected.
pub fn agent_versions(state: &State) -> impl Iterator<Item = &str> {
    let connected =
        state.agents.cohorts().filter(|(cohort, _)| state.connection_of(cohort).is_some());
    connected.map(|(cohort, _)| cohort.version.as_str())
}

/// The agents that were refused, less those that have got in since.
pub fn list_refused_agents(
    state: &State,
    mut rows: Vec<RefusedAgentRow>,
    paging: Paging,
    now: Time,
) -> Page<RefusedAgent> {
    rows.retain(|row| match (row.reason, state.enrolled(&row.name, row.secret_hash)) {
        (RefusalReason::Removed, _) => true,
        (RefusalReason::Clone, agent) => agent.is_some_and(|it| it.clash_at(now).is_some()),
        (RefusalReason::Protocol, Some(agent)) => state.connection(agent).is_none(),
        (_, Some(_)) => false,
        (_, None) => !state.revoked_agents.contains_key(&row.secret_hash),
    });
    paging.cut(rows).map(|row| {
        let RefusedAgentRow { id, name, reason, detail, address, server, version, .. } = row;
        let holder = state.agents.holder_of(&name).map(|agent| &agent.name);
        RefusedAgent {
            replaces: holder.filter(|_| reason.admission().is_ok()).cloned(),
            labels: Labels::clone(&row.labels),
            first_at: row.first_at,
            last_at: row.last_at,
            id,
            name,
            reason,
            detail,
            address,
            server,
            version,
        }
    })
}

/// The labels in use, in order of key and value.
pub fn list_labels(state: &State, paging: Paging) -> Page<LabelCount> {
    let mut counts = BTreeMap::new();
    for label in state.agents.values().flat_map(|agent| agent.labels.iter()) {
        *counts.entry(label).or_default() += 1;
    }
    paging.cut(counts).map(|((key, value), agent_count)| LabelCount {
        key: key.clone(),
        value: value.clone(),
        agent_count,
    })
}
