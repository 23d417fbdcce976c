//! Finds marks: under the pointer, inside a box, beside another, and as the rows of a table.

use roost_model::{AgentName, AgentState, GroupName, Place, ServerName};

use crate::card::{Card, Mark, Seat, TRAY};
use crate::grid::{Grid, Point, Rect};
use crate::picture::Picture;

/// What the picture shows of one agent.
#[derive(Debug, Clone, PartialEq)]
pub struct Listed {
    pub name: AgentName,
    pub place: Place,
    /// The index of its colour's set.
    pub set: Option<usize>,
}

/// Where a mark is on the screen.
#[derive(Debug, Clone, PartialEq)]
pub struct Spot {
    pub agent: Listed,
    /// The server whose card it is on.
    pub card: Option<ServerName>,
    pub cell: Rect,
    /// Its card's room for marks.
    pub area: Rect,
}

/// A move of the keyboard's cursor within a card.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Step {
    First,
    Last,
    Left,
    Right,
    Up,
    Down,
}

/// What the table of the picture can be sorted by.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ListOrder {
    Name,
    State,
    Server,
    Primary,
    Group,
    Colour,
}

impl Picture {
    pub fn count(&self, state: AgentState) -> usize {
        self.cards.iter().map(|card| card.counts[state as usize]).sum()
    }

    pub fn total(&self) -> usize {
        self.cards.iter().flat_map(|card| card.counts).sum()
    }

    pub fn count_in(&self, group: Option<&GroupName>) -> usize {
        self.group_sizes.get(&group.cloned()).copied().unwrap_or(0)
    }

    /// How many marks are on a server's card, or in the tray, in the order of [`AgentState::ALL`].
    pub fn counts_on(&self, server: Option<&ServerName>) -> [usize; 4] {
        self.card(server).map_or([0; 4], |(_, card)| card.counts)
    }

    fn card(&self, server: Option<&ServerName>) -> Option<(usize, &Card)> {
        self.cards.iter().enumerate().find(|(_, card)| card.server.as_ref() == server)
    }

    fn mark(&self, name: &AgentName) -> Option<&Mark> {
        self.marks.get(*self.indices.get(name)?)
    }

    /// A seat that is only kept for an agent that is away has none.
    fn mark_in(&self, seat: Seat) -> Option<&Mark> {
        let index = (*self.cards[seat.card].seats.get(seat.number)?)?;
        Some(&self.marks[index]).filter(|mark| mark.seat == Some(seat))
    }

    fn grids(&self) -> impl Iterator<Item = (usize, &Grid)> {
        self.cards.iter().enumerate().filter_map(|(index, card)| Some((index, card.grid.as_ref()?)))
    }

    pub fn spot_of(&self, name: &AgentName) -> Option<Spot> {
        let mark = self.mark(name)?;
        let card = &self.cards[mark.seat?.card];
        let (cell, area) = (card.grid?.cell(mark.seat?.number), card.grid?.area);
        Some(Spot { agent: listed(mark), card: card.server.clone(), cell, area })
    }

    pub fn at(&self, point: Point) -> Option<AgentName> {
        self.near(Rect::between(point, point), &|cell| cell.contains(point)).pop()
    }

    pub fn within(&self, rect: Rect) -> Vec<AgentName> {
        self.near(rect, &|cell| rect.contains(cell.centre()))
    }

    fn near(&self, rect: Rect, is_wanted: &dyn Fn(Rect) -> bool) -> Vec<AgentName> {
        let mut found = Vec::new();
        for (card, grid) in self.grids() {
            for number in grid.seats_near(rect).flatten().filter(|it| is_wanted(grid.cell(*it))) {
                found.extend(self.mark_in(Seat { card, number }).map(|mark| mark.name.clone()));
            }
        }
        found
    }

    /// The marks from one to another, if the two are on one card.
    pub fn between(&self, from: &AgentName, to: &AgentName) -> Option<Vec<AgentName>> {
        let (from, to) = (self.mark(from)?.seat?, self.mark(to)?.seat?);
        let numbers = from.number.min(to.number)..=from.number.max(to.number);
        let marks = numbers.filter_map(|number| self.mark_in(Seat { number, ..from }));
        (from.card == to.card).then(|| marks.map(|mark| mark.name.clone()).collect())
    }

    /// The mark that a step on a card leads to. From one that is not on that card, it is the first.
    pub fn step(
        &self,
        on: Option<&ServerName>,
        from: Option<&AgentName>,
        step: Step,
    ) -> Option<AgentName> {
        let (card, Card { seats, grid, .. }) = self.card(on)?;
        let from = from.and_then(|name| self.mark(name)?.seat).filter(|seat| seat.card == card);
        let (row, mark) =
            (grid.map_or(1, |it| it.columns), |number| self.mark_in(Seat { card, number }));
        let (start, is_forward) = match (step, from.map(|seat| seat.number)) {
            (Step::Last, _) => (seats.len(), false),
            (Step::First, _) | (_, None) => (0, true),
            (Step::Right, Some(at)) => (at + 1, true),
            (Step::Down, Some(at)) => (at + row, true),
            (Step::Left, Some(at)) => (at, false),
            (Step::Up, Some(at)) => ((at + 1).saturating_sub(row), false),
        };
        let found = if is_forward {
            (start..seats.len()).find_map(mark)
        } else {
            (0..start).rev().find_map(mark)
        };
        found.map(|mark| mark.name.clone())
    }

    /// A function of a later layout, which says where the spot of the picture that is now at `point` has gone.
    pub fn anchor(&self, point: Point) -> Option<impl Fn(&Self) -> Option<Point> + use<>> {
        let distance = |Rect { x, y, width, height }: Rect| {
            (x - point.0).max(point.0 - x - width).max(y - point.1).max(point.1 - y - height) as i32
        };
        let (card, grid) = self.grids().min_by_key(|(_, grid)| distance(grid.area))?;
        // The nearest seat that is in use, or zooming would end in an empty part of the card.
        let rows = self.cards[card].seats.len().div_ceil(grid.columns);
        let (column, row) = grid.in_cells(point);
        let cells = (column.max(0.0).min(grid.columns as f32), row.max(0.0).min(rows as f32));
        Some(move |later: &Self| Some(later.cards.get(card)?.grid?.on_screen(cells)))
    }

    /// By how much to zoom for the names on every card that is in use to be shown whole.
    pub fn zoom_for_names(&self) -> f32 {
        let in_use =
            self.grids().filter(|(card, _)| *card != TRAY || !self.cards[TRAY].seats.is_empty());
        in_use.map(|(_, grid)| grid.zoom_for_names(self.longest_name)).fold(0.0, f32::max)
    }

    /// `limit` agents from `offset` on, and how many there are. During a search it lists only the matches.
    pub fn list(
        &self,
        (by, descending): (ListOrder, bool),
        offset: usize,
        limit: usize,
    ) -> (Vec<Listed>, usize) {
        let all = self.indices.values().map(|index| &self.marks[*index]);
        let mut piles = std::collections::BTreeMap::<_, Vec<&Mark>>::new();
        for mark in all.filter(|mark| mark.is_match || self.match_count.is_none()) {
            let Place { group, server, primary, state } = &*mark.shown;
            let key = match by {
                ListOrder::State => (Some(*state as usize), None),
                ListOrder::Group => (None, group.as_ref().map(|it| it.as_str())),
                ListOrder::Server => (None, server.as_ref().map(|it| it.as_str())),
                ListOrder::Primary => (None, primary.as_ref().map(|it| it.as_str())),
                ListOrder::Colour => (mark.set, None),
                ListOrder::Name => (None, None),
            };
            piles.entry(key).or_default().push(mark);
        }
        let mut marks = Vec::from_iter(piles.into_values().flatten());
        if descending {
            marks.reverse();
        }
        (marks.iter().skip(offset).take(limit).map(|mark| listed(mark)).collect(), marks.len())
    }
}

fn listed(mark: &Mark) -> Listed {
    Listed { name: mark.name.clone(), place: Place::clone(&mark.shown), set: mark.set }
}
