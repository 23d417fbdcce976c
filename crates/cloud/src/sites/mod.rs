//! Replication with other sites. Each serves a `feed` of what people author; every server `pull`s its
//! `peers`' feeds and `apply`s them. `kinds` says what replicates, `conflicts` what lost, and `order` which
//! site notifies.

mod apply;
mod conflicts;
mod feed;
mod kinds;
mod order;
mod peers;
mod pull;
mod rename;

pub use self::kinds::{Kind, Standing};
pub use self::pull::Contacts;
