//! The topology's picture: one mark for each agent, on the card of its server.
//!
//! A [`Picture`] takes the server's updates and gives each mark a seat on a card. The console tells it where
//! the cards are on the screen, and it draws the marks into a [`Raster`]. It knows nothing of a browser, so it
//! is tested in process, and it is the one part of the console that is compiled for speed.

mod card;
mod draw;
mod find;
mod grid;
mod picture;
mod raster;

pub use self::draw::{Drawn, Label, Palette};
pub use self::find::{ListOrder, Listed, Spot, Step};
pub use self::grid::{Point, Rect};
pub use self::picture::Picture;
pub use self::raster::{Raster, Rgb};
