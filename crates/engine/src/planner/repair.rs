//! Walks the lists position by position, and changes what breaks a rule.

use std::cmp::Reverse;

use super::branch::Branch;
use super::cohort::{Cohort, Kind};
use super::debt::{AGENT, Debts};
use super::draft::Claim;
use super::quota::Quota;
use super::servers::{PerServer, ServerId, Servers};
use super::sharing::share_out;

/// Makes every draft final.
pub fn repair(cohorts: &mut [Cohort], servers: &Servers) {
    let free = cohorts.iter().filter(|cohort| cohort.kind == Kind::Free);
    let free_load = servers
        .tally(free.flat_map(|cohort| &cohort.drafts).filter_map(|draft| draft.former_primary()));
    let mut grouped_load = servers.table();

    for cohort in cohorts.iter_mut().filter(|cohort| !cohort.near.is_empty()) {
        let others = match cohort.kind {
            Kind::Grouped => &free_load,
            Kind::Free => &grouped_load,
        };
        for quota in choose_primaries(cohort, others, servers) {
            grouped_load[quota.server] += quota.taken;
        }

        let Cohort { near, far, drafts, .. } = cohort;
        let by_primary = Branch::new(drafts, 0..near.len()).split().collect();
        choose_fallbacks(by_primary, near.len() - 1, near, servers);
        // Whatever their order, all reach the far servers at once: when the whole group is lost.
        let together = vec![Branch::new(drafts, near.len()..near.len() + far.len())];
        choose_fallbacks(together, far.len(), far, servers);
    }
}

/// Meets rule 2, given the primaries that `others` have on each server.
fn choose_primaries(
    cohort: &mut Cohort,
    others: &PerServer<usize>,
    servers: &Servers,
) -> Vec<Quota> {
    let Cohort { kind, near, drafts, .. } = cohort;
    let mut quotas = match kind {
        Kind::Grouped => Quota::by_weight(drafts.len(), near, servers),
        Kind::Free => Quota::levelling(drafts.len(), near, |server| others[server], servers),
    };
    // Rounding up goes where it saves a move, then to the emptiest server, where it is least likely
    // to push a free agent out.
    let rank = |quota: &Quota, claim| {
        let fullness = servers.fullness(quota.server, others[quota.server] + quota.most);
        (claim == Claim::None, fullness, Reverse(claim))
    };
    share_out(drafts, 0..near.len(), &mut quotas, rank, servers);
    quotas
}

/// Meets rule 3 for the last few `positions` of a tier.
fn choose_fallbacks(
    mut branches: Vec<Branch>,
    positions: usize,
    tier: &[ServerId],
    servers: &Servers,
) {
    let mut debts = Debts::new(servers);
    // The very last position takes the server that is left.
    for _ in 1..positions {
        for branch in &mut branches {
            branch.share(&mut debts, servers);
        }
        // Cheap trades are used up before a dearer one is tried. Each lowers the sum of the squared
        // debts, so this ends, and it ends in a state from which planning again finds no trade.
        while [Claim::None, Claim::Held, Claim::Settled]
            .into_iter()
            .any(|claim| trade_round(&mut branches, &mut debts, claim, tier))
        {}
        branches = branches.into_iter().flat_map(Branch::split).collect();
    }
}

/// Offers each agent with at most the given `claim` a needier server. Tells whether any took it.
fn trade_round(
    branches: &mut [Branch],
    debts: &mut Debts,
    claim: Claim,
    tier: &[ServerId],
) -> bool {
    let tolerance = tolerance(claim, tier.len());
    let owed = || tier.iter().map(|&server| debts.owed_to(server));
    let (floor, ceiling) = (owed().min().unwrap_or(0), owed().max().unwrap_or(0));
    let mut traded = false;
    if ceiling - floor > tolerance {
        for branch in branches {
            traded |= branch.trade(debts, claim, tolerance, ceiling);
        }
    }
    traded
}

/// How far two servers' debts may differ before an agent with this claim moves between them.
fn tolerance(claim: Claim, servers: usize) -> i64 {
    match claim {
        // At a difference of one, a trade only reverses it.
        Claim::None => AGENT,
        Claim::Held => AGENT * 3 / 2,
        // Enrolment cannot take a choice back, so its debts wander, and further the more servers
        // there are. That is no reason to send an agent a new list.
        Claim::Settled => AGENT * i64::from(2 + servers.ilog2()),
    }
}
