//! One module for each command: its flags, and the wiring behind them.

pub mod access;
pub mod agent;
pub mod broker;
pub mod call;
pub mod database;
pub mod doctor;
pub mod failover;
pub mod key;
pub mod leave;
pub mod plan;
pub mod remote;
pub mod server;
