//! One module for each command: its flags, and the wiring behind them.

pub mod access;
pub mod advice;
pub mod broker;
pub mod call;
pub mod database;
pub mod doctor;
pub mod key;
pub mod login;
pub mod plan;
pub mod remote;
pub mod secret_key;
pub mod server;
pub mod swarm;
