//! Holds the planner to its four rules.

#![allow(clippy::unwrap_used)]

mod checker;
mod examples;
mod fixture;
mod properties;
mod repairs;
