//! What an open console is told of the step from one state to a later one.
//!
//! Two states share all that lies untouched between them, so comparing them costs by the size of the change.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use imbl::ordmap::DiffItem;
use roost_model::{
    AgentName, AgentState, Group, GroupName, Place, Placed, Server, ServerName, Time, Topic,
    TopologyUpdate,
};

use super::agents::{Seen, all_agents};
use super::servers::{describe_groups, describe_servers};
use super::versions::agents_by_version;
use crate::heartbeats::Heartbeats;
use crate::state::{Selection, State};

/// The parts of the cloud in which two states may differ.
pub fn changed_topics(before: &State, after: &State) -> Vec<Topic> {
    let agents = !before.agents.ptr_eq(&after.agents);
    let servers = before.servers != after.servers;
    let last_command = |state: &State| state.commands.last().map(|command| command.rev);
    let has_changed = |topic: &Topic| match topic {
        Topic::Agents => agents,
        Topic::Servers => {
            servers
                || before.term != after.term
                || before.drill != after.drill
                || before.rollout != after.rollout
        }
        Topic::Groups => {
            servers
                || before.groups != after.groups
                || before.agents.layout_digest() != after.agents.layout_digest()
        }
        Topic::Labels => {
            agents
                && (before.agents.label_digest() != after.agents.label_digest()
                    || agents_by_version(before) != agents_by_version(after))
        }
        Topic::Rebalance => match (&before.rebalance, &after.rebalance) {
            (Some(before), Some(after)) => agents || servers || before.rev != after.rev,
            (before, after) => before.is_some() != after.is_some(),
        },
        Topic::Monitors => !before.monitors.ptr_eq(&after.monitors),
        Topic::Alerts => {
            !(before.alerts.ptr_eq(&after.alerts) && before.incidents.ptr_eq(&after.incidents))
        }
        Topic::Commands => last_command(before) != last_command(after),
        Topic::Definitions => {
            !(before.authored.ptr_eq(&after.authored)
                && before.credentials.ptr_eq(&after.credentials)
                && before.secrets.ptr_eq(&after.secrets)
                && before.authorities == after.authorities
                && Arc::ptr_eq(&before.peers, &after.peers)
                && Arc::ptr_eq(&before.settings, &after.settings))
        }
    };
    Topic::ALL.iter().copied().filter(has_changed).collect()
}

/// The snapshot of one exact moment.
pub fn whole_topology(state: &State, at: Time, heartbeats: &Heartbeats) -> TopologyUpdate {
    snapshot(state, at, describe_groups(state), describe_servers(state, at, heartbeats))
}

fn snapshot(state: &State, at: Time, groups: Vec<Group>, servers: Vec<Server>) -> TopologyUpdate {
    TopologyUpdate {
        revision: state.cloud.revision,
        whole: true,
        groups: Some(groups),
        servers: Some(servers),
        placed: by_place(all_agents(state, at)),
        removed: Vec::new(),
    }
}

/// The topology as its followers were last told it.
#[derive(Debug)]
pub struct TopologyTracker {
    state: Arc<State>,
    /// A whole second, so that the agents without a server are looked at no more often than that.
    at: Time,
    groups: Vec<Group>,
    servers: Vec<Server>,
}

impl TopologyTracker {
    pub fn new(state: Arc<State>, now: Time, heartbeats: &Heartbeats) -> Self {
        Self {
            at: Time::from_millis(now.millis() / 1_000 * 1_000),
            groups: describe_groups(&state),
            servers: describe_servers(&state, now, heartbeats),
            state,
        }
    }

    pub fn snapshot(&self) -> TopologyUpdate {
        snapshot(&self.state, self.at, self.groups.clone(), self.servers.clone())
    }

    /// Moves on to another state, and says what differs.
    pub fn advance(&mut self, state: Arc<State>, now: Time, beats: &Heartbeats) -> TopologyUpdate {
        let last = std::mem::replace(self, Self::new(state, now, beats));
        let (mut moved, mut removed) = (Vec::new(), Vec::new());
        for name in self.may_have_moved(&last) {
            match (last.agent(name), self.agent(name)) {
                (Some(was), Some(is)) if place_of(&was) == place_of(&is) => {}
                (_, Some(is)) => moved.push(is),
                (_, None) => removed.push(name.clone()),
            }
        }
        let same_servers = self.servers.iter().map(lasting).eq(last.servers.iter().map(lasting));
        TopologyUpdate {
            revision: self.state.cloud.revision,
            whole: false,
            groups: (self.groups != last.groups).then(|| self.groups.clone()),
            servers: (!same_servers).then(|| self.servers.clone()),
            placed: by_place(moved),
            removed,
        }
    }

    fn agent(&self, name: &AgentName) -> Option<Seen<'_>> {
        Some(Seen::of(&self.state, self.state.agents.get(name)?, self.at))
    }

    /// An agent's place follows from its row, its group's name, its server's mode, and without a server the time.
    fn may_have_moved<'a>(&'a self, last: &'a Self) -> BTreeSet<&'a AgentName> {
        let (before, after) = (&*last.state, &*self.state);
        let mut names = BTreeSet::from_iter(before.agents.diff(&after.agents).map(|it| match it {
            DiffItem::Add(name, _) | DiffItem::Remove(name, _) => name,
            DiffItem::Update { new: (name, _), .. } => name,
        }));
        if before.groups.values().any(|it| after.group_name(Some(it.id)) != Some(&it.name)) {
            names.extend(after.agents.keys());
        }
        for name in before.servers.keys().chain(after.servers.keys()) {
            let mode = |state: &State| state.servers.get(name).map(|it| (it.mode(), it.since));
            if mode(before) != mode(after) {
                names.extend(
                    after.agents.select(&Selection::LinkedTo(name.clone())).map(|it| &it.name),
                );
            }
        }
        if self.at != last.at || before.agent_grace() != after.agent_grace() {
            names.extend(after.unconnected().map(|it| &it.name));
        }
        names
    }
}

type PlaceKey<'a> =
    (Option<&'a GroupName>, Option<&'a ServerName>, Option<&'a ServerName>, AgentState);

fn place_of<'a>(agent: &Seen<'a>) -> PlaceKey<'a> {
    (agent.group(), agent.server(), agent.primary(), agent.status)
}

fn by_place<'a>(agents: impl IntoIterator<Item = Seen<'a>>) -> Vec<Placed> {
    let mut places = BTreeMap::<PlaceKey, Vec<AgentName>>::new();
    for agent in agents {
        places.entry(place_of(&agent)).or_default().push(agent.row.name.clone());
    }
    let placed = |((group, server, primary, state), agents): (PlaceKey, _)| Placed {
        place: Place {
            group: group.cloned(),
            server: server.cloned(),
            primary: primary.cloned(),
            state,
        },
        agents,
    };
    places.into_iter().map(placed).collect()
}

/// A server without what each heartbeat changes.
fn lasting(server: &Server) -> Server {
    Server { last_heartbeat: None, clock_offset_ms: 0, results_per_second: 0.0, ..server.clone() }
}
