//! The work that a cloud carries: checks, their results, monitors and commands.

mod batch;
mod checks;
mod commands;
mod inbox;
mod intake;
mod monitors;
mod ownership;
mod replies;
mod reports;
mod secrets;
mod storage;

pub(crate) use self::checks::StoredCheck;
pub(crate) use self::commands::Dispatch;
pub(crate) use self::inbox::{Inbox, Parcel, RATE_WINDOW};
pub(crate) use self::monitors::Observations;
pub use self::replies::Steps;
pub(crate) use self::reports::{ledger_of, promptly};
pub(crate) use self::storage::{Storage, cannot_store, storage_finding, try_storing};
