//! The frames that carry an agent's results, and acknowledge them.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use roost_model::{CheckName, CheckResult, CheckStatus};
use serde::{Deserialize, Serialize};

/// An agent stops adding results to a delivery once it has this many bytes of them.
pub const DELIVERY_BYTES: usize = 8 * 1024;
/// A result with more bytes of JSON than this is not sent. The largest that a probe makes has far fewer.
pub const LARGEST_RESULT: usize = 64 * 1024;
/// The most streams that one delivery tells of.
pub const DELIVERY_STREAMS: usize = 32;
/// A delivery that a server could not store is made again this long after it was sent.
pub const DELIVERY_RETRY: Duration = Duration::from_secs(2);
/// One that has no answer at all is made again after this long. It is most likely waiting its turn, and a
/// fleet that kept repeating itself would leave a busy server no time to store anything.
pub const DELIVERY_PATIENCE: Duration = Duration::from_secs(30);

/// An agent has one of these unacknowledged at a time, so a slow server slows its agents and no queue
/// grows. The first on a link has no `results`: it carries the current state, and asks for the marks.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Delivery {
    /// Rises with each delivery on a link.
    pub number: u64,
    /// Oldest first. The last is the one that the agent is writing.
    pub streams: Vec<Stream>,
    /// The newest result of each check, where the server has yet to hear of it.
    pub latest: Vec<CheckResult>,
    /// The ids of their checks. One may since have been deleted, and its name given to another.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub check_ids: BTreeMap<CheckName, uuid::Uuid>,
    /// For those of them that are not ok, how many in a row have not been. A run that began before this
    /// link is left out: it may tell of the very outage that the agent has just come back from.
    #[serde(default)]
    pub failures: BTreeMap<CheckName, u32>,
    /// For those whose status this process has seen change, how many milliseconds ago it last did. It may have done
    /// so while no server could store a result.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub status_ages_ms: BTreeMap<CheckName, u64>,
    /// The severity of each run of bad results or flapping, where it is not that of the newest result.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub worst: BTreeMap<CheckName, CheckStatus>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub flapping: BTreeSet<CheckName>,
    /// The next results after the marks, in order.
    pub results: Vec<CheckResult>,
}

/// The results of one run of the agent's process. Their numbers go on from the run before; the id is
/// new, so a data directory that was restored or cloned can never pass new results off as repeats.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stream {
    /// Random, and greater than that of the stream before.
    pub id: i64,
    pub first: u64,
    pub last: u64,
    /// The oldest that the agent can still deliver; `last + 1` if there is none.
    pub oldest: u64,
}

/// The acknowledgement of a delivery, sent once it is committed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Receipt {
    pub number: u64,
    /// For each stream, the number up to which nothing more is wanted. It can go back after a database
    /// failover, and the agent then rewinds.
    pub marks: Vec<(i64, u64)>,
}
