//! Agents as the API shows them, and the search over them.

use std::collections::BTreeMap;
use std::time::Duration;

use roost_model::search::{AgentField, On, Search, Term};
use roost_model::{
    Agent, AgentCounts, AgentName, AgentQuery, AgentSort, AgentState, GroupName, GroupSource,
    LabelCount, Labels, Page, Paging, Placement, Problem, RefusalReason, RefusedAgent, ServerName,
    Setting, Time, Unreachable,
};

use crate::rows::{AgentRow, Link, Membership, RefusedAgentRow};
use crate::state::{Selection, State};

/// An agent's row with what is derived from it, borrowed so that searching a large fleet copies nothing.
pub struct Seen<'a> {
    state: &'a State,
    pub row: &'a AgentRow,
    link: Option<&'a Link>,
    pub status: AgentState,
    since: Time,
    now: Time,
}

impl<'a> Seen<'a> {
    pub fn of(state: &'a State, row: &'a AgentRow, now: Time) -> Self {
        Self::new(state, row, now, state.setting(Setting::AgentGrace))
    }

    fn new(state: &'a State, row: &'a AgentRow, now: Time, grace: Duration) -> Self {
        let (link, since) = (state.connection(row), state.connection_changed_at(row));
        let status = match link {
            Some(link) if row.failover_list.first() == Some(&link.server) => AgentState::Home,
            Some(_) => AgentState::Away,
            None if row.has_stopped() || now.since(since) >= grace => AgentState::Down,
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

    fn pinned(&self) -> bool {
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

    fn matches(&self, term: &Term<AgentField>, incidents: &IncidentsOfAgents) -> bool {
        let AgentRow { name, labels, version, .. } = self.row;
        let names_address =
            || self.row.link.as_ref().is_some_and(|link| term.names_address(&link.address));
        match &term.on {
            On::Text if names_address() => !term.negated,
            On::Field(AgentField::Address) => names_address() != term.negated,
            On::Text | On::Label(_) | On::Field(AgentField::Name | AgentField::Group) => {
                term.holds_for_identity(name, labels, self.group()) == Some(true)
            }
            On::Field(AgentField::Server) => term.holds_for(self.server().map(ServerName::as_str)),
            On::Field(AgentField::Primary) => {
                term.holds_for(self.primary().map(ServerName::as_str))
            }
            On::Field(AgentField::State) => term.holds_for([self.status.as_str()]),
            On::Field(AgentField::Version) => term.holds_for_version(version),
            On::Field(AgentField::Unreachable) => {
                term.holds_for(self.unreachable().map(|u| u.server.as_str()))
            }
            On::Field(AgentField::Incident) => {
                term.holds_for(incidents.get(name).into_iter().flatten().map(String::as_str))
            }
            On::Field(AgentField::Is) => {
                let flags = [
                    ("conflict", self.conflict()),
                    ("pinned", self.pinned()),
                    ("connected", self.link.is_some()),
                    ("group_pinned", self.row.membership.is_pinned()),
                    ("ephemeral", self.row.ephemeral_ms.is_some()),
                ];
                term.holds_for(flags.into_iter().filter_map(|(word, set)| set.then_some(word)))
            }
        }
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

/// A stable sort by a key with few values, which reads each item's key once.
fn sort_by_few<T, K: Ord>(items: &mut Vec<T>, key: impl Fn(&T) -> K) {
    let mut piles = BTreeMap::<K, Vec<T>>::new();
    for item in items.drain(..) {
        piles.entry(key(&item)).or_default().push(item);
    }
    items.extend(piles.into_values().flatten());
}

/// Every agent, in order of name.
pub fn all_agents(state: &State, now: Time) -> impl Iterator<Item = Seen<'_>> {
    let grace = state.setting(Setting::AgentGrace);
    state.agents.values().map(move |row| Seen::new(state, row, now, grace))
}

/// The agents that a search finds, in order of name.
pub fn search_agents<'a>(
    state: &'a State,
    query: &str,
    now: Time,
) -> Result<Vec<Seen<'a>>, Problem> {
    search_among(state, all_agents(state, now), query)
}

pub(crate) fn search_among<'a>(
    state: &State,
    agents: impl Iterator<Item = Seen<'a>>,
    query: &str,
) -> Result<Vec<Seen<'a>>, Problem> {
    let search = Search::<AgentField>::checked(query)?;
    let incidents = match search.terms.iter().any(|it| it.on == On::Field(AgentField::Incident)) {
        true => incidents_of_agents(state),
        false => IncidentsOfAgents::new(),
    };
    Ok(agents.filter(|seen| search.terms.iter().all(|it| seen.matches(it, &incidents))).collect())
}

/// The ids of the incidents in which each agent has an open alert.
type IncidentsOfAgents<'a> = BTreeMap<&'a AgentName, Vec<String>>;

fn incidents_of_agents(state: &State) -> IncidentsOfAgents<'_> {
    let mut incidents = IncidentsOfAgents::new();
    for (agent, id) in
        state.open_alerts().filter_map(|it| it.subject.agent.as_ref().zip(it.incident))
    {
        incidents.entry(agent).or_default().push(id.to_string());
    }
    incidents
}

pub fn read_agent(state: &State, name: &AgentName, now: Time) -> Result<Agent, Problem> {
    Ok(Seen::of(state, state.agent(name)?, now).describe())
}

/// It looks only at the agents that have no server.
pub fn count_agents(state: &State, now: Time) -> AgentCounts {
    let (mut counts, grace) = (AgentCounts::default(), state.setting(Setting::AgentGrace));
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

pub fn list_agents(
    state: &State,
    query: &AgentQuery,
    paging: Paging,
    now: Time,
) -> Result<Page<Agent>, Problem> {
    let mut found = search_agents(state, query.q.as_deref().unwrap_or_default(), now)?;
    // These sorts are stable, so ties stay in order of name.
    match query.sort.unwrap_or(AgentSort::Name) {
        AgentSort::Name => {}
        AgentSort::State => found.sort_by_key(|seen| seen.status),
        AgentSort::Group => sort_by_few(&mut found, Seen::group),
        AgentSort::Server => sort_by_few(&mut found, Seen::server),
        AgentSort::Primary => sort_by_few(&mut found, Seen::primary),
        AgentSort::Since => found.sort_by_key(|seen| seen.since),
        AgentSort::Version => sort_by_few(&mut found, |seen| &seen.row.version),
    }
    if query.descending == Some(true) {
        found.reverse();
    }
    Ok(paging.cut(found).map(Seen::describe))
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
