//! The parts that every page is made of: one table, one form, one dialog, one badge, one time
//! format.

mod arrange;
mod arrangement;
mod badge;
mod button;
mod command;
mod dialog;
mod fault;
mod form;
mod icon;
mod keyed;
mod layout;
mod loaded;
mod menu;
mod meter;
mod pager;
mod plot;
mod quantity;
mod search;
mod table;
mod text;
mod time;
mod timeline;

pub use arrange::*;
pub use arrangement::*;
pub use badge::*;
pub use button::*;
pub use command::*;
pub use dialog::*;
pub use fault::*;
pub use form::*;
pub use icon::*;
pub use keyed::*;
pub use layout::*;
pub use loaded::*;
pub use menu::*;
pub use meter::*;
pub use pager::*;
pub use plot::*;
pub use quantity::*;
pub use search::*;
pub use table::*;
pub use text::*;
pub use time::*;
pub use timeline::*;
