//! Roost as a client of an OpenID Connect provider. It asks and verifies, and decides nothing.

mod attempt;
mod checker;
mod claims;
mod http;
mod provider;

pub use self::attempt::{ATTEMPT_LIFETIME, Attempt, Purpose};
pub(crate) use self::checker::ProviderChecker;
pub use self::checker::{PROVIDER_CHECK, has_checked};
pub use self::http::is_protected;
pub use self::provider::{Provider, ProviderSettings};
