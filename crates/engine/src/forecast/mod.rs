//! Says where agents would come to rest, by the rules that they and their servers follow.
//!
//! Previews, what-ifs and drills all ask [`compare`], with the cloud as it is and as it would be.

mod resilience;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use roost_model::words::{count, few_or_count, list, number};
use roost_model::{AgentName, Forecast, GroupName, Load, Relocation, ServerName};

pub use self::resilience::resilience;

/// The summary of a forecast in which nothing happens.
pub const NO_MOVES: &str = "No agent would move.";

/// A cloud, as far as it decides where agents go.
#[derive(Debug, Clone, Default)]
pub struct Situation<'a> {
    pub servers: BTreeMap<&'a ServerName, ServerFacts<'a>>,
    /// In order of name.
    pub agents: Vec<AgentFacts<'a>>,
}

#[derive(Debug, Clone, Copy)]
pub struct ServerFacts<'a> {
    pub group: Option<&'a GroupName>,
    pub admission: Admission,
    pub capacity: Option<u32>,
    /// How many agents its limit on open files allows.
    pub most_agents: Option<u32>,
}

/// Whether a server takes agents.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Admission {
    Open,
    /// It keeps those that have nowhere else to go, and takes others only while no server is open.
    Draining,
    Closed,
}

#[derive(Debug, Clone)]
pub struct AgentFacts<'a> {
    pub name: &'a AgentName,
    pub group: Option<&'a GroupName>,
    pub list: &'a [ServerName],
    pub server: Option<&'a ServerName>,
    /// It has no server only because none would have it.
    pub waiting: bool,
    pub pinned: bool,
    pub unreachable: Vec<&'a ServerName>,
}

impl AgentFacts<'_> {
    /// A working link outlasts an endpoint that can no longer be dialled.
    fn has_way_to(&self, server: &ServerName) -> bool {
        self.server == Some(server) || !self.unreachable.contains(&server)
    }
}

impl<'a> Situation<'a> {
    /// The same with some servers failed.
    pub fn without(&self, has_failed: impl Fn(&ServerName) -> bool) -> Self {
        let mut situation = self.clone();
        for (_, server) in situation.servers.iter_mut().filter(|(name, _)| has_failed(name)) {
            server.admission = Admission::Closed;
        }
        situation
    }

    fn admission(&self, server: &ServerName) -> Admission {
        self.servers.get(server).map_or(Admission::Closed, |server| server.admission)
    }

    /// The servers of one `admission` that an agent with this `list` would go to, best first.
    fn choices(
        &self,
        agent: &AgentFacts<'a>,
        list: &'a [ServerName],
        admission: Admission,
    ) -> impl Iterator<Item = &'a ServerName> {
        let pin = agent.server.filter(|_| agent.pinned);
        let rest = list.iter().filter(move |server| Some(*server) != pin);
        pin.into_iter()
            .chain(rest)
            .filter(move |server| self.admission(server) == admission && agent.has_way_to(server))
    }

    /// Where an agent with this `list` ends up once nothing more happens.
    fn rest(&self, agent: &AgentFacts<'a>, list: &'a [ServerName]) -> Option<&'a ServerName> {
        let last_resort = || {
            let none_is_open =
                self.servers.values().all(|server| server.admission != Admission::Open);
            self.choices(agent, list, Admission::Draining).next().filter(|_| none_is_open)
        };
        self.choices(agent, list, Admission::Open)
            .next()
            .or(agent.server.filter(|server| self.admission(server) == Admission::Draining))
            .or_else(last_resort)
    }

    fn is_in_group(&self, server: Option<&ServerName>, group: Option<&GroupName>) -> bool {
        group.is_some() && server.and_then(|server| self.servers.get(server)?.group) == group
    }
}

/// What the step from `before` to `after` would do. Of the agents of `after`, only groups and lists count.
pub fn compare<'a>(before: &Situation<'a>, after: &Situation<'a>) -> Forecast {
    tally(before, after, |agent, list| {
        let (from, rest) = (agent.server, after.rest(agent, list));
        // A move that is under way already, such as a drain, is none of this step's doing.
        let is_draining =
            from.is_some_and(|server| before.admission(server) == Admission::Draining);
        let is_untouched = (is_draining || rest == before.rest(agent, agent.list))
            && from.is_none_or(|server| before.admission(server) == after.admission(server));
        if is_untouched { from } else { rest }
    })
}

/// [`compare`], given each server's whole `load` before the step. The situations may then leave out the
/// agents that the step does not change, provided that it changes no server: those stay where they are.
pub fn compare_changed<'a>(
    before: &Situation<'a>,
    after: &Situation<'a>,
    load: impl Fn(&ServerName) -> usize,
) -> Forecast {
    let mut forecast = compare(before, after);
    for own in &mut forecast.loads {
        let others = load(&own.server).saturating_sub(own.before);
        own.before += others;
        own.after += others;
    }
    Forecast { summary: summary(&forecast), ..forecast }
}

/// What it would do if the agents that are `told` pinned themselves to a server or, with no `pin`, went home.
pub fn commanded<'a>(
    situation: &Situation<'a>,
    told: impl Fn(&AgentName) -> bool,
    pin: Option<&'a ServerName>,
) -> Forecast {
    tally(situation, situation, |agent, list| match pin {
        _ if agent.server.is_none() || !told(agent.name) => agent.server,
        Some(pin) if situation.admission(pin) == Admission::Open && agent.has_way_to(pin) => {
            Some(pin)
        }
        Some(_) => agent.server,
        None => {
            situation.rest(&AgentFacts { pinned: false, ..agent.clone() }, list).or(agent.server)
        }
    })
}

/// Counts up where each agent of `before` ends up, given its list in `after`.
fn tally<'a>(
    before: &Situation<'a>,
    after: &Situation<'a>,
    destination: impl Fn(&AgentFacts<'a>, &'a [ServerName]) -> Option<&'a ServerName>,
) -> Forecast {
    let load = |(&name, server): (&&'a ServerName, &ServerFacts)| {
        let ServerFacts { capacity, most_agents, .. } = *server;
        (name, Load { server: name.clone(), before: 0, after: 0, capacity, most_agents })
    };
    let mut loads: BTreeMap<_, _> = before.servers.iter().chain(&after.servers).map(load).collect();
    let mut forecast = Forecast::default();

    for agent in before.agents.iter().filter(|agent| agent.server.is_some() || agent.waiting) {
        let from = agent.server;
        if let Some(load) = from.and_then(|server| loads.get_mut(server)) {
            load.before += 1;
        }
        let Ok(at) = after.agents.binary_search_by_key(&agent.name, |other| other.name) else {
            continue;
        };
        let AgentFacts { group, list, .. } = after.agents[at];
        let to = destination(agent, list);

        if let Some(load) = to.and_then(|server| loads.get_mut(server)) {
            load.after += 1;
        }
        if to != from {
            let (agent, from, to) = (agent.name.clone(), from.cloned(), to.cloned());
            forecast.moves.push(Relocation { agent, from, to });
        }
        if to.is_none() && from.is_some() {
            forecast.stranded.push(agent.name.clone());
        } else if before.is_in_group(from, agent.group)
            && group.is_some()
            && !after.is_in_group(to, group)
        {
            forecast.outside_group.push(agent.name.clone());
        }
    }
    forecast.loads = loads.into_values().collect();
    Forecast { summary: summary(&forecast), ..forecast }
}

fn summary(forecast: &Forecast) -> String {
    let mut arrivals = BTreeMap::<_, usize>::new();
    for server in forecast.moves.iter().filter_map(|relocation| relocation.to.as_ref()) {
        *arrivals.entry(server).or_default() += 1;
    }
    let movers = count(arrivals.values().sum(), "agent");
    let mut sentences = Vec::from_iter(match arrivals.first_key_value() {
        None => forecast.stranded.is_empty().then(|| NO_MOVES.to_owned()),
        Some((only, _)) if arrivals.len() == 1 => Some(format!("{movers} would move to {only}.")),
        Some(_) => {
            let shares =
                arrivals.iter().map(|(server, agents)| format!("{} to {server}", number(*agents)));
            Some(format!("{movers} would move: {}.", list(shares)))
        }
    });
    if !forecast.outside_group.is_empty() {
        let (who, whose) = match &forecast.outside_group[..] {
            [only] => (only.to_string(), "its"),
            many => (few_or_count(many, "agent"), "their"),
        };
        sentences.push(format!("{who} would be outside {whose} group."));
    }
    sentences.extend(harms(forecast));
    sentences.join(" ")
}

/// What makes a forecast unbearable, in a sentence for each harm.
pub fn harms(forecast: &Forecast) -> Vec<String> {
    let stranded = few_or_count(&forecast.stranded, "agent");
    let (full, overloaded): (Vec<_>, Vec<_>) =
        forecast.overloaded().partition(|load| load.lacks_files());
    let full =
        list(full.iter().map(|it| format!("{} by {}", it.server, count(it.excess(), "agent"))));
    let overloaded =
        list(overloaded.iter().map(|it| format!("{} by {}", it.server, number(it.excess()))));
    [
        (!stranded.is_empty()).then(|| format!("{stranded} would have nowhere to go.")),
        (!full.is_empty()).then(|| format!("The limit on open files would be exceeded on {full}.")),
        (!overloaded.is_empty()).then(|| format!("Capacity would be exceeded on {overloaded}.")),
    ]
    .into_iter()
    .flatten()
    .collect()
}
