//! What an agent says of itself as it connects to a server.

use serde::{Deserialize, Serialize};

use crate::words::one_line;
use crate::{Fingerprint, MoveCause, ServerName, Unreachable};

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
    /// The authorities that its cloud last named, once it has saved them. A cloud names none before its
    /// first rotation.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub authorities: Vec<Fingerprint>,
}

impl Report {
    /// Cuts it down to what fits a frame and a row. An agent does this, and a server does not rely on that.
    pub fn bounded(mut self) -> Self {
        self.unreachable.truncate(16);
        self.reached.truncate(LONGEST_LIST);
        self.authorities.retain(Fingerprint::is_well_formed);
        self.authorities.truncate(2);
        for failure in &mut self.unreachable {
            failure.error = one_line(&failure.error, 200);
        }
        self
    }
}
