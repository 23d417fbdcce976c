//! Real processes, throwaway databases and a fault proxy, for tests.
//!
//! Start from [`Cloud`]. Whatever is made here ends when it is dropped, or failing that, with the
//! thread that made it. A process's log is printed if it is dropped by a failing test.

#![expect(clippy::unwrap_used, clippy::expect_used, reason = "a broken fixture fails its test")]

mod broker;
mod clock;
mod cloud;
mod database;
mod disk;
mod mail;
mod nats;
mod network;
mod on_call;
mod port;
mod postgres;
mod process;
mod proxy;
mod receivers;
mod results;
mod round_trips;
mod sandbox;
mod server;
mod session;
mod shared_postgres;
mod target;
mod terminal;
mod truth;
mod usage;
mod wait;

pub use self::broker::Broker;
pub use self::clock::FakeClock;
pub use self::cloud::Cloud;
pub use self::database::{Database, Silenced, Wanted};
pub use self::disk::SmallDisk;
pub use self::mail::MailServer;
pub use self::nats::{Nats, NatsNode, Tap};
pub use self::network::{Host, Network};
pub use self::on_call::{Alertmanager, PagerDuty};
pub use self::port::Port;
pub use self::postgres::Postgres;
pub use self::process::{Process, is_running};
pub use self::proxy::Proxy;
pub use self::receivers::{Call, Receiver};
pub use self::results::StoredResult;
pub use self::round_trips::RoundTrips;
pub use self::sandbox::Sandbox;
pub use self::server::Server;
pub use self::session::Session;
pub use self::target::Target;
pub use self::terminal::Terminal;
pub use self::truth::{Deed, Truth};
pub use self::usage::Usage;
pub use self::wait::{eventually, throughout, until};
