//! The groups' rules in the order in which they are tried, and where they put an agent.

use std::cmp::Reverse;

use roost_model::Labels;
use roost_model::search::{AgentField, On, Search, Term, is_glob};
use uuid::Uuid;

use crate::rows::{AgentRow, GroupRow, Membership};

/// An agent's group, and the reason for it.
pub type Belonging = (Option<Uuid>, Membership);

/// The highest priority comes first, and among equals the first name.
#[derive(Debug)]
pub struct GroupRules(Vec<(Uuid, Search<AgentField>)>);

impl GroupRules {
    pub(super) fn of<'a>(groups: impl Iterator<Item = &'a GroupRow>) -> Self {
        let mut ruled = Vec::from_iter(groups.filter(|group| group.query.is_some()));
        ruled
            .sort_by_cached_key(|it| (Reverse(it.priority), it.name.as_str().to_ascii_lowercase()));
        Self(
            ruled.iter().filter_map(|it| Some((it.id, it.query.as_ref()?.parse().ok()?))).collect(),
        )
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The groups whose rules match an agent, the winner first.
    pub fn matching(&self, agent: &AgentRow) -> impl Iterator<Item = Uuid> {
        let rules = self.0.iter().filter(|(_, rule)| rule.finds(&agent.name, &agent.labels, None));
        rules.map(|(id, _)| *id)
    }

    pub fn place(&self, agent: &AgentRow, enrolled_in: Option<Uuid>) -> Belonging {
        match self.matching(agent).next() {
            Some(group) => (Some(group), Membership::Rule { enrolled_in }),
            None => (enrolled_in, Membership::Enrolled),
        }
    }

    /// The group that an agent has without taking its host's word for anything. A host chooses its own labels,
    /// and must not get a check's secret by choosing those of a rule.
    pub fn vouched_group(&self, agent: &AgentRow) -> Option<Uuid> {
        let Membership::Rule { enrolled_in } = agent.membership else { return agent.group_id };
        let (central, own) =
            (agent.central_labels(), self.0.iter().find(|(id, _)| Some(*id) == agent.group_id));
        let is_vouched = own.is_some_and(|(_, rule)| {
            rule.finds(&agent.name, &central, None)
                && rule.terms.iter().any(|term| is_beyond_hosts(term, &central))
        });
        if is_vouched { agent.group_id } else { enrolled_in }
    }
}

/// Whether a term asks for something that a host cannot give itself.
fn is_beyond_hosts(term: &Term<AgentField>, central: &Labels) -> bool {
    !term.negated
        && match &term.on {
            On::Label(_) => true,
            On::Text => term.holds_for(central.values().map(String::as_str)),
            On::Field(_) => !term.values.iter().any(|name| is_glob(name)),
        }
}
