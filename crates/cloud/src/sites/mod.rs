//! Replication with other sites: this server pulls each peer's feed, and serves its own.

mod contacts;
mod feed;
mod pull;

pub use self::contacts::Contacts;
pub use self::feed::feed;
pub(crate) use self::pull::PeerPuller;
