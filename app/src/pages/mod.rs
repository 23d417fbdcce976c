//! The pages, one file or folder each.

pub mod access;
pub mod agents;
pub mod alerts;
mod authority;
pub mod availability;
pub mod checks;
pub mod commands;
pub mod drills;
pub mod events;
pub mod failovers;
pub mod federation;
pub mod group;
pub mod groups;
pub mod heartbeats;
pub mod maintenance;
pub mod master;
pub mod not_found;
pub mod notifications;
pub mod overview;
pub mod reachability;
pub mod servers;
pub mod sign_in;
pub mod sign_in_steps;
pub mod sites;
pub mod timeline;
pub mod topology;
pub mod wall;
