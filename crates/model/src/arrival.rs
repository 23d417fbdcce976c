//! What an agent says of itself as it connects to a server.

use serde::{Deserialize, Serialize};

use crate::words::one_line;
use crate::{MoveCause, ServerName, Unreachable};

/// The most servers that a frame names, so that a list fits however long their names and addresses are.
pub const LONGEST_LIST: usize = 500;

/// How an agent came to dial a server, in its own account.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Arrival {
    pub cause: MoveCause,
    /// How long it has been without a server.
    pub gap_ms: u64,
}

/// What only the agent knows of itself. It is sent whole, whenever it changes.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    pub pinned: bool,
    pub unreachable: Vec<Unreachable>,
    /// The servers that answered at its last try.
    pub reached: Vec<ServerName>,
}

impl Report {
    /// Cuts it down to what fits a frame and a row. An agent does this, and a server does not rely on that.
    pub fn bounded(mut self) -> Self {
        self.unreachable.truncate(16);
        self.reached.truncate(LONGEST_LIST);
        for failure in &mut self.unreachable {
            failure.error = one_line(&failure.error, 200);
        }
        self
    }
}
