//! The rules as their text states them, checked the slow and obvious way.
//!
//! Nothing here is shared with the planner.

use std::collections::BTreeSet;

use roost_model::layout::{AgentSlot, Layout, ServerSlot};
use roost_model::{GroupName, ServerName};

const EPSILON: f64 = 1e-7;

/// The group that binds an agent: its own, if that has a server.
fn home<'a>(layout: &Layout, agent: &'a AgentSlot) -> Option<&'a GroupName> {
    agent.group.as_ref().filter(|_| layout.servers.iter().any(|server| server.group == agent.group))
}

fn homes(layout: &Layout) -> BTreeSet<Option<&GroupName>> {
    layout.agents.iter().map(|agent| home(layout, agent)).collect()
}

fn agents_of<'a>(layout: &'a Layout, group: Option<&GroupName>) -> Vec<&'a AgentSlot> {
    layout.agents.iter().filter(|agent| home(layout, agent) == group).collect()
}

/// The servers on which a group's agents may have their primary.
fn servers_of<'a>(layout: &'a Layout, group: Option<&GroupName>) -> Vec<&'a ServerSlot> {
    let allowed = |server: &&ServerSlot| group.is_none() || server.group.as_ref() == group;
    layout.servers.iter().filter(allowed).collect()
}

fn count_at(agents: &[&AgentSlot], position: usize, server: &ServerSlot) -> usize {
    agents.iter().filter(|agent| agent.failover_list.get(position) == Some(&server.name)).count()
}

/// Each server's exact share of a group's primaries, or of the ungrouped agents'.
fn fair_shares(layout: &Layout, group: Option<&GroupName>) -> Vec<f64> {
    let fixed = |server: &ServerSlot| match (group, &server.group) {
        (None, Some(own)) => count_at(&agents_of(layout, Some(own)), 0, server) as f64,
        _ => 0.0,
    };
    let servers: Vec<_> = (servers_of(layout, group).into_iter())
        .map(|server| (f64::from(server.weight.get()), fixed(server)))
        .collect();
    let shares = |level: f64| servers.iter().map(move |(w, fixed)| (level * w - fixed).max(0.0));

    let agents = agents_of(layout, group).len() as f64;
    let (mut low, mut high) = (0.0, layout.agents.len() as f64);
    for _ in 0..80 {
        let level = f64::midpoint(low, high);
        if shares(level).sum::<f64>() < agents { low = level } else { high = level }
    }
    shares(high).collect()
}

/// Rule 1.
pub fn lists_are_whole(layout: &Layout) {
    let all: BTreeSet<_> = layout.servers.iter().map(|server| &server.name).collect();
    for agent in &layout.agents {
        let list = &agent.failover_list;
        assert_eq!(list.len(), all.len(), "{agent:?}");
        assert_eq!(list.iter().collect::<BTreeSet<_>>(), all, "{agent:?}");
        let own = servers_of(layout, home(layout, agent));
        assert!(own.iter().all(|server| list[..own.len()].contains(&server.name)), "{agent:?}");
    }
}

/// Rule 2.
pub fn primaries_are_even(layout: &Layout) {
    for group in homes(layout) {
        let agents = agents_of(layout, group);
        for (server, share) in servers_of(layout, group).iter().zip(fair_shares(layout, group)) {
            let load = count_at(&agents, 0, server);
            let even = (load as f64 - share).abs() < 1.0 - EPSILON;
            assert!(even, "{} has {load} of {group:?}, for a share of {share}", server.name);
        }
    }
}

/// Rule 3, for any weights and any mix of groups: a failed server's agents split by weight.
pub fn second_choices_follow_weight(layout: &Layout) {
    let weight = |server: &&ServerSlot| f64::from(server.weight.get());
    for group in homes(layout) {
        let own = servers_of(layout, group);
        for failed in &own {
            let mut heirs = if own.len() > 1 { own.clone() } else { servers_of(layout, None) };
            heirs.retain(|server| server != failed);
            let mut orphans = agents_of(layout, group);
            orphans.retain(|agent| agent.failover_list[0] == failed.name);
            let per_weight = orphans.len() as f64 / heirs.iter().map(weight).sum::<f64>();
            for heir in &heirs {
                let error = count_at(&orphans, 1, heir) as f64 - per_weight * weight(heir);
                assert!(error.abs() < 1.0, "{} to {}: off by {error}", failed.name, heir.name);
            }
        }
    }
}

/// The load that a group's agents put on the servers that they should use once some have `failed`.
fn survivors(layout: &Layout, group: Option<&GroupName>, failed: &[&ServerName]) -> Vec<usize> {
    let alive = |among| -> Vec<_> {
        let names = servers_of(layout, among).into_iter().map(|server| &server.name);
        names.filter(|name| !failed.contains(name)).collect()
    };
    let servers = Some(alive(group)).filter(|own| !own.is_empty()).unwrap_or_else(|| alive(None));
    let landings: Vec<_> = (agents_of(layout, group).iter())
        .filter_map(|agent| agent.failover_list.iter().find(|name| !failed.contains(name)))
        .collect();
    servers.iter().map(|server| landings.iter().filter(|name| *name == server).count()).collect()
}

/// The groups that rule 3 speaks of. Ungrouped agents are even only if they have the cloud alone.
fn bound_by_rule_3(layout: &Layout) -> Vec<Option<&GroupName>> {
    let homes = homes(layout);
    homes.iter().copied().filter(|group| group.is_some() || homes.len() == 1).collect()
}

pub fn spread(loads: &[usize]) -> usize {
    loads.iter().max().unwrap_or(&0) - loads.iter().min().unwrap_or(&0)
}

/// Rule 3, for equal weights and any number of agents.
pub fn one_failure_is_even(layout: &Layout) {
    for group in bound_by_rule_3(layout) {
        for failed in &layout.servers {
            let loads = survivors(layout, group, &[&failed.name]);
            assert!(spread(&loads) <= 2, "{group:?} without {}: {loads:?}", failed.name);
        }
    }
}

/// Rule 3, for equal weights, 1,000 agents to a group and up to 10 servers.
fn two_failures_are_even(layout: &Layout) {
    for group in bound_by_rule_3(layout) {
        for (index, a) in layout.servers.iter().enumerate() {
            for b in &layout.servers[..index] {
                let loads = survivors(layout, group, &[&a.name, &b.name]);
                let mean = loads.iter().sum::<usize>() as f64 / loads.len() as f64;
                let even = loads.iter().all(|&load| (load as f64 - mean).abs() <= 0.05 * mean);
                assert!(even, "{group:?} without {} and {}: {loads:?}", a.name, b.name);
            }
        }
    }
}

/// Rule 3, for equal weights: the furthest that any server is from its share of any position.
pub fn worst_position(layout: &Layout) -> f64 {
    let mut worst = 0.0_f64;
    for group in bound_by_rule_3(layout) {
        let agents = agents_of(layout, group);
        let own = servers_of(layout, group);
        let others: Vec<_> = layout.servers.iter().filter(|server| !own.contains(server)).collect();
        for position in 0..layout.servers.len() {
            let servers = if position < own.len() { &own } else { &others };
            let share = agents.len() as f64 / servers.len() as f64;
            for server in servers {
                worst = worst.max((count_at(&agents, position, server) as f64 - share).abs());
            }
        }
    }
    worst
}

/// All of rule 3, for equal weights, 1,000 agents to a group and up to 10 servers.
pub fn survivors_are_even(layout: &Layout) {
    one_failure_is_even(layout);
    two_failures_are_even(layout);
    // The rule says only "spread". Six agents is what the seeded cases keep to, not a guarantee.
    let worst = worst_position(layout);
    assert!(worst <= 6.0, "a server is {worst} agents from its share of a position");
}

/// Rule 4: the fewest primaries that must move, by trying every way to round the shares.
///
/// The ungrouped agents' shares depend on where the grouped ones are, which is read from `after`.
pub fn fewest_moves(before: &Layout, after: &Layout) -> usize {
    let most_staying = |group| {
        let (agents, shares) = (agents_of(before, group), fair_shares(after, group));
        let held: Vec<_> =
            servers_of(before, group).iter().map(|server| count_at(&agents, 0, server)).collect();
        let staying = |loads: Vec<usize>| loads.iter().zip(&held).map(|(a, b)| a.min(b)).sum();
        roundings(&shares, agents.len()).map(staying).max().unwrap_or(0)
    };
    before.agents.len() - homes(before).into_iter().map(most_staying).sum::<usize>()
}

/// Every way to round each share up or down that adds up to `total`.
fn roundings(shares: &[f64], total: usize) -> impl Iterator<Item = Vec<usize>> {
    let round = move |ups: usize| -> Vec<usize> {
        let one = |(index, share): (usize, &f64)| match ups >> index & 1 {
            0 => (share + EPSILON).floor() as usize,
            _ => (share - EPSILON).ceil() as usize,
        };
        shares.iter().enumerate().map(one).collect()
    };
    (0..1 << shares.len()).map(round).filter(move |loads| loads.iter().sum::<usize>() == total)
}
