//! Roost as a client of an OpenID Connect provider. It asks and verifies, and decides nothing.

mod attempt;
mod claims;
mod http;
mod provider;

pub use self::attempt::{ATTEMPT_LIFETIME, Attempt, Purpose};
pub use self::http::is_protected;
pub use self::provider::{Provider, ProviderSettings};
