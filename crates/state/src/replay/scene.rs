//! Adds diffs up, and makes a state of the sum.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use roost_model::{AgentName, ServerName, Setting, TermCause, Time};

use super::diff::{Diff, Outline, Shared};
use super::parts::{PastAgent, PastServer};
use crate::rows::{SettingRow, TermRow};
use crate::state::State;

/// The topology after some diffs. It has none of a state's indexes, so a diff is quick to apply.
#[derive(Debug, Default)]
pub struct Scene {
    pub(super) outline: Outline,
    pub(super) servers: BTreeMap<ServerName, PastServer>,
    agents: HashMap<AgentName, PastAgent>,
}

impl Scene {
    pub fn apply(&mut self, diff: Diff) {
        if let Some(outline) = diff.outline {
            self.servers.retain(|name, _| outline.servers.contains(name));
            self.outline = outline;
        }
        self.servers.extend(diff.servers.into_iter().map(|it| (it.name.clone(), it)));
        for name in &diff.removed {
            self.agents.remove(name);
        }
        self.set(diff.descriptions, |agent| &mut agent.description);
        self.set(diff.assignments, |agent| &mut agent.assignment);
        self.set(diff.connections, |agent| &mut agent.connection);
    }

    fn set<T>(&mut self, shared: Shared<T>, part: fn(&mut PastAgent) -> &mut Arc<T>) {
        for (value, names) in shared {
            let value = Arc::new(value);
            for name in names {
                *part(self.agents.entry(name).or_default()) = Arc::clone(&value);
            }
        }
    }

    /// Ends an agent's link to a running server as of an earlier time, unless it has ended or is newer.
    pub(super) fn end_link(
        &mut self,
        agent: &AgentName,
        server: &ServerName,
        lost_at: Time,
        now: Time,
    ) {
        let is_running = self.servers.get(server).is_some_and(|it| !it.is_down());
        if let Some(agent) = self.agents.get_mut(agent).filter(|_| is_running) {
            Arc::make_mut(&mut agent.connection).end(server, lost_at, now);
        }
    }

    /// A state that is good for describing servers, groups and agents, and for nothing else.
    pub(super) fn into_state(self) -> State {
        let Outline { groups, master, agent_grace_ms, .. } = self.outline;
        let mut state = State::default();
        for group in groups {
            state.apply(&group.into_row().into());
        }
        for server in self.servers.into_values() {
            state.apply(&server.into_row().into());
        }
        state.term = master.map(|server| TermRow {
            server,
            epoch: 0,
            cause: TermCause::First,
            began_at: Time::default(),
            failover: None,
            ending: None,
            rev: 0,
        });
        let (name, value) = (Setting::AgentGrace.field().into(), agent_grace_ms.to_string().into());
        state.apply(&SettingRow { name, value, flag: None, rev: 0 }.into());

        let mut agents = Vec::from_iter(self.agents);
        agents.sort_unstable_by(|(one, _), (other, _)| one.cmp(other));
        for (name, agent) in agents {
            state.put_agent(agent.to_row(name));
        }
        state
    }
}
