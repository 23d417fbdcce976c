//! The use cases, run in process on a state that a builder makes.

#![allow(clippy::unwrap_used)]

mod agent_index;
mod alert_scene;
mod authority;
mod builder;
mod changes;
mod checks;
mod departures;
mod failover;
mod group_rules;
mod history;
mod incidents;
mod planning;
mod previews;
mod replay;
mod reversal;
mod rollouts;
mod second_addresses;
mod single_sign_on;
mod slow_beats;
mod steps;
mod updates;
