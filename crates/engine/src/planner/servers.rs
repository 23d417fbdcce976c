//! Numbers the servers, so that planning indexes arrays and never compares names.

use std::ops::{Index, IndexMut};

use roost_model::layout::ServerSlot;
use roost_model::{GroupName, ServerName};
use rustc_hash::FxHashMap;

/// A server's rank by name, which the order of the input cannot affect.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct ServerId(u32);

/// One value for each server.
#[derive(Debug, Clone)]
pub struct PerServer<T>(Vec<T>);

impl<T> Index<ServerId> for PerServer<T> {
    type Output = T;

    fn index(&self, server: ServerId) -> &T {
        &self.0[server.0 as usize]
    }
}

impl<T> IndexMut<ServerId> for PerServer<T> {
    fn index_mut(&mut self, server: ServerId) -> &mut T {
        &mut self.0[server.0 as usize]
    }
}

impl PerServer<usize> {
    pub fn sum(&self) -> usize {
        self.0.iter().sum()
    }
}

/// The servers of a layout.
#[derive(Debug)]
pub struct Servers {
    slots: PerServer<ServerSlot>,
    weights: PerServer<usize>,
    /// Asked for every entry of every list, so the hash is a quick one.
    by_name: FxHashMap<ServerName, ServerId>,
}

impl Servers {
    pub fn new(slots: &[ServerSlot]) -> Self {
        let mut slots = slots.to_vec();
        slots.sort_by(|a, b| a.name.cmp(&b.name));
        Self {
            weights: PerServer(slots.iter().map(|slot| slot.weight.get().into()).collect()),
            by_name: slots
                .iter()
                .zip(0..)
                .map(|(slot, id)| (slot.name.clone(), ServerId(id)))
                .collect(),
            slots: PerServer(slots),
        }
    }

    /// In order of name.
    pub fn slots(&self) -> &[ServerSlot] {
        &self.slots.0
    }

    pub fn ids(&self) -> impl Iterator<Item = ServerId> + use<> {
        (0..).map(ServerId).take(self.slots.0.len())
    }

    pub fn find(&self, name: &ServerName) -> Option<ServerId> {
        self.by_name.get(name).copied()
    }

    pub fn names(&self, list: &[ServerId]) -> Vec<ServerName> {
        list.iter().map(|&server| self.slots[server].name.clone()).collect()
    }

    pub fn group(&self, server: ServerId) -> Option<&GroupName> {
        self.slots[server].group.as_ref()
    }

    pub fn weight(&self, server: ServerId) -> usize {
        self.weights[server]
    }

    pub fn total_weight(&self, among: &[ServerId]) -> usize {
        among.iter().map(|&server| self.weight(server)).sum()
    }

    /// Load over weight, as an integer to sort by.
    pub fn fullness(&self, server: ServerId, load: usize) -> u64 {
        // Unequal fractions with denominators up to 1,000 differ by more than one part in 2^20.
        ((load as u64) << 20) / self.weight(server) as u64
    }

    /// The default value for each server.
    pub fn table<T: Default>(&self) -> PerServer<T> {
        PerServer(self.ids().map(|_| T::default()).collect())
    }

    /// How often each server occurs.
    pub fn tally(&self, choices: impl IntoIterator<Item = ServerId>) -> PerServer<usize> {
        let mut counts = self.table();
        for server in choices {
            counts[server] += 1;
        }
        counts
    }
}
