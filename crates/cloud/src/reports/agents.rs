//! Agents as the API shows them, and the search over them.

use std::collections::BTreeMap;
use std::time::Duration;

use roost_model::search::{AgentField, On, Search, Term};
use roost_model::{
    Agent, AgentName, AgentQuery, AgentSort, AgentState, GroupName, LabelCount, Labels, Page,
    Paging, Placement, Problem, RefusalReason, RefusedAgent, ServerName, Setting, Time,
    Unreachable,
};
use roost_store::{AgentRow, Link, RefusedAgentRow};

use crate::Cloud;
use crate::ledger::View;
use crate::links::AgentNames;

/// An agent's row with what is derived from it, borrowed so that searching a large fleet copies nothing.
pub(crate) struct Seen<'a> {
    view: &'a View,
    pub row: &'a AgentRow,
    link: Option<&'a Link>,
    pub state: AgentState,
    since: Time,
    now: Time,
}

impl<'a> Seen<'a> {
    fn new(view: &'a View, row: &'a AgentRow, now: Time, grace: Duration) -> Self {
        let (link, since) = (view.connection(row), view.connection_changed_at(row));
        let stopped = row.link.as_ref().and_then(|link| link.end).is_some_and(|end| end.stopped);
        let state = match link {
            Some(link) if row.failover_list.first() == Some(&link.server) => AgentState::Home,
            Some(_) => AgentState::Away,
            None if stopped || now.since(since) >= grace => AgentState::Down,
            None => AgentState::Searching,
        };
        Self { view, row, link, state, since, now }
    }

    pub fn server(&self) -> Option<&'a ServerName> {
        self.link.map(|link| &link.server)
    }

    pub fn primary(&self) -> Option<&'a ServerName> {
        self.row.failover_list.first()
    }

    fn group(&self) -> Option<&'a GroupName> {
        self.view.group_name(self.row.group_id)
    }

    pub fn conflict(&self) -> bool {
        self.row.clash_at(self.now).is_some()
    }

    fn pinned(&self) -> bool {
        self.link.is_some_and(|link| link.pinned)
    }

    /// Its failures to reach servers that should answer, at the endpoints that they have now.
    pub fn unreachable(&self) -> impl Iterator<Item = &'a Unreachable> {
        let servers = &self.view.servers;
        self.link.into_iter().flat_map(|link| &link.unreachable).filter(|failure| {
            servers
                .get(&failure.server)
                .is_some_and(|s| s.accepts_agents() && s.endpoint == failure.endpoint)
        })
    }

    fn matches(&self, term: &Term<AgentField>) -> bool {
        let AgentRow { name, labels, version, .. } = self.row;
        match &term.on {
            On::Text | On::Label(_) | On::Field(AgentField::Name | AgentField::Group) => {
                term.holds_for_identity(name, labels, self.group()) == Some(true)
            }
            On::Field(AgentField::Server) => term.holds_for(self.server().map(ServerName::as_str)),
            On::Field(AgentField::Primary) => {
                term.holds_for(self.primary().map(ServerName::as_str))
            }
            On::Field(AgentField::State) => term.holds_for([self.state.as_str()]),
            On::Field(AgentField::Version) => term.holds_for_version(version),
            On::Field(AgentField::Unreachable) => {
                term.holds_for(self.unreachable().map(|u| u.server.as_str()))
            }
            On::Field(AgentField::Is) => {
                let flags = [
                    ("conflict", self.conflict()),
                    ("pinned", self.pinned()),
                    ("connected", self.link.is_some()),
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
            group: self.group().cloned(),
            server: self.server().cloned(),
            failover_list: row.failover_list.clone(),
            state: self.state,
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
            state: self.state,
            conflict: self.conflict(),
        }
    }
}

impl View {
    /// When an agent connected to its server, or lost its last one.
    pub(crate) fn connection_changed_at(&self, agent: &AgentRow) -> Time {
        match (&agent.link, self.connection(agent)) {
            (_, Some(link)) => link.since,
            (Some(Link { end: Some(end), .. }), None) => end.at,
            (Some(link), None) => {
                self.servers.get(&link.server).map_or(link.since, |server| server.since)
            }
            (None, None) => agent.enrolled_at,
        }
    }
}

impl Cloud {
    /// Every agent, in order of name.
    pub(super) fn fleet<'a>(&self, view: &'a View) -> impl Iterator<Item = Seen<'a>> + use<'a> {
        let (now, grace) = (self.ledger.now(), view.setting(Setting::AgentGrace));
        view.agents.values().map(move |row| Seen::new(view, row, now, grace))
    }

    pub(crate) fn seen<'a>(&self, view: &'a View, row: &'a AgentRow) -> Seen<'a> {
        Seen::new(view, row, self.ledger.now(), view.setting(Setting::AgentGrace))
    }

    /// The agents that a search finds, in order of name.
    pub(crate) fn search<'a>(&self, view: &'a View, query: &str) -> Result<Vec<Seen<'a>>, Problem> {
        let search = Search::<AgentField>::checked(query)?;
        Ok(self.fleet(view).filter(|seen| search.terms.iter().all(|t| seen.matches(t))).collect())
    }

    pub fn agents(&self, query: &AgentQuery, paging: Paging) -> Result<Page<Agent>, Problem> {
        let view = self.view();
        let mut found = self.search(&view, query.q.as_deref().unwrap_or_default())?;
        // These sorts are stable, so ties stay in order of name.
        match query.sort.unwrap_or(AgentSort::Name) {
            AgentSort::Name => {}
            AgentSort::State => found.sort_by_key(|seen| seen.state),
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

    pub fn agent(&self, name: &AgentName) -> Result<Agent, Problem> {
        let view = self.view();
        Ok(self.seen(&view, view.agent(name)?).describe())
    }

    /// The agents that were refused, less those that have got in since.
    pub async fn refused_agents(&self, paging: Paging) -> Result<Page<RefusedAgent>, Problem> {
        let mut rows = self.ledger.store().refused_agents().await?;
        let (view, now) = (self.view(), self.ledger.now());
        rows.retain(|row| match (row.reason, view.enrolled(&row.name, row.secret_hash)) {
            (RefusalReason::Removed, _) => true,
            (RefusalReason::Clone, agent) => agent.is_some_and(|it| it.clash_at(now).is_some()),
            (RefusalReason::Protocol, Some(agent)) => view.connection(agent).is_none(),
            (_, Some(_)) => false,
            (_, None) => !view.revoked_agents.contains_key(&row.secret_hash),
        });
        let names = (!rows.is_empty()).then(|| AgentNames::of(&view));
        Ok(paging.cut(rows).map(|row| {
            let RefusedAgentRow { id, name, reason, detail, address, server, version, .. } = row;
            let holder = names.as_ref().and_then(|names| names.holder_of(&name));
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
        }))
    }

    /// The labels in use, in order of key and value.
    pub fn labels(&self, paging: Paging) -> Page<LabelCount> {
        let view = self.view();
        let mut counts = BTreeMap::new();
        for label in view.agents.values().flat_map(|agent| agent.labels.iter()) {
            *counts.entry(label).or_default() += 1;
        }
        paging.cut(counts).map(|((key, value), agent_count)| LabelCount {
            key: key.clone(),
            value: value.clone(),
            agent_count,
        })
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
