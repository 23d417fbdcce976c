//! How many servers can fail at once, and which one loss hurts most.

use std::collections::HashMap;

use roost_model::words::{count, list};
use roost_model::{Forecast, Load, Resilience, ServerName, WorstLoss};

use super::{Admission, ServerFacts, Situation, compare, harms};

/// The most lists that are walked in search of an overload. The ways to fail grow exponentially, and
/// the overview asks on every change.
const BUDGET: usize = 500_000;

pub fn resilience(situation: &Situation) -> Resilience {
    let open: Vec<_> = situation
        .servers
        .keys()
        .copied()
        .filter(|name| situation.admission(name) == Admission::Open)
        .collect();
    let connected = situation.agents.iter().filter(|agent| agent.server.is_some());
    let lists = connected.map(|agent| {
        let choices = situation.choices(agent, agent.list, Admission::Open);
        choices.filter_map(|server| open.binary_search(&server).ok()).collect()
    });
    let capacity = |name| {
        let ServerFacts { capacity, most_agents, .. } = situation.servers[name];
        capacity.into_iter().chain(most_agents).min().map_or(usize::MAX, |most| most as usize)
    };
    let fleet = Fleet { lists: lists.collect(), capacities: open.iter().map(capacity).collect() };

    let (can_fail, limit) = match fleet.breaking_point() {
        Break::At(failed) if failed.len() == open.len() => {
            (open.len().saturating_sub(1), "One must be left to hold the agents.".to_owned())
        }
        Break::At(failed) if failed.is_empty() => {
            (0, "The servers have more agents than they can hold even now.".to_owned())
        }
        Break::At(failed) => {
            let names: Vec<_> = failed.iter().map(|server| open[*server]).collect();
            let harm = harms(&loss_of(situation, &names)).join(" ");
            (failed.len() - 1, format!("Losing {} would be too much. {harm}", list(names)))
        }
        Break::Beyond(size) => (
            size,
            format!(
                "Perhaps more: the ways to lose {} are too many to try.",
                count(size + 1, "server")
            ),
        ),
    };
    let loaded =
        |name: &&&ServerName| situation.agents.iter().any(|agent| agent.server == Some(**name));
    let losses = open.iter().filter(loaded).map(|name| (*name, loss_of(situation, &[name])));
    // Of equals, the last wins, and the first by name should.
    let worst = losses.rev().max_by_key(|(_, forecast)| hurt(forecast));
    Resilience {
        servers: open.len(),
        can_fail,
        limit,
        worst_loss: worst.map(|(server, Forecast { summary, .. })| WorstLoss {
            server: server.clone(),
            summary,
        }),
    }
}

fn loss_of(situation: &Situation, failed: &[&ServerName]) -> Forecast {
    compare(situation, &situation.without(|name| failed.contains(&name)))
}

fn hurt(forecast: &Forecast) -> [usize; 4] {
    let excess = forecast.overloaded().map(Load::excess).sum();
    [forecast.stranded.len(), excess, forecast.outside_group.len(), forecast.moves.len()]
}

/// The open servers by number, and for each agent those that it can reach, best first.
struct Fleet {
    capacities: Vec<usize>,
    lists: Vec<Vec<usize>>,
}

enum Break {
    /// A smallest set of servers that must not all fail.
    At(Vec<usize>),
    /// Any this many can fail, and the search gave up on more.
    Beyond(usize),
}

impl Fleet {
    fn breaking_point(&self) -> Break {
        let servers = self.capacities.len();
        // The quickest way to strand an agent is to fail all that it can reach. One that can reach
        // no open server is on a draining one, and no failure of the others matters to it.
        let reachable = self.lists.iter().filter(|list| !list.is_empty());
        let shortest = reachable.min_by_key(|list| list.len());
        let mut stranding = shortest.cloned().unwrap_or_else(|| (0..servers).collect());
        stranding.sort_unstable();
        if self.capacities.iter().all(|capacity| *capacity >= self.lists.len()) {
            return Break::At(stranding);
        }

        let mut budget = BUDGET;
        for size in 0..stranding.len() {
            let branches = self.branches(size + 1);
            let mut failed: Vec<_> = (0..size).collect();
            loop {
                if self.is_overloaded(&branches, &failed) {
                    return Break::At(failed);
                }
                match budget.checked_sub(branches.len()) {
                    Some(left) => budget = left,
                    None => return Break::Beyond(size.saturating_sub(1)),
                }
                if !advance(&mut failed, servers) {
                    break;
                }
            }
        }
        Break::At(stranding)
    }

    /// How many agents agree on each first `depth` choices, which is all that fewer failures can reach.
    fn branches(&self, depth: usize) -> Vec<(&[usize], usize)> {
        let mut branches = HashMap::new();
        for head in self.lists.iter().filter_map(|list| list.get(..depth)) {
            *branches.entry(head).or_default() += 1;
        }
        branches.into_iter().collect()
    }

    fn is_overloaded(&self, branches: &[(&[usize], usize)], failed: &[usize]) -> bool {
        let mut loads = vec![0; self.capacities.len()];
        for (choices, agents) in branches {
            if let Some(refuge) = choices.iter().find(|server| !failed.contains(server)) {
                loads[*refuge] += agents;
            }
        }
        loads.iter().zip(&self.capacities).any(|(load, capacity)| load > capacity)
    }
}

/// Makes `chosen` the next rising choice of as many numbers below `of`, unless it was the last.
fn advance(chosen: &mut [usize], of: usize) -> bool {
    let size = chosen.len();
    let Some(place) = (0..size).rfind(|place| chosen[*place] < of - size + place) else {
        return false;
    };
    let next = chosen[place] + 1;
    chosen[place..].iter_mut().zip(next..).for_each(|(slot, number)| *slot = number);
    true
}
