//! Finds a newcomer's fallbacks: at each position, the neediest server that its branch has room for.

use std::borrow::Cow;

use super::debt::Debts;
use super::servers::{ServerId, Servers};

/// How many arrivals ahead a branch looks for servers that would fall short of their quota together.
const FORESIGHT: usize = 64;

type List<'a> = Cow<'a, [ServerId]>;

/// How a cohort's agents order its near servers, or its far ones.
pub struct Tier<'a> {
    servers: &'a Servers<'a>,
    members: &'a [ServerId],
    /// Sorted, so that each branch is a run.
    lists: Vec<List<'a>>,
    /// The account of each position by itself.
    accounts: Vec<Debts>,
    /// The first position that is a fallback. Primaries go by rule 2, and stay out of the accounts.
    first_fallback: usize,
}

impl<'a> Tier<'a> {
    pub fn new(
        members: &'a [ServerId],
        lists: impl Iterator<Item = &'a [ServerId]>,
        first_fallback: usize,
        servers: &'a Servers,
    ) -> Self {
        let accounts = vec![Debts::new(servers); members.len()];
        let mut tier = Self { servers, members, lists: Vec::new(), accounts, first_fallback };
        for list in lists {
            tier.account_for(list);
            tier.lists.push(list.into());
        }
        tier.lists.sort_unstable();
        tier
    }

    /// Orders the servers for one more agent, after its `primary` if that is in this tier.
    pub fn add(&mut self, primary: Option<ServerId>) -> Vec<ServerId> {
        let servers = self.servers;
        let mut list = Vec::from_iter(primary);
        let mut left: Vec<_> =
            self.members.iter().copied().filter(|&id| Some(id) != primary).collect();
        let mut branch = primary.map_or(&self.lists[..], |server| choosing(&self.lists, 0, server));
        // If ties always fell the same way, the same few orders would recur, and the agents of many
        // failed servers would land together.
        let mut debts = Debts::dithered(self.lists.len(), self.members, servers);

        for (position, account) in self.accounts.iter().enumerate().skip(self.first_fallback) {
            debts.carry(account, servers);
            debts.accrue(1, &left, servers.total_weight(&left), servers);
            let taken = |server| choosing(branch, position, server).len();
            let Some(server) = debts.neediest(eligible(&left, taken, servers)) else { break };
            debts.pay(server);
            branch = choosing(branch, position, server);
            left.retain(|&other| other != server);
            list.push(server);
        }

        self.account_for(&list);
        let place = self.lists.partition_point(|other| **other < *list);
        self.lists.insert(place, list.clone().into());
        list
    }

    fn account_for(&mut self, list: &[ServerId]) {
        let mut weight = 0;
        for position in (self.first_fallback..list.len()).rev() {
            weight += self.servers.weight(list[position]);
            self.accounts[position].accrue(1, &list[position..], weight, self.servers);
            self.accounts[position].pay(list[position]);
        }
    }
}

/// The part of a sorted branch that has `server` at `position`.
fn choosing<'b, 'a>(branch: &'b [List<'a>], position: usize, server: ServerId) -> &'b [List<'a>] {
    let start = branch.partition_point(|list| list[position] < server);
    let end = branch.partition_point(|list| list[position] <= server);
    &branch[start..end]
}

/// The servers that may take a branch's next agent and leave every quota within reach. Never none.
fn eligible(
    among: &[ServerId],
    taken: impl Fn(ServerId) -> usize,
    servers: &Servers,
) -> Vec<ServerId> {
    let counts: Vec<_> = among.iter().map(|&server| (server, taken(server))).collect();
    let agents: usize = counts.iter().map(|(_, taken)| taken).sum();
    if agents == 0 {
        return among.to_vec();
    }
    let weight = servers.total_weight(among);
    // How far a server would be below its quota if the branch grew by `arrivals` that all passed it by.
    let shortfall = |&(server, taken): &(ServerId, usize), arrivals: usize| {
        ((agents + arrivals) * servers.weight(server) / weight).saturating_sub(taken)
    };
    // If the next so many arrivals are all spoken for, this one must go where one of them is due.
    let crunch = (1..=FORESIGHT).find(|&arrivals| {
        counts.iter().map(|count| shortfall(count, arrivals)).sum::<usize>() >= arrivals
    });
    counts
        .iter()
        .filter(|&&(server, taken)| taken * weight < (agents + 1) * servers.weight(server))
        .filter(|count| crunch.is_none_or(|arrivals| shortfall(count, arrivals) > 0))
        .map(|&(server, _)| server)
        .collect()
}
