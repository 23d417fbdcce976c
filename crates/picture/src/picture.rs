//! Keeps each mark in its seat as the cloud changes.

use std::collections::BTreeMap;
use std::sync::Arc;

use roost_model::{
    AgentName, AgentSet, AgentState, Assignment, GroupName, Place, Placed, ScenarioForecast,
    ServerName, TopologyUpdate,
};

use crate::card::{Card, Mark, Seat, TRAY};
use crate::grid::{Cell, Grid, Rect};

/// Marks that move in one update set out over this many milliseconds, so that they are seen as a stream.
const STAGGER: usize = 300;

/// Every agent's mark. Times are milliseconds on any steady clock.
#[derive(Debug, Default)]
pub struct Picture {
    pub(crate) indices: BTreeMap<AgentName, usize>,
    pub(crate) marks: Vec<Mark>,
    /// The tray, and then one for each server.
    pub(crate) cards: Vec<Card>,
    /// The indices of the marks that have a flight.
    pub(crate) flying: Vec<usize>,
    /// How many marks the search has found, if there is one.
    pub(crate) match_count: Option<usize>,
    pub(crate) selected_count: usize,
    pub(crate) group_sizes: BTreeMap<Option<GroupName>, usize>,
    pub(crate) longest_name: usize,
    is_supposing: bool,
    is_tidy: bool,
    /// What the grids were made for: the seats of a card and of the tray, and each card's size.
    fitted: ([usize; 2], Vec<(f32, f32)>),
}

impl Picture {
    /// After a snapshot too, a mark that is known already travels from where it was. It says whether any is new.
    pub fn apply(&mut self, update: TopologyUpdate, now: f64) -> bool {
        let is_first = self.marks.is_empty();
        let mut is_gone = vec![update.whole; self.marks.len()];
        let mut has_new_cards = false;
        if let Some(servers) = &update.servers {
            let names = || [None].into_iter().chain(servers.iter().map(|it| Some(&it.name)));
            has_new_cards = !names().eq(self.cards.iter().map(|card| card.server.as_ref()));
            if has_new_cards {
                self.cards = names().map(|name| Card::of(name.cloned())).collect();
                self.fitted = Default::default();
            }
        }
        for name in &update.removed {
            if let Some(&index) = self.indices.get(name) {
                is_gone[index] = true;
            }
        }
        let seats_anew = is_first || has_new_cards;
        for Placed { place, agents } in update.placed {
            let place = Arc::new(place);
            for name in agents {
                let index = self.index_or_new(name, &place);
                if let Some(is_gone) = is_gone.get_mut(index) {
                    *is_gone = false;
                }
                let mark = &mut self.marks[index];
                let is_supposed = self.is_supposing && !Arc::ptr_eq(&mark.real, &mark.shown);
                mark.real = Arc::clone(&place);
                match (is_supposed, seats_anew) {
                    (true, _) => {}
                    (false, true) => mark.shown = Arc::clone(&place),
                    (false, false) => self.show(index, Arc::clone(&place), Some(now)),
                }
            }
        }
        if seats_anew {
            self.seat_all();
        }
        let has_grown = self.marks.len() > is_gone.len();
        for index in (0..is_gone.len()).rev().filter(|index| is_gone[*index]) {
            self.remove(index);
        }
        has_grown
    }

    fn index_or_new(&mut self, name: AgentName, place: &Arc<Place>) -> usize {
        *self.indices.entry(name).or_insert_with_key(|name| {
            self.longest_name = self.longest_name.max(name.as_str().len());
            self.marks.push(Mark {
                name: name.clone(),
                real: Arc::clone(place),
                shown: Arc::clone(place),
                seat: None,
                home: None,
                flight: None,
                set: None,
                is_match: false,
                is_selected: false,
            });
            self.marks.len() - 1
        })
    }

    fn remove(&mut self, index: usize) {
        self.reseat(index, None, None);
        let mark = self.marks.swap_remove(index);
        self.indices.remove(&mark.name);
        if let Some(moved) = self.marks.get_mut(index) {
            self.indices.insert(moved.name.clone(), index);
            for seat in [moved.seat, moved.home].into_iter().flatten() {
                self.cards[seat.card].seats[seat.number] = Some(index);
            }
            self.flying.extend(moved.flight.map(|_| index));
        }
    }

    /// Draws each agent where a scenario would put it. With an empty one, that is where it is.
    pub fn suppose(&mut self, assignments: &[Assignment], then: &ScenarioForecast, now: f64) {
        let mut places = BTreeMap::<usize, Place>::new();
        let mut edit = |name: &AgentName, edit: &dyn Fn(&mut Place)| {
            if let Some(&index) = self.indices.get(name) {
                edit(places.entry(index).or_insert_with(|| Place::clone(&self.marks[index].real)));
            }
        };
        for Assignment { group, members } in assignments {
            members.agents.iter().for_each(|name| edit(name, &|it| it.group.clone_from(group)));
        }
        for moved in &then.primaries {
            edit(&moved.agent, &|it| it.primary.clone_from(&moved.to));
        }
        for moved in &then.forecast.moves {
            edit(&moved.agent, &|it| (it.server, it.state) = (moved.to.clone(), AgentState::Down));
        }

        self.is_supposing = !places.is_empty();
        for index in 0..self.marks.len() {
            let Mark { real, shown, .. } = &self.marks[index];
            let supposed = places.remove(&index).map(|place| match &place.server {
                None => place,
                server if *server == place.primary => Place { state: AgentState::Home, ..place },
                Some(_) => Place { state: AgentState::Away, ..place },
            });
            let place = supposed.map_or_else(|| Arc::clone(real), Arc::new);
            if !Arc::ptr_eq(&place, shown) {
                self.show(index, place, Some(now));
            }
        }
    }

    /// Seats a mark for `place`. If that takes it to another card, it sets out at about `now`.
    fn show(&mut self, index: usize, place: Arc<Place>, now: Option<f64>) {
        let from = self.marks[index].seat;
        let card = self.card_for(&place, from.map(|seat| seat.card));
        self.reseat(index, self.card_of(place.primary.as_ref()), Some((card, place)));
        if let Some((from, now)) = from.filter(|from| from.card != card).zip(now) {
            let delay = index.wrapping_mul(7_919) % STAGGER;
            if self.marks[index].flight.replace((from, now + delay as f64)).is_none() {
                self.flying.push(index);
            }
        }
    }

    /// An agent that is searching stays on its `last` card, so that a failover reads as one move from server
    /// to server, and not as two by way of the tray.
    fn card_for(&self, place: &Place, last: Option<usize>) -> usize {
        let last = last.filter(|_| place.state == AgentState::Searching);
        self.card_of(place.server.as_ref()).or(last).unwrap_or(TRAY)
    }

    pub(crate) fn card_of(&self, server: Option<&ServerName>) -> Option<usize> {
        self.cards.iter().position(|card| server.is_some() && card.server.as_ref() == server)
    }

    /// Gives a mark seats on these cards. It keeps any that it has there already.
    fn reseat(&mut self, index: usize, home: Option<usize>, shown: Option<(usize, Arc<Place>)>) {
        let Self { marks, cards, is_tidy, group_sizes, .. } = self;
        let mark = &mut marks[index];
        let held = [mark.home, mark.seat.filter(|seat| Some(*seat) != mark.home)];
        let card = shown.as_ref().map(|(card, _)| *card);
        *is_tidy &= mark.home.map(|seat| seat.card) == home;
        if let Some(home) = mark.home {
            cards[home.card].homes -= 1;
        }
        if let Some(seat) = mark.seat {
            cards[seat.card].counts[mark.shown.state as usize] -= 1;
            *group_sizes.entry(mark.shown.group.clone()).or_default() -= 1;
        }
        for seat in held.into_iter().flatten().filter(|it| ![home, card].contains(&Some(it.card))) {
            cards[seat.card].release(seat.number);
        }

        let mut seat_on = |card: usize| {
            let held = held.into_iter().flatten().find(|seat| seat.card == card);
            held.unwrap_or_else(|| Seat { card, number: cards[card].take(index) })
        };
        mark.home = home.map(&mut seat_on);
        mark.seat = if card == home { mark.home } else { card.map(seat_on) };
        if let Some(home) = home {
            cards[home].homes += 1;
        }
        if let Some((card, place)) = shown {
            cards[card].counts[place.state as usize] += 1;
            *group_sizes.entry(place.group.clone()).or_default() += 1;
            mark.shown = place;
        }
    }

    /// On each card, seats in order of name first those whose home it is, and then the others.
    fn seat_all(&mut self) {
        self.cards.iter_mut().for_each(Card::clear);
        self.flying.clear();
        self.group_sizes.clear();
        let order = Vec::from_iter(self.indices.values().copied());
        for &index in &order {
            let mark = &mut self.marks[index];
            (mark.seat, mark.home, mark.flight) = (None, None, None);
            self.reseat(index, self.card_of(self.marks[index].shown.primary.as_ref()), None);
        }
        for index in order {
            self.show(index, Arc::clone(&self.marks[index].shown), None);
        }
        self.is_tidy = true;
    }

    /// Closes the gaps that changes of primary have left, and restores the order of names. It says whether it
    /// did, which is only while no agent is on its way.
    pub fn tidy(&mut self) -> bool {
        let is_due =
            !self.is_tidy && self.flying.is_empty() && self.count(AgentState::Searching) == 0;
        if is_due {
            self.seat_all();
        }
        is_due
    }

    /// Says where each card's room for marks is on the screen now. The tray has no server.
    pub fn place_cards(
        &mut self,
        area_of: &dyn Fn(Option<&ServerName>) -> Option<Rect>,
        zoom: f32,
    ) {
        let areas =
            self.cards.iter().map(|card| area_of(card.server.as_ref()).filter(|it| it.width > 0.0));
        let Some(areas) = areas.collect::<Option<Vec<_>>>().filter(|it| !it.is_empty()) else {
            self.fitted = Default::default();
            return self.cards.iter_mut().for_each(|card| card.grid = None);
        };
        let whole =
            |area: &Rect| Rect { width: area.width / zoom, height: area.height / zoom, ..*area };
        let sizes = Vec::from_iter(areas.iter().map(|it| (it.width, it.height)));
        // A few agents in the tray get all of its room, so that their names can be told apart.
        let in_tray = match self.cards[TRAY].seats.len() {
            few @ ..=8 => few.max(1),
            many => rounded_up(many),
        };
        let seats = [self.seats_for_a_failover(), in_tray];
        if seats != self.fitted.0 || zoom <= 1.0 && sizes != self.fitted.1 {
            let fitting = |area, seats| Cell::fitting(whole(area), seats, self.longest_name);
            // One size on every server's card, so that the area of its marks shows its load.
            let cells = areas[1..].iter().map(|area| fitting(area, seats[0]));
            let common = cells.reduce(|least, cell| if cell < least { cell } else { least });
            for (index, area) in areas.iter().enumerate() {
                let (cell, seats) = match common.filter(|_| index != TRAY) {
                    Some(cell) => (cell, seats[0]),
                    None => (fitting(area, seats[1]), seats[1]),
                };
                self.cards[index].grid = Some(Grid::new(whole(area).width, cell, seats));
            }
            self.fitted = (seats, sizes);
        }
        for (card, area) in self.cards.iter_mut().zip(areas) {
            card.grid.iter_mut().for_each(|grid| grid.place(area, zoom));
        }
    }

    /// Room for the fullest card to take all the agents of the next, so that one failure resizes nothing.
    fn seats_for_a_failover(&self) -> usize {
        let (mut most, mut next, mut taken) = (0, 0, 0);
        for card in &self.cards[1..] {
            (most, next) = (card.homes.max(most), card.homes.min(most).max(next));
            taken = card.seats.len().max(taken);
        }
        rounded_up(taken.max(most + next))
    }

    /// Lights up these agents, or with `None` ends the search.
    pub fn set_matches(&mut self, names: Option<&[AgentName]>) {
        self.marks.iter_mut().for_each(|mark| mark.is_match = false);
        self.match_count =
            names.map(|names| self.edit(&mut names.iter(), &|it| it.is_match = true));
    }

    pub fn set_selection(&mut self, names: &[AgentName]) {
        self.marks.iter_mut().for_each(|mark| mark.is_selected = false);
        self.selected_count = self.edit(&mut names.iter(), &|mark| mark.is_selected = true);
    }

    /// Colours each agent by the index of its set.
    pub fn set_colours(&mut self, sets: &[AgentSet]) {
        self.marks.iter_mut().for_each(|mark| mark.set = None);
        for (index, set) in sets.iter().enumerate() {
            self.edit(&mut set.agents.iter(), &|mark| mark.set = Some(index));
        }
    }

    fn edit(
        &mut self,
        names: &mut dyn Iterator<Item = &AgentName>,
        edit: &dyn Fn(&mut Mark),
    ) -> usize {
        names.filter_map(|name| self.indices.get(name)).map(|&it| edit(&mut self.marks[it])).count()
    }
}

/// The next of a series that grows by a quarter, so that a growing fleet is seldom laid out anew.
fn rounded_up(seats: usize) -> usize {
    std::iter::successors(Some(8), |it| Some(it + it / 4)).find(|it| *it >= seats).unwrap_or(seats)
}
