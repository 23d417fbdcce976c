//! Keeps account of what rounding has cost each server.
//!
//! Deep in the lists a branch is a single agent, and any server is within its quota. There the
//! account is all that spreads the choices. It is carried from one position to the next, or the last
//! position, where nobody has a choice, would inherit the errors of all the others.

use super::servers::{PerServer, ServerId, Servers};

/// One agent, in fixed point. Sums of floats would depend on their order, and so would the plan.
pub const AGENT: i64 = 1 << 36;

/// For each server, its exact shares so far less the agents that it got.
#[derive(Debug, Clone)]
pub struct Debts(PerServer<i64>);

impl Debts {
    pub fn new(servers: &Servers) -> Self {
        Self(servers.table())
    }

    /// Debts too small to do more than break ties, in an order that differs for each `seed`.
    ///
    /// Seed zero leaves the ties as they are.
    pub fn dithered(seed: usize, among: &[ServerId], servers: &Servers) -> Self {
        const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;
        let mut debts = Self::new(servers);
        let mut state = seed as u64;
        for &server in among {
            state = (state ^ state >> 32).wrapping_mul(GOLDEN);
            debts.0[server] = i64::from((state >> 32) as u32);
        }
        debts
    }

    pub fn owed_to(&self, server: ServerId) -> i64 {
        self.0[server]
    }

    /// The least and the most that any of these is owed.
    pub fn bounds(&self, among: &[ServerId]) -> (i64, i64) {
        let owed = || among.iter().map(|&server| self.0[server]);
        (owed().min().unwrap_or(0), owed().max().unwrap_or(0))
    }

    /// The server that is owed most; the earliest, if several are.
    pub fn neediest(&self, among: impl IntoIterator<Item = ServerId>) -> Option<ServerId> {
        among.into_iter().min_by_key(|&server| -self.0[server])
    }

    /// Records that `agents` are to choose `among` servers of this total `weight`.
    pub fn accrue(&mut self, agents: usize, among: &[ServerId], weight: usize, servers: &Servers) {
        let per_weight = AGENT / weight as i64 * agents as i64;
        for &server in among {
            self.0[server] += per_weight * servers.weight(server) as i64;
        }
    }

    /// Records that an agent chose `server`.
    pub fn pay(&mut self, server: ServerId) {
        self.0[server] -= AGENT;
    }

    /// Records that so many `more` agents have chosen the first `among` some servers. Fewer undoes that exactly.
    pub fn enter(&mut self, more: i64, among: &[ServerId], servers: &Servers) {
        let per_weight = AGENT / servers.total_weight(among) as i64 * more;
        for &server in among {
            self.0[server] += per_weight * servers.weight(server) as i64;
        }
        self.0[among[0]] -= AGENT * more;
    }

    /// Records that an agent changed its mind.
    pub fn transfer(&mut self, from: ServerId, to: ServerId) {
        self.0[from] += AGENT;
        self.pay(to);
    }

    /// Adds the account of another position to this one.
    pub fn carry(&mut self, other: &Self, servers: &Servers) {
        for server in servers.ids() {
            self.0[server] += other.0[server];
        }
    }
}
