//! One command to many standalone sites: caller, NATS, a network's brokers, that cloud's servers, and back.
//!
//! - A [`Caller`] signs requests with its [`Key`], retries what is lost, and counts each reply once.
//! - A [`Broker`] carries requests from NATS to a server and answers back. It is trusted with nothing.
//! - The site decides, by [`Relayed::open`] and its own list of callers.

mod broker;
mod caller;
mod key;
mod nats;
mod request;
pub mod subjects;
mod tally;

pub use self::broker::{Broker, BrokerError};
pub use self::caller::Caller;
pub use self::key::{Key, KeyError};
pub use self::nats::{Nats, NatsError};
pub use self::request::{Ask, BATCH, Relayed, Request, Signed, User};
pub use self::tally::{News, Tally};
