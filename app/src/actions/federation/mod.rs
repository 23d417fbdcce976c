//! Calling other sites, and choosing the callers that this one trusts.

mod call;
mod callers;
mod reach;

pub use self::call::CallButton;
pub use self::callers::{CallerActions, TrustButton, trust_dialog};
