//! The work that a cloud carries: checks, their results, monitors and commands.

mod checks;
mod commands;
mod intake;
mod monitors;
mod ownership;
mod replies;
mod reports;

pub(crate) use self::checks::StoredCheck;
pub(crate) use self::commands::Dispatch;
pub(crate) use self::intake::{Inbox, Parcel, RATE_WINDOW};
pub(crate) use self::monitors::Observations;
pub use self::replies::Steps;
pub(crate) use self::reports::ledger_of;
