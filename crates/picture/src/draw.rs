//! Draws the marks that are in view, at rest or in flight.

use roost_model::AgentState;

use crate::card::{Mark, Seat};
use crate::grid::{Grid, LETTER, NAME_MARGIN, Point, Rect};
use crate::picture::Picture;
use crate::raster::{Raster, Rgb, Stamp};

/// How long a mark travels, in milliseconds.
const FLIGHT: f64 = 700.0;
/// In a smaller cell than this, a mark is a plain square.
const SMALLEST_SHAPE: f32 = 7.0;
/// Up to this many matches, selected marks or flights are drawn large enough to be found.
const FEW: usize = 300;
const FAINT: u8 = 44;

/// The colours, which the page's styles decide.
#[derive(Debug, Clone, Default)]
pub struct Palette {
    /// In the order of [`AgentState::ALL`].
    pub states: [Rgb; 4],
    /// The colour of each set, unless marks are coloured by their state.
    pub sets: Option<Vec<Rgb>>,
    /// The sets say nothing of an agent that has since lost its server.
    pub sets_need_a_server: bool,
    pub neutral: Rgb,
    pub accent: Rgb,
}

impl Palette {
    fn of(&self, mark: &Mark) -> Rgb {
        let Some(sets) = &self.sets else { return self.states[mark.shown.state as usize] };
        let set = mark.set.filter(|_| !self.sets_need_a_server || mark.shown.server.is_some());
        set.and_then(|set| sets.get(set).copied()).unwrap_or(self.neutral)
    }
}

/// A name for the canvas to write, from a point on its middle line.
#[derive(Debug, PartialEq)]
pub struct Label {
    pub text: String,
    pub at: Point,
    pub is_faint: bool,
    /// A name in flight passes over others, and so stands on a solid box of its mark's colour.
    pub backdrop: Option<(Rect, Rgb)>,
}

#[derive(Debug, Default)]
pub struct Drawn {
    pub labels: Vec<Label>,
    /// Some marks are in flight, so the next frame will differ.
    pub is_moving: bool,
}

/// The stamps for one card's size of cell.
struct Brush {
    cell: Point,
    /// One for each state.
    shapes: [Stamp; 4],
    /// The box around a name: plain, and selected.
    boxes: Option<[Stamp; 2]>,
}

impl Brush {
    fn new(grid: &Grid, raster: &Raster) -> Self {
        let cell = grid.cell_size();
        let size = if grid.shows_names() { 7.0 } else { (0.72 * cell.0).clamp(6.0, 16.0) };
        let shape = |state: usize| {
            let cover =
                |point, pixel| inside(edge_of(AgentState::ALL[state], point, size / 2.0), pixel);
            raster.new_stamp((size + 3.0, size + 3.0), &cover)
        };
        let size = (cell.0 - 3.0, (cell.1 - 3.0).min(25.0));
        let frame = |(line, edge, fill): (f32, f32, f32)| {
            raster.new_stamp(size, &|point, pixel| {
                let distance =
                    edge_of_box(point, (size.0.floor() / 2.0, size.1.floor() / 2.0), 5.0);
                edge * inside(distance, pixel) - (edge - fill) * inside(distance + line, pixel)
            })
        };
        let boxes = grid.shows_names().then(|| [(1.0, 0.4, 0.09), (2.0, 1.0, 0.2)].map(frame));
        Self { cell, shapes: std::array::from_fn(shape), boxes }
    }
}

/// How much of a pixel lies inside a shape, from how far its centre is outside.
fn inside(distance: f32, pixel: f32) -> f32 {
    (0.5 - distance / pixel).clamp(0.0, 1.0)
}

/// Each state has a shape as well as a colour: a disc, a diamond, a ring and a square.
fn edge_of(state: AgentState, (x, y): Point, radius: f32) -> f32 {
    let from_centre = (x * x + y * y).sqrt();
    match state {
        AgentState::Home => from_centre - radius,
        AgentState::Away => (x.abs() + y.abs() - 1.25 * radius) * std::f32::consts::FRAC_1_SQRT_2,
        AgentState::Searching => (from_centre - 0.8 * radius).abs() - 0.25 * radius,
        AgentState::Down => edge_of_box((x, y), (0.9 * radius, 0.9 * radius), 1.0),
    }
}

fn edge_of_box((x, y): Point, half: Point, radius: f32) -> f32 {
    let (x, y) = (x.abs() - half.0 + radius, y.abs() - half.1 + radius);
    (x.max(0.0).powi(2) + y.max(0.0).powi(2)).sqrt() + x.max(y).min(0.0) - radius
}

struct Painter<'a> {
    raster: &'a mut Raster,
    palette: &'a Palette,
    is_searching: bool,
    labels: Vec<Label>,
}

impl Painter<'_> {
    /// `least` is the smallest that the mark may be drawn.
    fn paint(&mut self, mark: &Mark, brush: &Brush, cell: Rect, least: f32) {
        let is_faint = self.is_searching && !mark.is_match && !mark.is_selected;
        let (own, alpha) = (self.palette.of(mark), if is_faint { FAINT } else { u8::MAX });
        let colour = if mark.is_selected { self.palette.accent } else { own };
        let (shape, (x, y)) = (&brush.shapes[mark.shown.state as usize], cell.centre());
        if let Some(boxes) = &brush.boxes {
            let backdrop = mark.flight.map(|_| (cell, own));
            if backdrop.is_none() {
                self.raster.stamp(&boxes[usize::from(mark.is_selected)], (x, y), colour, alpha);
                self.raster.stamp(shape, (cell.x + 11.0, y), own, alpha);
            }
            let text =
                shortened(mark.name.as_str(), ((cell.width - NAME_MARGIN) / LETTER + 0.1) as usize);
            let indent = if backdrop.is_some() { 12.0 } else { 18.0 };
            self.labels.push(Label { text, at: (cell.x + indent, y), is_faint, backdrop });
        } else if brush.cell.0.max(least) >= SMALLEST_SHAPE {
            self.raster.stamp(shape, (x, y), colour, alpha);
        } else {
            self.raster.fill(square(cell, least), colour, alpha);
        }
    }

    /// The seat that is kept for an agent while it is away.
    fn paint_empty_seat(&mut self, brush: &Brush, cell: Rect) {
        match &brush.boxes {
            Some([plain, _]) => {
                self.raster.stamp(plain, cell.centre(), self.palette.neutral, 2 * FAINT)
            }
            None if brush.cell.0 < SMALLEST_SHAPE => {
                self.raster.fill(square(cell, 0.0), self.palette.neutral, FAINT)
            }
            None => self.raster.stamp(&brush.shapes[0], cell.centre(), self.palette.neutral, FAINT),
        }
    }
}

/// A small mark, with a gap to the next if there is room for one.
fn square(cell: Rect, least: f32) -> Rect {
    let side = (cell.width - f32::from(cell.width >= 3.0)).max(least);
    Rect { width: side, height: side, ..cell }
}

/// Names differ at either end, so it is the middle that goes. They are ASCII.
fn shortened(name: &str, letters: usize) -> String {
    if name.len() <= letters {
        return name.to_owned();
    }
    let kept = letters.saturating_sub(1);
    [&name[..kept / 2], "…", &name[name.len() - kept.div_ceil(2)..]].concat()
}

/// Where a mark is on its way. Each takes a slightly different arc, so that a crowd spreads out.
fn in_flight(from: Rect, to: Rect, progress: f32, index: usize) -> Rect {
    let share = progress * progress * (3.0 - 2.0 * progress);
    let ((x, y), (end_x, end_y)) = (from.centre(), to.centre());
    let bend = (index.wrapping_mul(40_503) % 101) as f32 / 100.0;
    let lift = (0.1 + 0.5 * bend) * share * (1.0 - share) * (end_x - x).abs().min(400.0);
    let (x, y) = (x + share * (end_x - x), y + share * (end_y - y) - lift);
    Rect { x: x - to.width / 2.0, y: y - to.height / 2.0, ..to }
}

impl Picture {
    /// Ends the flights that are over at `now`, and says whether any go on.
    pub fn land(&mut self, now: f64) -> bool {
        let Self { flying, marks, .. } = self;
        flying.retain(|index| {
            let Some(mark) = marks.get_mut(*index) else { return false };
            mark.flight.take_if(|(_, start)| now >= *start + FLIGHT);
            mark.flight.is_some()
        });
        !flying.is_empty()
    }

    pub fn draw(&mut self, raster: &mut Raster, palette: &Palette, now: f64) -> Drawn {
        let (is_moving, view) = (self.land(now), raster.bounds());
        let grids =
            self.cards.iter().map(|card| Some((card.grid?, Brush::new(&card.grid?, raster))));
        let Some(grids) = grids.collect::<Option<Vec<_>>>() else { return Drawn::default() };
        let mut painter = Painter {
            raster,
            palette,
            is_searching: self.match_count.is_some(),
            labels: Vec::new(),
        };
        let (few_matches, few_selected) =
            (self.match_count <= Some(FEW), self.selected_count <= FEW);

        let mut on_top = Vec::new();
        for (card, (grid, brush)) in grids.iter().enumerate() {
            let seats = &self.cards[card].seats;
            for row in grid.seats_near(view).take_while(|row| row.start < seats.len()) {
                for (seat, number) in seats[row.start..].iter().zip(row) {
                    let Some(mark) = seat.map(|index| &self.marks[index]) else {
                        continue;
                    };
                    let cell = grid.cell(number);
                    if mark.seat != Some(Seat { card, number }) || mark.flight.is_some() {
                        painter.paint_empty_seat(brush, cell);
                    } else if mark.is_match && few_matches || mark.is_selected && few_selected {
                        on_top.push((mark, brush, cell));
                    } else {
                        painter.paint(mark, brush, cell, 0.0);
                    }
                }
            }
        }

        let least = if self.flying.len() <= FEW { SMALLEST_SHAPE } else { 2.0 };
        for &index in &self.flying {
            let mark = &self.marks[index];
            let Some(((from, start), to)) = mark.flight.zip(mark.seat) else { continue };
            let (grid, brush) = &grids[to.card];
            let progress = ((now - start) / FLIGHT).max(0.0) as f32;
            let cell = in_flight(
                grids[from.card].0.cell(from.number),
                grid.cell(to.number),
                progress,
                index,
            );
            if view.contains(cell.centre()) {
                painter.paint(mark, brush, cell, least);
            }
        }
        for (mark, brush, cell) in on_top {
            painter.paint(mark, brush, cell, SMALLEST_SHAPE);
        }
        Drawn { labels: painter.labels, is_moving }
    }
}
