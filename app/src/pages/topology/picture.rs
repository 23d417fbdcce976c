//! Which card each agent is drawn on, and who has moved since the last picture.

use std::collections::{BTreeMap, HashMap};

use roost_model::{AgentName, AgentState, Placement, ServerName, Topology};

/// The card of a server, or without one the tray of agents that have none.
pub type Perch = Option<ServerName>;

/// How much room each agent can be given.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Density {
    #[default]
    Names,
    Dots,
    /// Too many for an element each: a card only counts them.
    Counts,
}

impl Density {
    const fn of(agents: usize) -> Self {
        match agents {
            ..=200 => Self::Names,
            201..=2_000 => Self::Dots,
            _ => Self::Counts,
        }
    }

    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Names => "names",
            Self::Dots => "dots",
            Self::Counts => "counts",
        }
    }
}

/// An agent that is on another card than it was.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hop {
    pub agent: AgentName,
    pub from: Perch,
    pub to: Perch,
}

/// Every agent, by the card that it is drawn on.
#[derive(Debug, Default)]
pub struct Picture {
    pub density: Density,
    perches: BTreeMap<Perch, Vec<Placement>>,
}

impl Picture {
    pub fn on(&self, perch: &Perch) -> &[Placement] {
        self.perches.get(perch).map_or(&[], Vec::as_slice)
    }

    /// The picture of `topology`, and the hops that lead there from this one.
    ///
    /// An agent that is searching stays on its last card, so that a failover reads as one move from
    /// server to server, and not as two by way of the tray.
    pub fn next(&self, topology: &Topology) -> (Self, Vec<Hop>) {
        let before: HashMap<&AgentName, &Perch> = self
            .perches
            .iter()
            .flat_map(|(perch, agents)| agents.iter().map(move |agent| (&agent.name, perch)))
            .collect();
        let is_drawn = |name: &ServerName| topology.servers.iter().any(|it| it.name == *name);

        let mut next = Self { density: Density::of(topology.agents.len()), ..Self::default() };
        let mut hops = Vec::new();
        for agent in &topology.agents {
            let last = before.get(&agent.name).copied();
            let lingering = last.filter(|_| agent.state == AgentState::Searching);
            let perch = agent.server.clone().or_else(|| lingering?.clone()).filter(is_drawn);
            if let Some(from) = last.filter(|last| **last != perch) {
                hops.push(Hop { agent: agent.name.clone(), from: from.clone(), to: perch.clone() });
            }
            next.perches.entry(perch).or_default().push(agent.clone());
        }
        (next, hops)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Two servers, and one agent in `state` on `server`.
    fn cloud(state: &str, server: Option<&str>) -> Topology {
        let servers = ["a", "b"].map(|name| {
            json!({
                "name": name, "address": name, "port": 1, "secure_port": 0, "mode": "normal",
                "since": "2026-01-01T00:00:00Z", "settling": false, "standby": false,
                "master": false, "weight": 1, "version": "", "host": "", "agent_count": 0,
                "assigned_count": 0, "unreachable_count": 0, "lease_ms": 0, "clock_offset_ms": 0,
                "connection_cap": 0, "results_per_second": 0,
            })
        });
        let agent = json!({ "name": "web", "state": state, "server": server, "conflict": false });
        serde_json::from_value(json!({ "groups": [], "servers": servers, "agents": [agent] }))
            .unwrap()
    }

    /// The hops that the agent makes through `states`, each as "from>to".
    fn hops(states: &[(&str, Option<&str>)]) -> Vec<String> {
        let say = |perch: Perch| perch.map_or("tray".to_owned(), |server| server.to_string());
        let mut picture = Picture::default();
        let step = |&(state, server)| {
            let (next, hops) = picture.next(&cloud(state, server));
            picture = next;
            hops
        };
        states
            .iter()
            .flat_map(step)
            .map(|hop| format!("{}>{}", say(hop.from), say(hop.to)))
            .collect()
    }

    #[test]
    fn a_failover_is_one_hop() {
        assert_eq!(hops(&[("home", Some("a")), ("searching", None), ("away", Some("b"))]), ["a>b"]);
    }

    #[test]
    fn an_agent_that_is_down_leaves_its_card() {
        assert_eq!(hops(&[("home", Some("a")), ("searching", None), ("down", None)]), ["a>tray"]);
    }
}
