//! Where a card's seats are on the screen. All lengths are in CSS pixels.

use std::ops::Range;

pub type Point = (f32, f32);

/// The width of one letter of a name, and of what surrounds the letters on a mark.
pub(crate) const LETTER: f32 = 6.9;
pub(crate) const NAME_MARGIN: f32 = 24.0;
/// A cell that holds a name is at least this wide, and a quarter of that high.
const NARROWEST_NAME: f32 = 76.0;
const WIDEST_NAME: f32 = 320.0;
const NAME_ROW: f32 = 28.0;
const LARGEST_DOT: f32 = 22.0;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Rect {
    pub x: f32,
    pub y: f32,
    pub width: f32,
    pub height: f32,
}

impl Rect {
    pub fn between((x, y): Point, (other_x, other_y): Point) -> Self {
        let (width, height) = ((x - other_x).abs(), (y - other_y).abs());
        Self { x: x.min(other_x), y: y.min(other_y), width, height }
    }

    pub fn centre(self) -> Point {
        (self.x + self.width / 2.0, self.y + self.height / 2.0)
    }

    pub fn contains(self, (x, y): Point) -> bool {
        (self.x..self.x + self.width).contains(&x) && (self.y..self.y + self.height).contains(&y)
    }
}

/// The cell that a card can afford when the whole cloud is in view.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Cell {
    /// A square of this side.
    Dot(f32),
    /// At least this wide.
    Name(f32),
}

impl Cell {
    /// The largest of which `seats` fit.
    pub fn fitting(Rect { width, height, .. }: Rect, seats: usize, longest_name: usize) -> Self {
        let holds = |columns: f32, row: f32| columns * (height / row).floor() >= seats as f32;
        let (fewest, most) =
            ((width / name_width(longest_name)) as usize, (width / NARROWEST_NAME) as usize);
        if let Some(columns) =
            (fewest.max(1)..=most).find(|it| holds(*it as f32, NARROWEST_NAME / 4.0))
        {
            return Self::Name((width / columns as f32).min(name_width(longest_name)).floor());
        }
        let mut side = LARGEST_DOT;
        while side > 0.05 && !holds(even_columns(width, side) as f32, side) {
            side = if side > 2.0 { side - 1.0 } else { side * 0.95 };
        }
        Self::Dot(side)
    }
}

fn name_width(letters: usize) -> f32 {
    (letters.min(40) as f32 * LETTER + NAME_MARGIN).max(NARROWEST_NAME)
}

fn even_columns(width: f32, side: f32) -> usize {
    ((width / side) as usize).max(2) / 2 * 2
}

/// Rows of seats. Zooming keeps the rows and columns, and only makes the cells larger.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Grid {
    pub columns: usize,
    rows: usize,
    is_of_names: bool,
    pub area: Rect,
    cell: Point,
}

impl Grid {
    pub fn new(width: f32, cell: Cell, seats: usize) -> Self {
        let (columns, is_of_names) = match cell {
            Cell::Dot(side) => (even_columns(width, side), false),
            Cell::Name(least) => (((width / least) as usize).max(1), true),
        };
        Self { columns, rows: seats.div_ceil(columns).max(1), is_of_names, ..Self::default() }
    }

    pub fn place(&mut self, area: Rect, zoom: f32) {
        let (across, down) = (area.width / self.columns as f32, area.height / self.rows as f32);
        let side = across.min(down).min(LARGEST_DOT * zoom).min(WIDEST_NAME / 2.0);
        // Gaps between dots look even only if each cell is a whole number of pixels.
        let side = if side < 2.0 { side } else { side.floor() };
        self.cell = if self.is_of_names {
            (across.min(WIDEST_NAME), down.min(NAME_ROW).floor())
        } else {
            (side, side)
        };
        self.area = area;
    }

    /// Two large squares that stand side by side share their room as two strips, which are wide enough for names.
    fn is_paired(&self) -> bool {
        !self.is_of_names && 2.0 * self.cell.0 >= NARROWEST_NAME
    }

    pub fn shows_names(&self) -> bool {
        self.is_of_names || self.is_paired()
    }

    pub fn cell_size(&self) -> Point {
        if self.is_paired() { (2.0 * self.cell.0, self.cell.1 / 2.0) } else { self.cell }
    }

    /// By how much to zoom for names of so many letters to be shown whole.
    pub fn zoom_for_names(&self, letters: usize) -> f32 {
        let cells = if self.is_of_names { 1.0 } else { 2.0 };
        let (needed, width) = (name_width(letters), cells * self.cell.0);
        // A little more than is needed, since a cell is rounded down to whole pixels.
        if width < needed { (needed + 2.0) / width } else { needed / width }
    }

    pub fn cell(&self, seat: usize) -> Rect {
        let (column, row) = (seat % self.columns, seat / self.columns);
        let (column, lower) =
            if self.is_paired() { (column & !1, column & 1) } else { (column, 0) };
        let (width, height) = self.cell_size();
        Rect {
            x: self.area.x + column as f32 * self.cell.0,
            y: self.area.y + row as f32 * self.cell.1 + lower as f32 * height,
            width,
            height,
        }
    }

    /// A point of the screen in columns and rows, which zooming does not change.
    pub fn in_cells(&self, (x, y): Point) -> Point {
        ((x - self.area.x) / self.cell.0, (y - self.area.y) / self.cell.1)
    }

    pub fn on_screen(&self, (column, row): Point) -> Point {
        (self.area.x + column * self.cell.0, self.area.y + row * self.cell.1)
    }

    /// For each row, the seats whose cells may reach into `rect`.
    pub fn seats_near(&self, rect: Rect) -> impl Iterator<Item = Range<usize>> + use<> {
        let (left, top) = self.in_cells((rect.x, rect.y));
        let (right, bottom) = self.in_cells((rect.x + rect.width, rect.y + rect.height));
        let columns = self.columns;
        let (first, end) =
            (((left - 1.0) as usize).min(columns), ((right + 2.0) as usize).min(columns));
        let rows = top as usize..((bottom + 1.0) as usize).min(self.rows);
        rows.map(move |row| row * columns + first..row * columns + end)
    }
}
