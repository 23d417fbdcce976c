//! The WebSockets of an open console. Nothing is queued for one: each is told the present when it can listen.

mod socket;
pub mod status;
pub mod topology;
