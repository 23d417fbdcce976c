//! Evens out one position across branches, by moving agents to the servers that are owed most.
//!
//! Agents whose lists change anyway are traded first. The others are left alone unless two servers' accounts differ
//! by more than about `2 + 2 log2(servers) + sqrt(agents / servers)` agents, which is 18 for 1,000 agents on 10
//! servers.

use super::branch::Branch;
use super::debt::{AGENT, Debts};
use super::draft::Claim;
use super::servers::ServerId;

/// Trades until the debts are close, among the agents that lose least by it.
///
/// Each trade lowers the sum of the squared debts, so the rounds end. The last one leaves no trade
/// for the next plan to find.
pub fn even_out(branches: &mut [Branch], debts: &mut Debts, tier: &[ServerId], agents: usize) {
    // Across a gap of one agent, a trade would only reverse the gap.
    const EXACT: i64 = AGENT;
    const CLOSE: i64 = AGENT * 3 / 2;

    let mut round = |claim, tolerance| trade_round(branches, debts, tier, claim, tolerance);
    round(Claim::None, EXACT);
    while round(Claim::Held, CLOSE) {}
    if round(Claim::Settled, drift(agents, tier.len())) {
        // Stopping at the edge would let each small change to come tip it over again.
        while round(Claim::Settled, CLOSE) {}
    }
}

/// The gap between two debts that is no reason to send an agent a new list.
///
/// Enrolment cannot take a choice back, so its debts wander: with the number of servers, and by
/// chance wherever a quota leaves a newcomer no choice. The formula is fitted to measurements.
pub fn drift(agents: usize, servers: usize) -> i64 {
    AGENT * (2 + 2 * i64::from(servers.ilog2()) + (agents / servers).isqrt() as i64)
}

/// Offers a trade to each agent with at most the given `claim`. Tells whether any took it.
fn trade_round(
    branches: &mut [Branch],
    debts: &mut Debts,
    tier: &[ServerId],
    claim: Claim,
    tolerance: i64,
) -> bool {
    let mut traded = false;
    // A round mostly has its work done early, but looking costs as much as a trade.
    for stretch in branches.chunks_mut(64) {
        let (floor, ceiling) = debts.bounds(tier);
        if ceiling - floor <= tolerance {
            break;
        }
        for branch in stretch {
            traded |= branch.trade(debts, claim, tolerance, ceiling);
        }
    }
    traded
}
