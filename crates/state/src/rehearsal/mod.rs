//! Knowing before acting. A preview compares a commit's two states, a what-if supposes a failure, and a
//! drill brings one about. All three read the same forecast.

mod cautions;
mod drill;
mod preview;
mod reach;
mod returning;
mod situation;

pub use self::drill::{as_it_stands, begin_drill, end_drill, end_hold, returned_drill, stop_drill};
pub use self::preview::{preview, with_options};
pub use self::situation::{resilience, situation_of, what_if, what_if_after};
