//! The API of a server that runs inside the test, with no binary to build and no process to start.

#![expect(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod audit;
mod audit_trail;
mod configuration;
mod exports;
mod fixtures;
mod history;
mod limits;
mod link;
mod login;
mod overload;
mod provider;
mod reports;
mod reversal;
mod roles;
mod saved;
mod screens;
mod server;
mod sessions;
mod sorting;
mod topology;
