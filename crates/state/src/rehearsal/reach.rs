//! Which agents a commit can bear on, so that its preview need not look at the others.

use std::sync::Arc;

use imbl::ordmap::DiffItem;
use roost_model::AgentName;

use crate::rows::AgentRow;
use crate::state::State;

pub enum Reach<'a> {
    Fleet,
    /// The servers, the groups and the checks are as they were, and these agents differ. In order of name.
    Only(Vec<&'a AgentName>),
}

impl<'a> Reach<'a> {
    pub fn between(before: &'a State, after: &'a State) -> Self {
        let is_same_cloud = before.servers == after.servers
            && before.groups == after.groups
            && Arc::ptr_eq(&before.checks, &after.checks);
        if !is_same_cloud {
            return Self::Fleet;
        }
        let names = before.agents.diff(&after.agents).map(|difference| match difference {
            DiffItem::Add(name, _)
            | DiffItem::Update { new: (name, _), .. }
            | DiffItem::Remove(name, _) => name,
        });
        Self::Only(names.collect())
    }

    /// Those of them that a state has, in order of name.
    pub fn agents<'s>(&self, state: &'s State) -> Vec<&'s AgentRow> {
        match self {
            Self::Fleet => state.agents.values().map(|row| &**row).collect(),
            Self::Only(names) => {
                names.iter().filter_map(|name| state.agents.get(*name)).map(|row| &**row).collect()
            }
        }
    }
}
