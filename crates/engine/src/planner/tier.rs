//! How a cohort orders some servers: what a newcomer should choose, and who should choose again.

use std::ops::Range;
use std::sync::Arc;

use imbl::OrdSet;
use roost_model::AgentName;

use super::branches::Branches;
use super::debt::Debts;
use super::quota::Quota;
use super::servers::{PerServer, ServerId, Servers};
use super::trading::drift;

/// How many arrivals ahead a branch looks for servers that would fall short of their quota together.
const FORESIGHT: usize = 64;

/// A cohort's near servers, or its far ones. Lists are whole here, and heads begin with the tier.
#[derive(Debug, Clone)]
pub struct Tier {
    members: Vec<ServerId>,
    /// Where it begins in a list.
    start: usize,
    /// Each list is turned so that this tier comes first.
    branches: Branches,
    /// The account of each position by itself.
    accounts: Vec<Debts>,
    /// The heads of the branches in which a fallback is out of quota.
    uneven: OrdSet<Arc<[ServerId]>>,
}

impl Tier {
    pub fn new(members: Vec<ServerId>, start: usize, servers: &Servers) -> Self {
        // The last position takes the server that is left, but primaries are always counted.
        let choices = members.len().saturating_sub(1);
        let depth = if start == 0 { choices.max(1).min(members.len()) } else { choices };
        let accounts = vec![Debts::new(servers); depth];
        Self { members, start, branches: Branches::new(depth), accounts, uneven: OrdSet::new() }
    }

    pub fn members(&self) -> &[ServerId] {
        &self.members
    }

    /// Its positions in a list.
    pub fn span(&self) -> Range<usize> {
        self.start..self.start + self.members.len()
    }

    /// Its own positions at which a fallback is chosen. Primaries go by rule 2, and stay out of the accounts.
    fn fallbacks(&self) -> Range<usize> {
        usize::from(self.start == 0)..self.branches.depth()
    }

    pub fn taken(&self, head: &[ServerId], servers: &Servers) -> Arc<PerServer<usize>> {
        self.branches.taken(head, servers)
    }

    pub fn insert(&mut self, agent: &AgentName, list: &[ServerId], servers: &Servers) {
        if let Some(list) = self.turned(list) {
            self.branches.insert(agent, &list, servers);
            self.account_for(&list, 1, servers);
        }
    }

    pub fn remove(&mut self, agent: &AgentName, list: &[ServerId], servers: &Servers) {
        if let Some(list) = self.turned(list) {
            self.branches.remove(agent, &list);
            self.account_for(&list, -1, servers);
        }
    }

    /// `None` if the tier has nothing to count.
    fn turned(&self, list: &[ServerId]) -> Option<Vec<ServerId>> {
        (self.branches.depth() > 0).then(|| [&list[self.start..], &list[..self.start]].concat())
    }

    /// Notes that there are so many `more` agents with this list.
    fn account_for(&mut self, list: &[ServerId], more: i64, servers: &Servers) {
        let mut is_alone = false;
        for position in self.fallbacks() {
            let (head, left) = list[..self.members.len()].split_at(position);
            self.accounts[position].enter(more, left, servers);
            if is_alone {
                continue;
            }
            let taken = self.taken(head, servers);
            let (agents, weight) = (taken.sum(), servers.total_weight(left));
            let is_within_quota = |&server: &ServerId| {
                (taken[server] * weight).abs_diff(agents * servers.weight(server)) < weight
            };
            match (left.iter().all(is_within_quota), self.uneven.contains(head)) {
                (true, true) => drop(self.uneven.remove(head)),
                (false, false) => drop(self.uneven.insert(head.into())),
                _ => {}
            }
            // No quota binds a lone agent, here or further down.
            is_alone = agents == usize::from(more > 0);
        }
    }

    fn left_after(&self, head: &[ServerId]) -> Vec<ServerId> {
        self.members.iter().copied().filter(|server| !head.contains(server)).collect()
    }

    /// Orders the servers for one more agent of a branch: at each later position, the neediest server that
    /// there is room for.
    pub fn order(&self, head: &[ServerId], servers: &Servers) -> Vec<ServerId> {
        let (mut order, mut left) = (head.to_vec(), self.left_after(head));
        // If ties always fell the same way, the same few orders would recur, and the agents of many
        // failed servers would land together.
        let mut debts = Debts::dithered(self.branches.agents(), &self.members, servers);
        for position in self.fallbacks() {
            debts.carry(&self.accounts[position], servers);
            if position < head.len() {
                continue;
            }
            debts.accrue(1, &left, servers.total_weight(&left), servers);
            let taken = self.taken(&order, servers);
            let roomy = eligible(&left, |server| taken[server], servers);
            let Some(server) = debts.neediest(roomy) else { break };
            debts.pay(server);
            left.retain(|&other| other != server);
            order.push(server);
        }
        order.extend(left);
        order
    }

    /// The agent that a branch would miss least, with its list. Those who stay are even in their later choices.
    pub fn spare(
        &self,
        head: &[ServerId],
        servers: &Servers,
    ) -> Option<(AgentName, Vec<ServerId>)> {
        let mut head = head.to_vec();
        while head.len() < self.branches.depth() {
            let (taken, left) = (self.taken(&head, servers), self.left_after(&head));
            let (agents, weight) = (taken.sum(), servers.total_weight(&left));
            let debts = self.debts_at(head.len(), servers);
            head.push(left.into_iter().max_by_key(|&server| {
                let share = agents * servers.weight(server);
                ((taken[server] * weight) as i64 - share as i64, -debts.owed_to(server))
            })?);
        }
        let (agent, list) = self.branches.of(&head).next()?;
        let mut list = list.to_vec();
        list.rotate_right(self.start);
        Some((agent.clone(), list))
    }

    /// A branch that is out of quota, and lies within no other such: its head, and its quotas with what is taken.
    pub fn first_uneven(&self, servers: &Servers) -> Option<(Vec<ServerId>, Vec<Quota>)> {
        let head = self.uneven.get_min()?;
        let taken = self.taken(head, servers);
        let mut quotas = Quota::by_weight(taken.sum(), &self.left_after(head), servers);
        quotas.iter_mut().for_each(|quota| quota.taken = taken[quota.server]);
        Some((head.to_vec(), quotas))
    }

    /// The accounts down to a position, together.
    pub fn debts_at(&self, position: usize, servers: &Servers) -> Debts {
        let mut debts = Debts::new(servers);
        self.accounts[..=position].iter().for_each(|account| debts.carry(account, servers));
        debts
    }

    /// How many times over the widest gap between two debts is what a plan lets pass.
    pub fn strain(&self, servers: &Servers) -> i64 {
        let mut debts = Debts::new(servers);
        let at = |position: usize| {
            debts.carry(&self.accounts[position], servers);
            let (floor, ceiling) = debts.bounds(&self.members);
            (ceiling - floor) / drift(self.branches.agents(), self.members.len())
        };
        self.fallbacks().map(at).max().unwrap_or(0)
    }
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
