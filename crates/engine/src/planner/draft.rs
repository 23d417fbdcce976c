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

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum State {
    New,
    Changed,
    Unchanged,
}

/// A list that obeys rule 1 at every step: it starts so, and changes only by swaps.
#[derive(Debug, Clone)]
pub struct Draft {
    /// The index in the layout's agents.
    pub agent: usize,
    list: Vec<ServerId>,
    /// For each position, whether its server is the one that the agent had there.
    held: Vec<bool>,
    state: State,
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
        let held: Vec<_> =
            list.iter().enumerate().map(|(at, &id)| former.get(at) == Some(&Some(id))).collect();
        let state = match former.len() {
            0 => State::New,
            length if length == list.len() && !held.contains(&false) => State::Unchanged,
            _ => State::Changed,
        };
        Self { agent, list, held, state }
    }

    pub fn list(&self) -> &[ServerId] {
        &self.list
    }

    pub fn is_newcomer(&self) -> bool {
        self.state == State::New
    }

    /// Whether the list is still the one that the agent had.
    pub fn is_unchanged(&self) -> bool {
        self.state == State::Unchanged
    }

    /// The primary, unless the agent has had to leave its own.
    pub fn held_primary(&self) -> Option<ServerId> {
        self.held.first()?.then(|| self.list[0])
    }

    pub fn claim(&self, position: usize) -> Claim {
        match self.state {
            State::Unchanged => Claim::Settled,
            State::Changed if self.held[position] => Claim::Held,
            State::Changed | State::New => Claim::None,
        }
    }

    /// Brings `server` forward to `position`. A swap, unlike a shift, spares the choices between.
    pub fn choose(&mut self, position: usize, server: ServerId) {
        let rest = &mut self.list[position..];
        if let Some(offset @ 1..) = rest.iter().position(|&other| other == server) {
            rest.swap(0, offset);
            self.held[position] = false;
            self.held[position + offset] = false;
            if self.state == State::Unchanged {
                self.state = State::Changed;
            }
        }
    }
}
