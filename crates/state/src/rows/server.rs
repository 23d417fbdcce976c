//! Servers, their heartbeats, their terms as master and their failovers.

use std::fmt;
use std::time::Duration;

use roost_model::{
    ClockStep, Endpoint, Evidence, FailoverCause, Maintenance, Mode, Pace, Pulse, ServerName,
    TermCause, Time, Weight,
};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

/// The time over which a heartbeat counts the results that its server has stored.
pub const RATE_WINDOW: Duration = Duration::from_secs(10);

/// One start of a server process.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Incarnation(pub i64);

impl Incarnation {
    pub fn draw() -> Self {
        let (high, low) = Uuid::new_v4().as_u64_pair();
        Self(((high ^ low) >> 1).cast_signed())
    }
}

impl fmt::Display for Incarnation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ServerRow {
    pub name: ServerName,
    pub endpoint: Endpoint,
    /// What its flags said at its last start. An edited endpoint holds until they change.
    pub started_endpoint: Endpoint,
    pub second_endpoint: Option<Endpoint>,
    pub group_id: Option<Uuid>,
    pub weight: Weight,
    pub capacity: Option<u32>,
    /// How many agents its limit on open files allowed at its last start. A server of schema 7 does not say.
    pub most_agents: Option<u32>,
    pub duty: Duty,
    pub life: Life,
    /// When its mode last changed.
    pub since: Time,
    pub incarnation: Incarnation,
    /// Rises each time that it begins to hold agents again, which tells the moves of one failover from
    /// those of the next.
    pub generation: i64,
    pub settling: bool,
    pub lease_ms: u64,
    pub connection_cap: u32,
    pub version: String,
    pub host: String,
    /// When it was last judged dead, up to ten times.
    pub crashes: Vec<Time>,
    pub clock_steps: Vec<ClockStep>,
    pub removed: Option<Removal>,
    /// When the last occurrence of a maintenance window began that has been applied to it.
    pub window_began: Option<Time>,
    pub rev: i64,
}

/// The operator's intent for a server.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Duty {
    Normal,
    Draining {
        then: Maintenance,
        total: usize,
        #[serde(default)]
        pace: Pace,
    },
    Maintenance(Maintenance),
}

/// Outside a blackout, a server's last sign of life follows its last heartbeat by less than this.
const CLOSELY_DATED: Duration = Duration::from_secs(3);

/// Whether a server's process runs.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Life {
    Up,
    /// It is handing its agents over.
    Stopping,
    Down {
        crashed: bool,
        last: Option<Pulse>,
    },
}

impl ServerRow {
    pub fn mode(&self) -> Mode {
        match (self.life, &self.duty) {
            (Life::Down { .. }, _) => Mode::Down,
            (_, Duty::Maintenance(_)) => Mode::Maintenance,
            (_, Duty::Normal | Duty::Draining { .. }) => Mode::Normal,
        }
    }

    pub fn is_alive(&self) -> bool {
        self.mode() != Mode::Down
    }

    /// Whether it is in maintenance, with its process running or not.
    pub fn is_out_by_plan(&self) -> bool {
        matches!(self.duty, Duty::Maintenance(_))
    }

    /// The earliest moment at which it can have gone down. That is well before `since` if it died in a blackout.
    pub fn earliest_end(&self) -> Time {
        match self.life {
            Life::Down { last: Some(last), .. } if self.since.since(last.at) > CLOSELY_DATED => {
                last.at
            }
            _ => self.since,
        }
    }

    pub fn accepts_agents(&self) -> bool {
        self.life == Life::Up && self.duty == Duty::Normal
    }

    pub fn lease(&self) -> Duration {
        Duration::from_millis(self.lease_ms)
    }
}

/// A live incarnation's last heartbeat. A verdict deletes it, which is how its owner finds out.
#[derive(Debug, Clone, PartialEq)]
pub struct HeartbeatRow {
    pub incarnation: Incarnation,
    pub counter: i64,
    pub at: Time,
    pub latency_us: u64,
    pub clock_offset_ms: i64,
    pub connections: u32,
    /// How many results it stored in the last ten seconds.
    pub recent_results: u64,
    pub storage_trouble: Option<StorageTrouble>,
    /// What to say of its workers, if one of them keeps failing.
    pub worker_trouble: Option<WorkerTrouble>,
    pub load: Option<ServerLoad>,
}

/// How busy and how full a server is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ServerLoad {
    /// How long a task that is ready usually waits to run.
    pub lag_ms: u64,
    /// It has lately turned an agent away, for lack of open files.
    pub is_full: bool,
}

/// What is wrong with a server's storing of results. Its heartbeat carries this to the master.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct StorageTrouble {
    /// Results are not being stored at all. Otherwise storing or purging is only behind.
    pub is_failing: bool,
    pub cause: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct WorkerTrouble {
    /// The server cannot hold agents without that worker.
    pub is_essential: bool,
    /// The worker keeps panicking, so the fault is in the program.
    #[serde(default)]
    pub is_panic: bool,
    pub cause: String,
}

impl HeartbeatRow {
    pub fn pulse(&self) -> Pulse {
        let Self { counter, at, latency_us, clock_offset_ms, .. } = *self;
        Pulse { counter, at, latency_us, clock_offset_ms }
    }
}

/// One term. The last one, until it ends, is the lease.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TermRow {
    pub epoch: i64,
    pub server: ServerName,
    pub cause: TermCause,
    pub began_at: Time,
    pub failover: Option<i64>,
    pub ending: Option<TermEnding>,
    pub rev: i64,
}

/// How a term ended, which is why the next begins.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct TermEnding {
    pub at: Time,
    pub cause: TermCause,
    pub failover: i64,
}

#[derive(Debug, Clone, PartialEq)]
pub struct ModeChangeRow {
    pub server: ServerName,
    pub rev: i64,
    pub at: Time,
    pub mode: Mode,
    /// It is in maintenance, even if its mode is down.
    pub planned: bool,
}

impl ModeChangeRow {
    /// A server of schema 7 writes only the mode.
    pub fn is_planned(&self) -> bool {
        self.planned || self.mode == Mode::Maintenance
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct FailoverRow {
    /// That of the event which began it.
    pub id: i64,
    pub at: Time,
    pub server: ServerName,
    /// The generation that it ended; null if only the lease moved.
    pub generation: Option<i64>,
    /// Agents leave before any server can judge, so its moves begin this early.
    pub moves_since: Time,
    pub cause: FailoverCause,
    pub actor: String,
    pub reason: Option<String>,
    pub evidence: Evidence,
    /// The term that it ended, if the server was the master.
    pub epoch: Option<i64>,
}

/// Who removed a server or an agent, and when.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Removal {
    pub by: String,
    pub at: Time,
}

/// Adds to a short memory, forgetting the oldest of more than ten.
pub fn remember<T>(memory: &mut Vec<T>, item: T) {
    memory.push(item);
    memory.drain(..memory.len().saturating_sub(10));
}

/// A failover and its surroundings.
#[derive(Debug, Clone)]
pub struct FailoverFacts {
    pub row: FailoverRow,
    /// The term that it ended, and the one that followed.
    pub ended: Option<TermRow>,
    pub followed: Option<TermRow>,
    /// Unplanned failovers in the window up to it, of its server or, if it ended a term, of any master.
    pub repeats: u32,
}
