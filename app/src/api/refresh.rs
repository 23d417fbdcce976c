//! When each query reads again: only after a change that can alter its answer.

use leptos::prelude::*;
use roost_model::Topic;
use roost_model::search::{AgentField, On, Search};

/// Context: tells the queries below it when to read again. Without it, each reads once.
#[derive(Clone, Copy, Default)]
pub struct Refresh {
    topics: [Trigger; Topic::ALL.len()],
    aged: Trigger,
    /// The topics that have changed since the last [`Self::aged`].
    recent: StoredValue<[bool; Topic::ALL.len()]>,
    /// Set anew whenever every query is to start again, or to stop.
    is_paused: RwSignal<bool>,
}

impl Refresh {
    /// Has what depends on these topics read again, after any read that is in flight.
    pub fn after(self, topics: &[Topic]) {
        for topic in topics {
            self.topics[*topic as usize].notify();
            self.recent.write_value()[*topic as usize] = true;
        }
    }

    /// The same for what can change by time alone, with no revision to announce it. What has lately changed is
    /// read once more too, since behind a load balancer a server that was a moment behind may have answered.
    pub fn aged(self) {
        self.aged.notify();
        let recent = std::mem::take(&mut *self.recent.write_value());
        self.topics.iter().zip(recent).filter(|(_, it)| *it).for_each(|(topic, _)| topic.notify());
    }

    /// The same for everything.
    pub fn soon(self) {
        self.after(Topic::ALL);
        self.aged.notify();
    }

    /// Reads everything again, and gives up any read that is in flight: its server may never answer.
    pub fn afresh(self) {
        self.is_paused.set(false);
    }

    /// Stops every read until the next [`Self::afresh`].
    pub fn pause(self) {
        self.is_paused.set(true);
    }

    pub(super) fn is_paused(self) -> bool {
        self.is_paused.get()
    }

    /// Has the calling effect run again whenever the answer at `path` may have changed.
    pub fn track(self, path: &str) {
        let (topics, ages) = depends_on(path);
        topics.iter().for_each(|topic| self.topics[*topic as usize].track());
        if ages {
            self.aged.track();
        }
    }
}

/// The topics that an answer depends on, and whether it also changes by time alone. A path that is not
/// listed here is taken to depend on everything.
fn depends_on(path: &str) -> (&'static [Topic], bool) {
    use Topic::{
        Agents, Alerts, Commands, Definitions, Groups, Labels, Monitors, Rebalance, Servers,
    };

    match path.split(['/', '?']).next().unwrap_or_default() {
        "me" if path.starts_with("me/sessions") => (&[Definitions], true),
        "me" | "searches" | "views" | "layouts" | "secrets" | "settings" => (&[Definitions], false),
        "users" | "tokens" | "invitations" | "callers" | "conflicts" | "sites" | "peers" => {
            (&[Definitions], true)
        }
        "rules" | "destinations" | "notifications" | "alerts" | "alert-actions" | "incidents"
        | "windows" => (&[Definitions, Alerts, Groups], true),
        "authority" => (&[Agents, Definitions], true),
        "rule-preview" | "sign-in" => (&[], false),
        "groups" => (&[Groups], false),
        "moves" => (&[Agents], false),
        "rebalance" => (&[Rebalance, Groups], true),
        "labels" => (&[Labels], false),
        "versions" => (&[Labels, Servers], false),
        "database" | "workers" | "federation" => (&[], true),
        "availability" | "master" | "heartbeats" | "rollouts" => (&[Servers], true),
        "commands" => (&[Commands], true),
        "checks" => (&[Definitions, Monitors, Groups, Labels], true),
        "replay" => (&[], false),
        "topology" if path.contains("?at=") => (&[], false),
        "events" | "timeline" => {
            (&[Servers, Groups, Rebalance, Monitors, Alerts, Commands, Definitions], true)
        }
        "agents" | "servers" | "reachability" | "what-if" | "failovers" | "drills" => {
            (&[Agents, Servers, Groups, Definitions], true)
        }
        // These answers can name every agent, and most of them do not change when one moves.
        "topology" if path.ends_with("by=check") => (&[], true),
        "topology" if !asks_where_agents_are(path) => (&[Labels, Groups], false),
        _ => (Topic::ALL, true),
    }
}

fn asks_where_agents_are(path: &str) -> bool {
    use AgentField::{Address, Incident, Is, Server, State, Unreachable};

    let query = path.split_once('?').map_or("", |(_, query)| query);
    form_urlencoded::parse(query.as_bytes())
        .filter(|(name, _)| name == "q")
        .filter_map(|(_, search)| search.parse::<Search<AgentField>>().ok())
        .flat_map(|search| search.terms)
        .any(|term| {
            matches!(term.on, On::Field(State | Server | Is | Unreachable | Address | Incident))
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_moved_agent_has_only_what_shows_agents_read_again() {
        let follows_agents = |path| depends_on(path).0.contains(&Topic::Agents);
        assert!(
            ["moves?limit=20", "agents/web-01", "topology/sets?q=State%3Aaway", "new"]
                .map(follows_agents)
                == [true; 4]
        );
        assert!(
            [
                "me",
                "groups?limit=1000",
                "topology/sets?q=role%3Dredis%3Aold",
                "topology/sets?by=version"
            ]
            .map(follows_agents)
                == [false; 4]
        );
    }
}
