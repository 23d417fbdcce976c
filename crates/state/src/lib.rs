//! The cloud's state, the changes to it, and the decisions that yield those changes.
//!
//! Nothing here does I/O or reads a clock. A use case is a function that edits a [`Draft`], and
//! [`decide`] runs one on a [`State`] and returns the [`Commit`] that `roost_cloud` stores.

pub mod access;
pub mod agent_edits;
pub mod agents;
pub mod alerting;
mod audit;
pub mod authority;
pub mod availability;
mod change;
pub mod checks;
pub mod commands;
pub mod configuration;
mod decision;
pub mod departures;
mod draft;
mod facts;
mod failover;
pub mod group_rules;
mod grouping;
pub mod groups;
mod heartbeats;
pub mod incident_report;
pub mod incidents;
pub mod lease;
pub mod links;
pub mod membership;
pub mod monitors;
pub mod outage_events;
mod outages;
pub mod pacing;
pub mod planning;
mod plans;
pub mod progress;
mod queries;
pub mod rehearsal;
pub mod replay;
pub mod reports;
pub mod reversal;
mod rights;
pub mod rollouts;
pub mod rows;
pub mod saved;
pub mod secrets;
pub mod servers;
pub mod sessions;
pub mod settings;
pub mod single_sign_on;
mod site_contact;
pub mod sites;
mod state;

pub use self::change::{AgentChange, Change, Delta};
pub use self::decision::{Undecided, decide};
pub use self::draft::{Actor, Commit, Context, Draft, Subject};
pub use self::heartbeats::Heartbeats;
pub use self::plans::{PlanRequest, Plans};
pub use self::site_contact::SiteContact;
pub use self::state::{State, StoredCheck};
