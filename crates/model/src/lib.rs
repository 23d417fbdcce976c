//! Names, API types and the rules that server and console share.
//!
//! Everything here builds for the browser too: there is no I/O, no clock and no randomness.

mod access;
pub mod action;
mod agent;
mod alert;
mod check;
mod check_rules;
mod command;
mod configuration;
mod drill;
mod endpoint;
mod event;
mod failover;
mod federation;
mod forecast;
mod group;
mod heartbeat;
pub mod layout;
mod live;
mod master;
mod name;
mod notification;
mod overview;
mod pace;
mod page;
mod preview;
mod problem;
mod reachability;
pub mod replica;
mod result;
mod saved;
pub mod search;
mod server;
mod site;
mod time;
mod topology;
mod window;
mod word;
pub mod words;

pub use access::*;
pub use agent::*;
pub use alert::*;
pub use check::*;
pub use command::*;
pub use configuration::*;
pub use drill::*;
pub use endpoint::*;
pub use event::*;
pub use failover::*;
pub use federation::*;
pub use forecast::*;
pub use group::*;
pub use heartbeat::*;
pub use live::*;
pub use master::*;
pub use name::*;
pub use notification::*;
pub use overview::*;
pub use pace::*;
pub use page::*;
pub use preview::*;
pub use problem::*;
pub use reachability::*;
pub use result::*;
pub use saved::*;
pub use server::*;
pub use site::*;
pub use time::*;
pub use topology::*;
pub use window::*;
pub use word::UnknownWord;

/// The version of this build, as servers and agents report it.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
