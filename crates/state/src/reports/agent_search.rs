//! A search for agents, prepared once and then tried on each.

use std::collections::BTreeMap;

use roost_model::search::{Addresses, AgentField, Matcher, On, Search, Term};
use roost_model::{AgentName, GroupName, Problem, ServerName, Time};

use super::agents::{Seen, all_agents};
use crate::state::State;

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
    let conditions = Condition::all_of(state, query)?;
    Ok(agents.filter(|agent| conditions.iter().all(|it| it.holds_for(agent))).collect())
}

/// One term of a search.
pub(super) struct Condition<'a> {
    term: Term<AgentField>,
    matcher: Matcher,
    addresses: Addresses,
    /// The ids of the incidents in which each agent has an open alert, if the term asks for them.
    incidents: BTreeMap<&'a AgentName, Vec<String>>,
}

/// What can be said of a condition for all agents that have the same labels, group, primary, server and version.
#[derive(Clone, Copy)]
pub(super) enum Verdict {
    Known(bool),
    /// It depends on each agent's name alone.
    ByName,
    ByRow,
}

impl<'a> Condition<'a> {
    pub fn all_of(state: &'a State, query: &str) -> Result<Vec<Self>, Problem> {
        let terms = Search::<AgentField>::checked(query)?.terms;
        Ok(terms.into_iter().map(|term| Self::new(state, term)).collect())
    }

    fn new(state: &'a State, term: Term<AgentField>) -> Self {
        let mut incidents = BTreeMap::<_, Vec<_>>::new();
        if term.on == On::Field(AgentField::Incident) {
            for (agent, id) in
                state.open_alerts().filter_map(|it| it.subject.agent.as_ref().zip(it.incident))
            {
                incidents.entry(agent).or_default().push(id.to_string());
            }
        }
        Self { matcher: term.matcher(), addresses: term.addresses(), incidents, term }
    }

    pub fn holds_for(&self, agent: &Seen) -> bool {
        let (Self { term, matcher, addresses, incidents }, row) = (self, agent.row);
        let has_address = || row.link.as_ref().is_some_and(|it| addresses.contain(&it.address));
        let field = match &term.on {
            On::Text if has_address() => return !term.negated,
            On::Text => return matcher.holds_for(label_values(agent).chain([row.name.as_str()])),
            On::Label(key) => return matcher.holds_for(row.labels.values_of(key)),
            On::Field(field) => field,
        };
        match field {
            AgentField::Name => self.holds_for_name(row.name.as_str()),
            AgentField::Group => matcher.holds_for(agent.group().map(GroupName::as_str)),
            AgentField::Server => matcher.holds_for(agent.server().map(ServerName::as_str)),
            AgentField::Primary => matcher.holds_for(agent.primary().map(ServerName::as_str)),
            AgentField::State => matcher.holds_for([agent.status.as_str()]),
            AgentField::Version => term.holds_for_version(&row.version),
            AgentField::Address => has_address() != term.negated,
            AgentField::Unreachable => {
                matcher.holds_for(agent.unreachable().map(|it| it.server.as_str()))
            }
            AgentField::Incident => {
                let ids = incidents.get(&row.name).into_iter().flatten();
                matcher.holds_for(ids.map(String::as_str))
            }
            AgentField::Is => {
                let flags = [
                    ("conflict", agent.conflict()),
                    ("pinned", agent.pinned()),
                    ("connected", agent.server().is_some()),
                    ("group_pinned", row.membership.is_pinned()),
                    ("ephemeral", row.ephemeral_ms.is_some()),
                ];
                matcher.holds_for(flags.into_iter().filter_map(|(word, set)| set.then_some(word)))
            }
        }
    }

    pub fn holds_for_name(&self, name: &str) -> bool {
        self.matcher.holds_for([name])
    }

    /// The verdict for this agent and all that are like it.
    pub fn verdict(&self, example: &Seen) -> Verdict {
        use AgentField as Field;
        let Self { term, matcher, addresses, .. } = self;
        match &term.on {
            On::Text if !addresses.is_empty() => Verdict::ByRow,
            On::Text if matcher.holds_for(label_values(example)) != term.negated => {
                Verdict::Known(!term.negated)
            }
            On::Text | On::Field(Field::Name) => Verdict::ByName,
            // Whether it is searching or down depends on when it lost its server.
            On::Field(Field::State) if example.server().is_none() => Verdict::ByRow,
            On::Label(_)
            | On::Field(
                Field::Group | Field::Server | Field::Primary | Field::State | Field::Version,
            ) => Verdict::Known(self.holds_for(example)),
            On::Field(Field::Address | Field::Unreachable | Field::Incident | Field::Is) => {
                Verdict::ByRow
            }
        }
    }
}

fn label_values<'a>(agent: &Seen<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
    agent.row.labels.values().map(String::as_str)
}
