//! One module for each command: its flags, and the wiring behind them.

pub mod access;
pub mod agent;
pub mod completions;
pub mod failover;
pub mod plan;
pub mod remote;
pub mod server;
