//! The lease, its holder and its terms.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::word::word_enum;
use crate::{Mode, ServerName, Time};

word_enum! {
    /// Why a term began.
    TermCause {
        /// The cloud had never had a master.
        First = "first",
        /// An operator asked, or the master went into maintenance.
        Handover = "handover",
        /// The master stopped cleanly.
        Shutdown = "shutdown",
        /// The master's presence lock came free.
        ProcessGone = "process_gone",
        /// The master's heartbeat stood still for its lease.
        LeaseExpired = "lease_expired",
    }
}

impl TermCause {
    pub const fn in_words(self) -> &'static str {
        match self {
            Self::First => "The cloud was new",
            Self::Handover => "The lease was handed over",
            Self::Shutdown => "The last master stopped cleanly",
            Self::ProcessGone => "The last master's process ended",
            Self::LeaseExpired => "The last master's lease expired",
        }
    }
}

/// Who holds the lease, and who could.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Master {
    pub name: Option<ServerName>,
    /// Rises by one with each term.
    pub epoch: i64,
    /// The present term; null while there is no master.
    pub term: Option<Term>,
    /// The holder's last heartbeat: each one renews the lease.
    pub renewed_at: Option<Time>,
    pub lease_ms: Option<u64>,
    /// Every other server.
    pub standbys: Vec<Standby>,
}

/// A server that does not hold the lease.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Standby {
    pub name: ServerName,
    pub mode: Mode,
    /// Whether the lease can be handed to it now.
    pub ready: bool,
    /// Why not, if it is not ready.
    pub obstacle: Option<String>,
}

/// One server's unbroken hold on the lease.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Term {
    pub name: ServerName,
    pub epoch: i64,
    pub cause: TermCause,
    pub began_at: Time,
    /// For a master that died, its last heartbeat. Null while the term lasts.
    pub ended_at: Option<Time>,
    /// The failover that explains how it began.
    pub failover: Option<i64>,
}

/// A request to hand the lease over.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Handover {
    pub to: ServerName,
    pub reason: Option<String>,
}
