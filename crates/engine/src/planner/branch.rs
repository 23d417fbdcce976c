//! The agents that agree on their earlier choices, and what they can do about their next.

use std::cmp::Reverse;
use std::ops::Range;

use super::debt::{AGENT, Debts};
use super::draft::{Claim, Draft};
use super::quota::Quota;
use super::servers::{ServerId, Servers};
use super::sharing::share_out;

/// At least one agent, with the same servers left to choose from.
pub struct Branch<'a> {
    drafts: &'a mut [Draft],
    /// The positions of the tier that are undecided. The first is being decided.
    open: Range<usize>,
    /// The total weight of the servers in those positions.
    weight: usize,
    /// Empty for a lone agent, whom no quota binds. Most branches are such, so this saves much time.
    quotas: Vec<Quota>,
}

impl<'a> Branch<'a> {
    pub fn new(drafts: &'a mut [Draft], open: Range<usize>, servers: &Servers) -> Self {
        let weight = servers.total_weight(&drafts[0].list()[open.clone()]);
        Self { drafts, open, weight, quotas: Vec::new() }
    }

    pub fn agents(&self) -> usize {
        self.drafts.len()
    }

    /// Brings every server within its quota, and enters the outcome in `debts`.
    pub fn share(&mut self, debts: &mut Debts, servers: &Servers) {
        let (agents, choices) = (self.drafts.len(), &self.drafts[0].list()[self.open.clone()]);
        debts.accrue(agents, choices, self.weight, servers);
        if agents > 1 {
            self.quotas = Quota::by_weight(agents, choices, servers);
            let rank = |quota: &Quota, claim| {
                // The debt as it will stand if this share is rounded down.
                let owed = debts.owed_to(quota.server) - quota.least as i64 * AGENT;
                Reverse((claim, owed))
            };
            share_out(self.drafts, self.open.clone(), &mut self.quotas, rank, servers);
        }
        for draft in &*self.drafts {
            debts.pay(draft.list()[self.open.start]);
        }
    }

    /// Moves agents with at most the given `claim` to servers that are owed more than their own by
    /// over `tolerance`, as far as the quotas allow. Tells whether any moved.
    ///
    /// No server is owed more than `ceiling`, which rules most agents out at a glance.
    pub fn trade(&mut self, debts: &mut Debts, claim: Claim, tolerance: i64, ceiling: i64) -> bool {
        let position = self.open.start;
        let mut traded = false;
        for draft in &mut *self.drafts {
            let from = draft.list()[position];
            let bar = debts.owed_to(from) + tolerance;
            if ceiling <= bar || draft.claim(position) > claim {
                continue;
            }
            let to = match self.quotas.iter().find(|quota| quota.server == from) {
                None => debts.neediest(draft.list()[self.open.clone()].iter().copied()),
                Some(quota) if quota.can_spare() => debts.neediest(with_room(&self.quotas)),
                Some(_) => None,
            };
            if let Some(to) = to.filter(|&to| debts.owed_to(to) > bar) {
                draft.choose(position, to);
                debts.transfer(from, to);
                for quota in &mut self.quotas {
                    quota.taken += usize::from(quota.server == to);
                    quota.taken -= usize::from(quota.server == from);
                }
                traded = true;
            }
        }
        traded
    }

    /// The branches of the next position.
    pub fn split(self, servers: &Servers) -> impl Iterator<Item = Self> {
        let Self { drafts, open, weight, .. } = self;
        let position = open.start;
        let choice = move |draft: &Draft| draft.list()[position];
        drafts.sort_by_key(choice);
        drafts.chunk_by_mut(move |a, b| choice(a) == choice(b)).map(move |drafts| {
            let mut branch = Self { drafts, open: open.clone(), weight, quotas: Vec::new() };
            branch.advance(servers);
            branch
        })
    }

    /// Moves on to the next position. The agents must agree on this one.
    pub fn advance(&mut self, servers: &Servers) {
        self.weight -= servers.weight(self.drafts[0].list()[self.open.start]);
        self.open.start += 1;
    }
}

fn with_room(quotas: &[Quota]) -> impl Iterator<Item = ServerId> {
    quotas.iter().filter(|quota| quota.has_room()).map(|quota| quota.server)
}
