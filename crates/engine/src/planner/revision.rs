//! Changes the lists of one cohort an agent at a time, at a cost that does not grow with the cohort.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::mem::take;

use roost_model::AgentName;

use super::cohort::Kind;
use super::quota::Quota;
use super::roll::{FAR, NEAR, Roll};
use super::servers::{PerServer, ServerId, Servers};

/// A copy of a cohort, and the lists that have been changed in it.
pub struct Revision<'a> {
    pub roll: Roll,
    pub changed: BTreeMap<AgentName, Vec<ServerId>>,
    /// The primaries of the other cohorts.
    others: PerServer<usize>,
    servers: &'a Servers,
}

/// One agent of a branch is to choose another server next.
struct Shift {
    tier: usize,
    head: Vec<ServerId>,
    from: ServerId,
    to: ServerId,
}

impl<'a> Revision<'a> {
    pub fn new(roll: Roll, others: PerServer<usize>, servers: &'a Servers) -> Self {
        Self { roll, changed: BTreeMap::new(), others, servers }
    }

    /// Gives newcomers lists that keep every quota, so that a later plan has nothing to repair.
    pub fn place_newcomers(&mut self) {
        for agent in take(&mut self.roll.newcomers) {
            self.place(agent, None);
        }
    }

    /// Meets rule 1 and every quota. `None` if that would change more than the `most` lists.
    pub fn repair(&mut self, most: usize) -> Option<()> {
        if self.roll.misfits.len() + self.roll.newcomers.len() > most {
            return None;
        }
        let misfits = take(&mut self.roll.misfits);
        for (agent, draft) in &misfits {
            self.roll.discount(agent, draft.list(), self.servers);
        }
        for (agent, draft) in misfits {
            match draft.held_primary() {
                primary @ Some(_) => self.place(agent, primary),
                None => drop(self.roll.newcomers.insert(agent)),
            }
        }
        self.place_newcomers();

        // A shift brings its branch nearer to its quotas and upsets only branches within it, so this ends.
        while let Some(shift) = self.next_shift() {
            self.make(shift)?;
            if self.changed.len() > most {
                return None;
            }
        }
        Some(())
    }

    fn place(&mut self, agent: AgentName, primary: Option<ServerId>) {
        let [near, far] = &self.roll.tiers;
        let list = primary.or_else(|| self.next_primary()).map(|primary| {
            [near.order(&[primary], self.servers), far.order(&[], self.servers)].concat()
        });
        self.give(agent, list.unwrap_or_default());
    }

    fn give(&mut self, agent: AgentName, list: Vec<ServerId>) {
        self.roll.count(&agent, &list, self.servers);
        self.changed.insert(agent, list);
    }

    /// The load that the cohort's primaries are levelled on top of.
    fn base(&self, server: ServerId) -> usize {
        match self.roll.kind {
            Kind::Grouped => 0,
            Kind::Free => self.others[server],
        }
    }

    /// The quotas of primaries once so many `more` agents have come, with what is taken now.
    fn primary_quotas(&self, more: usize) -> Vec<Quota> {
        let (own, near) = (self.roll.primaries(self.servers), self.roll.tiers[NEAR].members());
        let mut quotas = Quota::levelling(own.sum() + more, near, |it| self.base(it), self.servers);
        quotas.iter_mut().for_each(|quota| quota.taken = own[quota.server]);
        quotas
    }

    /// Of the servers with room, the one that would soonest fall short of its quota.
    ///
    /// This is Balinski and Young's quota method, which is within quota after every arrival.
    fn next_primary(&self) -> Option<ServerId> {
        let roomy = self.primary_quotas(1).into_iter().filter(Quota::has_room);
        let next = roomy.min_by_key(|&Quota { server, taken, .. }| {
            [self.base(server), self.others[server]]
                .map(|load| self.servers.fullness(server, load + taken + 1))
        });
        next.map(|quota| quota.server)
    }

    fn next_shift(&self) -> Option<Shift> {
        // Where there is a choice, it is the one least likely to push a free agent out.
        let fullness = |quota: &Quota| {
            self.servers.fullness(quota.server, self.others[quota.server] + quota.most)
        };
        self.shift(NEAR, Vec::new(), &self.primary_quotas(0), fullness).or_else(|| {
            [NEAR, FAR].into_iter().find_map(|tier| {
                let (head, quotas) = self.roll.tiers[tier].first_uneven(self.servers)?;
                let debts = self.roll.tiers[tier].debts_at(head.len(), self.servers);
                self.shift(tier, head, &quotas, |quota| Reverse(debts.owed_to(quota.server)))
            })
        })
    }

    /// What a branch needs, if any server is out of quota. Other things being equal, the fullest gives to the
    /// emptiest.
    fn shift<K: Ord>(
        &self,
        tier: usize,
        head: Vec<ServerId>,
        quotas: &[Quota],
        fullness: impl Fn(&Quota) -> K,
    ) -> Option<Shift> {
        let givers = quotas.iter().filter(|it| it.can_spare());
        let takers = quotas.iter().filter(|it| it.has_room());
        let from = givers.max_by_key(|it| (it.excess(), fullness(it)))?;
        let to = takers.min_by_key(|it| (Reverse(it.shortfall()), fullness(it)))?;
        let is_needed = from.excess() + to.shortfall() > 0;
        is_needed.then_some(Shift { tier, head, from: from.server, to: to.server })
    }

    /// It falls to an agent whose list changes anyway, if there is one.
    fn make(&mut self, Shift { tier, head, from, to }: Shift) -> Option<()> {
        let [from, to] = [from, to].map(|server| [&head[..], &[server]].concat());
        let span = self.roll.tiers[tier].span();
        let (agent, mut list) =
            match self.changed.iter().find(|(_, list)| list[span.clone()].starts_with(&from)) {
                Some((agent, list)) => (agent.clone(), list.clone()),
                None => self.roll.tiers[tier].spare(&from, self.servers)?,
            };
        self.roll.discount(&agent, &list, self.servers);
        list[span].copy_from_slice(&self.roll.tiers[tier].order(&to, self.servers));
        self.give(agent, list);
        Some(())
    }
}
