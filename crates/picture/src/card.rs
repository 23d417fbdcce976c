//! A card's seats, and the marks that sit in them.

use std::collections::BTreeSet;
use std::sync::Arc;

use roost_model::{AgentName, Place, ServerName};

use crate::grid::Grid;

/// The index of the card of the agents that have no server.
pub(crate) const TRAY: usize = 0;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Seat {
    pub card: usize,
    pub number: usize,
}

/// One agent. Its seat on its primary's card is kept while it is away, so a failover shifts no other mark.
#[derive(Debug)]
pub(crate) struct Mark {
    pub name: AgentName,
    pub real: Arc<Place>,
    /// Where it is drawn, which in a what-if is not where it is.
    pub shown: Arc<Place>,
    pub seat: Option<Seat>,
    pub home: Option<Seat>,
    /// The seat that it is travelling from, and when it sets out.
    pub flight: Option<(Seat, f64)>,
    /// The index of its colour's set.
    pub set: Option<usize>,
    pub is_match: bool,
    pub is_selected: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Card {
    pub server: Option<ServerName>,
    /// The index of each seat's mark.
    pub seats: Vec<Option<usize>>,
    free: BTreeSet<usize>,
    /// How many marks have their home here.
    pub homes: usize,
    /// How many are drawn here, by their state.
    pub counts: [usize; 4],
    /// `None` until the card has been measured.
    pub grid: Option<Grid>,
}

impl Card {
    pub fn of(server: Option<ServerName>) -> Self {
        Self { server, ..Self::default() }
    }

    /// Gives a mark the first free seat.
    pub fn take(&mut self, mark: usize) -> usize {
        let number = self.free.pop_first().unwrap_or_else(|| {
            self.seats.push(None);
            self.seats.len() - 1
        });
        self.seats[number] = Some(mark);
        number
    }

    pub fn release(&mut self, number: usize) {
        self.seats[number] = None;
        self.free.insert(number);
        while self.seats.last() == Some(&None) {
            self.seats.pop();
            self.free.pop_last();
        }
    }

    pub fn clear(&mut self) {
        *self = Self { grid: self.grid, ..Self::of(self.server.take()) };
    }
}
