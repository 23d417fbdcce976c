//! One server's part in a cloud: all that touches the database, the network or the clock.
//!
//! What to change is decided in `roost_state`. The [`Journal`] commits those decisions and follows the other
//! servers' commits. Workers, which one supervisor runs, bring the world in line with the state.

pub mod access;
pub mod alerting;
mod archive;
pub mod availability;
pub mod checks;
mod cloud;
pub mod commands;
pub mod drills;
pub mod encryption;
pub mod federation;
mod fleet;
pub mod history;
mod housekeeping;
mod inbox;
pub mod incident_report;
pub mod inspection;
mod intake;
mod journal;
pub mod links;
mod membership;
pub mod monitors;
mod node;
pub mod oidc;
mod overload;
pub mod overview;
mod recorders;
pub mod replay;
mod resilience;
pub mod rollouts;
pub mod sites;
mod storage;
mod supervisor;
pub mod timeline;
pub mod workers;

pub use roost_federation::Relayed;

pub use self::cloud::{Cloud, Joined};
pub use self::journal::Journal;
pub use self::node::{Node, Settings, SignInSettings, Timing};
