//! Connects to PostgreSQL as libpq does, so that a URL means the same to Roost as to psql.
//!
//! sqlx reads URLs in a way of its own, and has no place for another check of certificates. So Roost opens
//! each session itself, and [`Relay`] hands it to sqlx once it is signed in.

mod dial;
mod login;
mod passfile;
mod relay;
mod target;
mod tls;
mod url;
mod wire;

pub use self::relay::{Relay, is_unreachable};
pub use self::target::Target;
pub use self::url::UrlError;
