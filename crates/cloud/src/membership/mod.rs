//! A server's life in the cloud: joining, showing that it lives, judging others, the lease, and leaving.

mod chores;
mod database;
mod failover;
mod frozen;
mod join;
mod lease;
mod pulses;
mod stop;
mod tend;
mod vitals;
mod watch;

pub use self::join::{JoinError, Joined};
pub(crate) use self::pulses::{Pulses, Witness};
pub use self::tend::Expelled;
pub(crate) use self::vitals::{CONTACT_LOST, Vitals};

/// Adds to a short memory, forgetting the oldest of more than ten.
pub(crate) fn remember<T>(memory: &mut Vec<T>, item: T) {
    memory.push(item);
    memory.drain(..memory.len().saturating_sub(10));
}
