//! Gives newcomers lists that keep every quota, so that a later plan has nothing to repair.

use std::borrow::Cow;

use super::cohort::{Cohort, Kind};
use super::debt::Debts;
use super::draft::Draft;
use super::quota::Quota;
use super::servers::{PerServer, ServerId, Servers};

/// How many arrivals ahead a branch looks for servers that would fall short of their quota together.
const FORESIGHT: usize = 64;

/// Each newcomer's index in the layout, and its list.
pub fn place_newcomers(cohorts: &[Cohort], servers: &Servers) -> Vec<(usize, Vec<ServerId>)> {
    let mut total = servers.tally(cohorts.iter().flat_map(primaries));
    let mut placed = Vec::new();
    for cohort in cohorts.iter().filter(|cohort| cohort.drafts.iter().any(Draft::is_newcomer)) {
        let mut own = servers.tally(primaries(cohort));
        let boundary = cohort.near.len();
        let mut near = Tier::new(&cohort.near, members(cohort).map(|l| &l[..boundary]), 1, servers);
        let mut far = Tier::new(&cohort.far, members(cohort).map(|l| &l[boundary..]), 0, servers);

        for newcomer in cohort.drafts.iter().filter(|draft| draft.is_newcomer()) {
            let mut list = Vec::new();
            if let Some(primary) = next_primary(cohort, &own, &total, servers) {
                own[primary] += 1;
                total[primary] += 1;
                list = [near.add(&[primary]), far.add(&[])].concat();
            }
            placed.push((newcomer.agent, list));
        }
    }
    placed
}

/// The lists of the agents that are in the cohort already.
fn members(cohort: &Cohort) -> impl Iterator<Item = &[ServerId]> {
    cohort.drafts.iter().filter(|draft| !draft.is_newcomer()).map(Draft::list)
}

fn primaries(cohort: &Cohort) -> impl Iterator<Item = ServerId> {
    members(cohort).filter_map(|list| list.first().copied())
}

/// Of the servers with room, the one that would soonest fall short of its quota.
///
/// This is Balinski and Young's quota method, which is within quota after every arrival.
fn next_primary(
    cohort: &Cohort,
    own: &PerServer<usize>,
    total: &PerServer<usize>,
    servers: &Servers,
) -> Option<ServerId> {
    let base = |server| match cohort.kind {
        Kind::Grouped => 0,
        Kind::Free => total[server] - own[server],
    };
    let agents = 1 + cohort.near.iter().map(|&server| own[server]).sum::<usize>();
    Quota::levelling(agents, &cohort.near, base, servers)
        .into_iter()
        .filter(|quota| own[quota.server] < quota.most)
        .map(|quota| quota.server)
        .min_by_key(|&server| {
            let fullness = |load| servers.fullness(server, load + 1);
            (fullness(base(server) + own[server]), fullness(total[server]))
        })
}

/// How a cohort's agents order its near servers, or its far ones.
struct Tier<'a> {
    servers: &'a Servers<'a>,
    members: &'a [ServerId],
    /// Sorted, so that each branch is a run.
    lists: Vec<Cow<'a, [ServerId]>>,
    /// The account of each position by itself.
    accounts: Vec<Debts>,
    /// How many leading positions are decided by rule 2, and so are kept out of the accounts.
    given: usize,
}

impl<'a> Tier<'a> {
    fn new(
        members: &'a [ServerId],
        lists: impl Iterator<Item = &'a [ServerId]>,
        given: usize,
        servers: &'a Servers,
    ) -> Self {
        let accounts = vec![Debts::new(servers); members.len()];
        let mut tier = Self { servers, members, lists: Vec::new(), accounts, given };
        for list in lists {
            tier.account_for(list);
            tier.lists.push(list.into());
        }
        tier.lists.sort_unstable();
        tier
    }

    fn account_for(&mut self, list: &[ServerId]) {
        for (position, debts) in self.accounts.iter_mut().enumerate().skip(self.given) {
            debts.accrue(1, &list[position..], self.servers);
            debts.pay(list[position]);
        }
    }

    /// Completes a list that opens with `start`, and counts it in.
    fn add(&mut self, start: &[ServerId]) -> Vec<ServerId> {
        let mut list = start.to_vec();
        let mut left: Vec<_> = self.members.iter().copied().filter(|s| !list.contains(s)).collect();
        let mut branch =
            start.iter().enumerate().fold(&self.lists[..], |branch, (position, &server)| {
                choosing(branch, position, server)
            });
        let mut debts = Debts::new(self.servers);

        for (position, account) in self.accounts.iter().enumerate().skip(self.given) {
            debts.carry(account, self.servers);
            debts.accrue(1, &left, self.servers);
            let taken = |server| choosing(branch, position, server).len();
            let Some(server) = debts.neediest(eligible(&left, taken, self.servers)) else { break };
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
}

/// The part of a sorted branch that has `server` at `position`.
fn choosing<L: AsRef<[ServerId]>>(branch: &[L], position: usize, server: ServerId) -> &[L] {
    let start = branch.partition_point(|list| list.as_ref()[position] < server);
    let end = branch.partition_point(|list| list.as_ref()[position] <= server);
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
