//! A cloud's two parts in a federation: as a network that answers the callers it trusts, and as a
//! caller that acts for its own users.

mod answering;
mod callers;
mod calling;

pub use self::answering::answer_caller;
pub use self::callers::{distrust_caller, list_callers, trust_caller};
pub use self::calling::{call_networks, describe_federation, list_networks, search_networks};
