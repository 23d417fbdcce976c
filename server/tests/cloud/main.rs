//! The `roost` binary as its users meet it: real processes, on SQLite and on PostgreSQL.
//!
//! These tests wait for conditions and never assert speed; `benches/failover.rs` measures that.

#![expect(clippy::unwrap_used, reason = "a panic is how a test fails")]

/// Makes tests of `async fn`s that take a new [`roost_testkit::Cloud`]: one for each database named.
macro_rules! test_on {
    ($databases:tt: $($test:ident),+ $(,)?) => {
        $(mod $test { test_on!(@each $test $databases); })+
    };
    (@each $test:ident [$($database:ident),+]) => {$(
        // The worker keeps a fault proxy flowing while the test's own thread blocks.
        #[tokio::test(flavor = "multi_thread", worker_threads = 1)]
        async fn $database() {
            super::$test(crate::support::$database().await).await;
        }
    )+};
}

mod access;
mod agent_files;
mod agent_link;
mod agents;
mod alerts;
mod api;
mod authority;
mod changes;
mod checks;
mod command_line;
mod commands;
mod configuration;
mod database;
mod database_moves;
mod database_start;
mod database_urls;
mod demo;
mod doctor;
mod drills;
mod encryption;
mod failover_command;
mod federation;
mod fence;
mod fleet;
mod forecasts;
mod fuzz;
mod groups;
mod health;
mod history;
mod identity;
mod incidents;
mod layout;
mod lists;
mod mail;
mod maintenance;
mod master;
mod monitors;
mod networks;
mod notifications;
mod operations;
mod pacing;
mod package;
mod paging;
mod receivers;
mod refused;
mod replay;
mod result_chunks;
mod results;
mod retention;
mod rollouts;
mod saved;
mod secrets;
mod servers;
mod sites;
mod sorting;
mod spreadsheets;
mod support;
mod terminal;
mod timeline;
mod tiny_agent;
mod tls;
mod truth;
mod upgrades;
mod walls;
mod windows;
mod workers;
