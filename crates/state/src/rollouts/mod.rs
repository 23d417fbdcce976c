//! Rollouts, which take the servers through a restart one at a time. All that one needs is in its row, so
//! whoever is master takes the next step.
//!
//! `control` has what operators ask for, `course` the rollout as a whole, `turn` the steps of one server, and
//! `checks` what is looked at before each step.

mod checks;
mod control;
mod course;
mod turn;

pub(crate) use self::checks::reason_of;
pub use self::control::{begin_rollout, end_rollout, patch_rollout};
pub use self::course::{RESTART_NOW, advance_rollout, current_rollout, rollout_rest};
