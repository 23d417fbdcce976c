//! Replay: what each commit did to the topology, in a form that outlasts releases, and the past rebuilt from it.
//!
//! A [`Diff`] is made by comparing two states. So it does not depend on the kinds of `Change` that a release
//! has, and it is also there for a commit whose changes may not be logged. Diffs added up are a [`Scene`],
//! which becomes a state again, so that the past is described by the same code as the present.

mod diff;
mod parts;
mod past;
mod scene;

pub use self::diff::Diff;
pub use self::past::{Past, Sequel};
pub use self::scene::Scene;
