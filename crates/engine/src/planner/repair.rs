//! Walks the lists position by position, and changes what breaks a rule.

use std::cmp::Reverse;

use super::branch::Branch;
use super::cohort::{Cohort, Kind};
use super::debt::Debts;
use super::draft::{Claim, Draft};
use super::quota::Quota;
use super::servers::{PerServer, ServerId, Servers};
use super::sharing::share_out;
use super::trading;

/// Makes every draft final.
pub fn repair(cohorts: &mut [Cohort], servers: &Servers) {
    let free = cohorts.iter().filter(|cohort| cohort.kind == Kind::Free);
    let free_load =
        servers.tally(free.flat_map(|cohort| &cohort.drafts).filter_map(Draft::held_primary));
    let mut planned_load = servers.table();

    for cohort in cohorts.iter_mut().filter(|cohort| !cohort.near.is_empty()) {
        pack(&mut cohort.drafts);
        let others = match cohort.kind {
            Kind::Grouped => &free_load,
            Kind::Free => &planned_load,
        };
        for quota in choose_primaries(cohort, others, servers) {
            planned_load[quota.server] += quota.taken;
        }

        let Cohort { near, far, drafts, .. } = cohort;
        let by_primary = Branch::new(drafts, 0..near.len(), servers).split(servers).collect();
        choose_fallbacks(by_primary, near.len() - 1, near, servers);
        // Whatever their order, all reach the far servers at once: when the whole group is lost.
        let together = vec![Branch::new(drafts, near.len()..near.len() + far.len(), servers)];
        choose_fallbacks(together, far.len(), far, servers);
    }
}

/// Copies the lists in the order of their branches. They are walked in that order once for each
/// position, and with many agents the time goes to waiting for memory unless they lie so.
fn pack(drafts: &mut Vec<Draft>) {
    drafts.sort_by(|a, b| a.list().cmp(b.list()));
    *drafts = drafts.clone();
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
    let agents = branches.iter().map(Branch::agents).sum();
    let mut debts = Debts::new(servers);
    // The very last position takes the server that is left.
    for _ in 1..positions {
        for branch in &mut branches {
            branch.share(&mut debts, servers);
        }
        trading::even_out(&mut branches, &mut debts, tier, agents);
        // Lone agents are the rule from a few positions on, and have nothing to split.
        if branches.len() == agents {
            branches.iter_mut().for_each(|branch| branch.advance(servers));
        } else {
            branches = branches.into_iter().flat_map(|branch| branch.split(servers)).collect();
        }
    }
}
