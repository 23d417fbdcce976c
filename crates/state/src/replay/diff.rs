//! What differs in the topology from one revision to a later one.

use std::collections::HashMap;
use std::hash::Hash;

use imbl::ordmap::DiffItem;
use roost_model::{AgentName, ServerName, Setting, Time, millis};
use serde::{Deserialize, Serialize};

use super::parts::{Assignment, Connection, Description, PastGroup, PastServer};
use crate::rows::AgentRow;
use crate::state::State;

/// Values, each with the agents that have it. The 500 links of one commit are mostly one value.
pub type Shared<T> = Vec<(T, Vec<AgentName>)>;

/// The new value of all that has changed. A snapshot is the diff that follows nothing.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Diff {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) outline: Option<Outline>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) servers: Vec<PastServer>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) removed: Vec<AgentName>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) descriptions: Shared<Description>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) assignments: Shared<Assignment>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) connections: Shared<Connection>,
}

/// What is small enough to be stored whole whenever any of it changes.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Outline {
    pub groups: Vec<PastGroup>,
    pub servers: Vec<ServerName>,
    pub master: Option<ServerName>,
    pub agent_grace_ms: u64,
}

impl Outline {
    fn of(state: &State) -> Self {
        Self {
            groups: state.groups.values().map(PastGroup::of).collect(),
            servers: state.servers.keys().cloned().collect(),
            master: state.master().cloned(),
            agent_grace_ms: millis(state.setting(Setting::AgentGrace)),
        }
    }
}

/// An agent as it was, if that is known, and as it is.
type Step<'a> = (Option<&'a AgentRow>, &'a AgentRow);

impl Diff {
    /// It costs by the size of the difference, since two states share the rest.
    pub fn between(before: &State, after: &State) -> Self {
        let (mut steps, mut removed) = (Vec::<Step>::new(), Vec::new());
        for difference in before.agents.diff(&after.agents) {
            match difference {
                DiffItem::Add(_, row) => steps.push((None, row)),
                DiffItem::Update { old: (_, old), new: (_, new) } => steps.push((Some(old), new)),
                DiffItem::Remove(name, _) => removed.push(name.clone()),
            }
        }
        let servers = after.servers.values().filter_map(|row| {
            let old = before.servers.get(&row.name);
            let new = (old != Some(row)).then(|| PastServer::of(row))?;
            (old.map(PastServer::of).as_ref() != Some(&new)).then_some(new)
        });
        Self {
            outline: Some(Outline::of(after)).filter(|new| *new != Outline::of(before)),
            servers: servers.collect(),
            removed,
            ..Self::of_agents(&steps)
        }
    }

    /// All that has been written after a revision whose state is not at hand.
    pub fn since(revision: i64, state: &State) -> Self {
        let agents = state.agents.values().filter(|row| row.rev > revision);
        let servers = state.servers.values().filter(|row| row.rev > revision);
        let removed = state.revoked_agents.values().filter(|row| row.rev > revision);
        let removed = removed.filter(|row| !state.agents.contains_key(&row.name));
        Self {
            outline: Some(Outline::of(state)),
            servers: servers.map(PastServer::of).collect(),
            removed: removed.map(|row| row.name.clone()).collect(),
            ..Self::of_agents(&Vec::from_iter(agents.map(|row| (None, &**row))))
        }
    }

    pub fn snapshot(state: &State) -> Self {
        Self { removed: Vec::new(), ..Self::since(i64::MIN, state) }
    }

    fn of_agents(steps: &[Step]) -> Self {
        Self {
            descriptions: changed(steps, Description::of),
            assignments: changed(steps, Assignment::of),
            connections: changed(steps, Connection::of),
            ..Self::default()
        }
    }

    /// How many values it sets, which is what it costs to replay.
    pub fn size(&self) -> usize {
        fn names<T>(shared: &Shared<T>) -> usize {
            shared.iter().map(|(_, agents)| agents.len()).sum()
        }
        let agents =
            names(&self.descriptions) + names(&self.assignments) + names(&self.connections);
        usize::from(self.outline.is_some()) + self.servers.len() + self.removed.len() + agents
    }

    /// The earliest last sign of life among the servers that it has as down. A verdict comes after that sign.
    pub fn down_since(&self) -> Option<Time> {
        self.servers.iter().filter(|server| server.is_down()).map(|server| server.since).min()
    }
}

fn changed<T: Eq + Hash>(steps: &[Step], part_of: fn(&AgentRow) -> T) -> Shared<T> {
    let mut shared = HashMap::<T, Vec<AgentName>>::new();
    for (old, new) in steps {
        let part = part_of(new);
        if old.map(part_of).as_ref() != Some(&part) {
            shared.entry(part).or_default().push(new.name.clone());
        }
    }
    let mut shared = Vec::from_iter(shared);
    shared.sort_unstable_by(|(_, one), (_, other)| one.first().cmp(&other.first()));
    shared
}
