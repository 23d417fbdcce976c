//! Roost's decisions, as pure functions and state machines.
//!
//! There is no I/O, no clock and no randomness here: time and chance are arguments.

pub mod alerting;
pub mod beats;
pub mod calendar;
pub mod claim;
pub mod delivery;
pub mod dialling;
pub mod drill;
pub mod explain;
pub mod forecast;
pub mod health;
pub mod incidents;
pub mod liveness;
pub mod merge;
pub mod notifying;
pub mod overload;
pub mod ownership;
pub mod planner;
pub mod steering;
pub mod storage;
pub mod succession;
pub mod throttle;
pub mod trend;
pub mod typed_time;
pub mod whereabouts;
