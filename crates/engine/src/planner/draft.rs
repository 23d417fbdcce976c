//! One agent's list while it is planned, and what a change to it would cost.

use roost_model::ServerName;

use super::servers::{ServerId, Servers};

/// How good a reason an agent has to keep the server at some position.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Claim {
    /// It had another server there, or none.
    None,
    /// It had this server there, but its list changes anyway.
    Held,
    /// Nothing in its list has had to change.
    Settled,
}

/// A list that obeys rule 1 at every step: it starts so, and changes only by swaps.
pub struct Draft {
    /// The index in the layout's agents.
    pub agent: usize,
    list: Vec<ServerId>,
    /// The list as it was given, with `None` for a server that is gone.
    former: Vec<Option<ServerId>>,
    changed: bool,
}

impl Draft {
    /// Makes a whole list of `former`: tier by tier, the servers that it names, then the others.
    pub fn mend(
        agent: usize,
        former: &[ServerName],
        tiers: [&[ServerId]; 2],
        servers: &Servers,
    ) -> Self {
        let former: Vec<_> = former.iter().map(|name| servers.find(name)).collect();
        let mut list = Vec::with_capacity(tiers.iter().map(|tier| tier.len()).sum());
        let mut missing = servers.table();
        for tier in tiers {
            for &server in tier {
                missing[server] = true;
            }
            let candidates = former.iter().flatten().chain(tier).copied();
            list.extend(candidates.filter(|&server| std::mem::take(&mut missing[server])));
        }
        let changed = !list.iter().copied().map(Some).eq(former.iter().copied());
        Self { agent, list, former, changed }
    }

    pub fn list(&self) -> &[ServerId] {
        &self.list
    }

    pub fn is_newcomer(&self) -> bool {
        self.former.is_empty()
    }

    pub fn former_primary(&self) -> Option<ServerId> {
        *self.former.first()?
    }

    pub fn claim(&self, position: usize) -> Claim {
        if !self.changed {
            Claim::Settled
        } else if self.former.get(position) == Some(&Some(self.list[position])) {
            Claim::Held
        } else {
            Claim::None
        }
    }

    /// Brings `server` forward to `position`. A swap, unlike a shift, spares the choices between.
    pub fn choose(&mut self, position: usize, server: ServerId) {
        let rest = &mut self.list[position..];
        if let Some(offset @ 1..) = rest.iter().position(|&other| other == server) {
            rest.swap(0, offset);
            self.changed = true;
        }
    }
}
