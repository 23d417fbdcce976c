//! The pages, one file or folder each.

pub mod agents;
pub mod checks;
pub mod events;
pub mod failovers;
pub mod groups;
pub mod heartbeats;
pub mod master;
pub mod not_found;
pub mod overview;
pub mod servers;
pub mod sign_in;
pub mod topology;
