//! Works out how many of some agents each server may take.

use super::servers::{ServerId, Servers};

/// A server's exact share, rounded both ways, and what it has.
#[derive(Debug, Clone, Copy)]
pub struct Quota {
    pub server: ServerId,
    pub least: usize,
    pub most: usize,
    pub taken: usize,
}

impl Quota {
    /// Shares in proportion to weight.
    pub fn by_weight(agents: usize, among: &[ServerId], servers: &Servers) -> Vec<Self> {
        Self::levelling(agents, among, |_| 0, servers)
    }

    /// Shares that level the servers by weight, on top of a `base` load that cannot move.
    ///
    /// The agents are poured in like water: a server that stands above the surface gets none.
    pub fn levelling(
        agents: usize,
        among: &[ServerId],
        base: impl Fn(ServerId) -> usize,
        servers: &Servers,
    ) -> Vec<Self> {
        let mut submerged = among.to_vec();
        let (load, weight) = loop {
            let load = agents + submerged.iter().map(|&server| base(server)).sum::<usize>();
            let weight = servers.total_weight(&submerged);
            let before = submerged.len();
            submerged.retain(|&server| base(server) * weight <= load * servers.weight(server));
            if submerged.len() == before {
                break (load, weight);
            }
        };
        let quota = |&server| {
            let share = load * servers.weight(server);
            let least = (share / weight).saturating_sub(base(server));
            let most = share.div_ceil(weight).saturating_sub(base(server));
            Self { server, least, most, taken: 0 }
        };
        among.iter().map(quota).collect()
    }

    pub fn has_room(&self) -> bool {
        self.taken < self.most
    }

    /// How many it has too many.
    pub fn excess(&self) -> usize {
        self.taken.saturating_sub(self.most)
    }

    /// How many it has too few.
    pub fn shortfall(&self) -> usize {
        self.least.saturating_sub(self.taken)
    }

    pub fn can_spare(&self) -> bool {
        self.taken > self.least
    }
}
