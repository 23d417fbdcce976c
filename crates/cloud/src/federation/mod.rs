//! A cloud's two parts in a federation: as a network that answers the callers it trusts, and as a
//! caller that acts for its own users.

mod answering;
mod callers;
mod calling;
