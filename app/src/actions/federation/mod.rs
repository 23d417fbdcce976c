//! Calling other sites, and choosing the callers that this one trusts.

mod call;
mod callers;

pub use self::call::CallButton;
pub use self::callers::{CallerActions, TrustButton};
