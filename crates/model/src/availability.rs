//! Availability: how much of a range of time something was up, down, in maintenance, or not known of.

use std::fmt;
use std::ops::Range;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use crate::word::word_enum;
use crate::words::measured;
use crate::{Problem, ServerName, Time, Window, millis};

/// Which range of time is wanted. With nothing given, it is the last day.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RangeQuery {
    /// A time such as `2027-01-05T03:12:00Z`, `03:12` or `2h ago`. The default is one `window` before `to`.
    pub from: Option<String>,
    /// The default is the present.
    pub to: Option<String>,
    /// The zone of a time that names none, such as `Europe/Berlin`. The default is UTC.
    pub zone: Option<String>,
    /// How long the range is if `from` is left out. The default is a day.
    #[param(inline)]
    pub window: Option<Window>,
}

/// The range of time that an answer is about.
///
/// A range that reaches beyond the record is cut to fit. One that lies wholly before the oldest record, or in the
/// future, is refused with the range that exists.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Coverage {
    pub from: Time,
    pub to: Time,
    /// Set if this is less than was asked for. It names the range that is on record.
    pub note: Option<String>,
}

impl Coverage {
    /// The part of a range that is on record. A range that lies wholly outside is refused.
    pub fn of(
        Range { start: from, end: to }: Range<Time>,
        record: RecordedRange,
    ) -> Result<Self, Problem> {
        let RecordedRange { oldest, now } = record;
        if from > now {
            return Err(record.refusal("The record", from));
        } else if to < oldest {
            return Err(record.refusal("The record", to));
        } else if to < from {
            return Err(Problem::invalid(format!(
                "The range ends at {to}, before it begins at {from}."
            )));
        }
        let note = (from < oldest || to > now).then(|| {
            format!(
                "Only part of the range is on record. The record reaches from {oldest} to {now}."
            )
        });
        Ok(Self { from: from.max(oldest), to: to.min(now), note })
    }
}

/// The times of which there is a record.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct RecordedRange {
    pub oldest: Time,
    pub now: Time,
}

impl RecordedRange {
    /// Refuses a time outside this range. `record` is what the range is of, such as "The timeline".
    pub fn refusal(self, record: &str, time: Time) -> Problem {
        let Self { oldest, now } = self;
        let place = if time > now { "in the future" } else { "before the oldest record" };
        let detail = format!("{time} is {place}. {record} reaches from {oldest} to {now}.");
        Problem::new(400, "out-of-range", "There is no record of that time", detail)
    }
}

word_enum! {
    /// What the rows of an availability report are.
    AvailabilityBy {
        Agent = "agent",
        Group = "group",
        Server = "server",
        Check = "check",
    }
}

impl AvailabilityBy {
    /// What a reader must know to read such rows.
    pub const fn remark(self) -> Option<&'static str> {
        match self {
            Self::Agent | Self::Server => None,
            Self::Group => Some("The times of a group are summed over its agents."),
            Self::Check => Some(
                "A check that agents run is down while it has a critical alert, and its times are summed over them.",
            ),
        }
    }
}

/// Which availability report is wanted.
#[derive(Debug, Clone, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct AvailabilityQuery {
    /// By agent, unless this says otherwise.
    #[param(inline)]
    pub by: Option<AvailabilityBy>,
    /// Count only the agents that this search finds, such as `env=prod`. It leaves servers and monitors as they are.
    pub q: Option<String>,
}

/// How one agent, group, server or check spent a range of time.
///
/// Each moment in which it existed is counted once, as up, down, planned or unknown.
///
/// | Row | Down | Planned | Unknown |
/// |---|---|---|---|
/// | Agent | It had no server, or was not running | It lost its server to a maintenance that was still going on, or a window covered its `agent_down` alert | There was a blackout, in which it kept its link |
/// | Server | Its mode was down | It was in maintenance, running or not, or a window covered it | There was a blackout, in which it was not judged dead |
/// | Check on agents | It had a critical alert on an agent | A window covered that alert | The agent had no server, the alert was `unknown`, or there was a blackout |
/// | Monitor | Its status was critical | A window covered its alert | Its status was unknown, or there was a blackout |
///
/// The figures of a group, and of a check on agents, are sums over its agents. A server that dies is down from its
/// last sign of life, which is up to a second before it died. If it died in a blackout that another server ran
/// through, it is down from the end of the blackout. An alert is downtime only while it is critical, and silencing
/// it makes no time planned.
///
/// A window counts as it was when it ran, even if it has since been deleted. If it ran while there was no master, the
/// next master records it from its schedule. If it was edited or deleted before then, only what followed its last
/// edit is recorded.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Availability {
    pub name: String,
    /// `up_ms` out of `up_ms` and `down_ms` together; null if both are 0.
    pub percent: Option<f64>,
    pub up_ms: u64,
    /// Downtime that nobody planned.
    pub down_ms: u64,
    /// Downtime in a maintenance or a maintenance window.
    pub planned_ms: u64,
    /// Time of which the record cannot tell.
    pub unknown_ms: u64,
    /// The time without a server, planned or not. Null for servers and checks.
    pub dark_ms: Option<u64>,
    /// How many outages `down_ms` has, and the longest of them. Unknown time neither ends an outage nor adds to it.
    pub outage_count: u64,
    pub longest_outage_ms: u64,
    /// It is an agent that has been removed, and no other has its name now.
    #[serde(default)]
    pub removed: bool,
}

impl Availability {
    /// "99.982%". It is rounded down, so that only what was never down reads "100%".
    pub fn percent_in_words(&self) -> Option<String> {
        let known = u128::from(self.up_ms) + u128::from(self.down_ms);
        let thousandths = (u128::from(self.up_ms) * 100_000).checked_div(known)?;
        Some(match (thousandths / 1_000, thousandths % 1_000) {
            (whole, 0) => format!("{whole}%"),
            (whole, rest) => format!("{whole}.{rest:03}%"),
        })
    }
}

/// One page of an availability report, with the least available first.
///
/// The report has the groups, servers and checks that exist now, each from when it was created. An agent counts from
/// its first connection until its removal, so removing a dead host does not change the past. An ephemeral agent that
/// stops cleanly counts only until then. Agents that had the same name share a row.
///
/// Groups, labels and the queries of checks count as they are now. A removed agent has the group and labels that it
/// last had. Version 0.1.0 recorded neither removals nor changes of severity, so the agents that it removed are left
/// out, and its alerts count with their last severity.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct AvailabilityReport {
    #[serde(flatten)]
    pub coverage: Coverage,
    pub items: Vec<Availability>,
    /// How many items there are on all pages.
    pub total: usize,
    /// The sum of all of them.
    pub overall: Availability,
    pub blackouts: Vec<Blackout>,
}

/// One agent's availability, with each time that it was without a server.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct AgentAvailability {
    #[serde(flatten)]
    pub availability: Availability,
    #[serde(flatten)]
    pub coverage: Coverage,
    /// Those that reach into the range, oldest first, each with its whole length.
    pub outages: Vec<Outage>,
}

/// One time that an agent was without a server.
///
/// If the agent was killed, the outage began when its link ended. If it fell silent, as when its host is paused, the
/// outage began when its next beat was due. If it was paused when its server died, the outage began at that server's
/// last sign of life.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Outage {
    pub began_at: Time,
    /// Null while it lasts.
    pub ended_at: Option<Time>,
    /// It may have begun up to this much earlier, since the agent only fell silent.
    pub unknown_ms: u64,
    /// The server that it lost.
    pub server: ServerName,
}

/// A time of 4 s or more in which no server wrote to the database, because all of them were down or the database was.
///
/// The first server that is back records it as an event. If servers die together, none of them is given the lease, so
/// the history shows one gap and then one new term.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Blackout {
    /// The last sign of a server before it. It began up to a heartbeat later.
    pub began_at: Time,
    /// The first heartbeat after it.
    pub ended_at: Time,
}

impl Blackout {
    /// Whether a server with this last sign of life had missed no heartbeat before it, and so may have run on.
    pub fn follows_closely(self, last_sign: Time) -> bool {
        self.began_at.since(last_sign) <= Duration::from_secs(2)
    }
}

impl fmt::Display for Blackout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let length = measured(millis(self.ended_at.since(self.began_at)));
        let [from, to] = [self.began_at, self.ended_at].map(Time::time_of_day);
        write!(f, "No server wrote to the database for {length}, from {from} to {to}.")
    }
}

/// What an incident report is about: a failover, an incident, or else a range of time.
#[derive(Debug, Clone, Copy, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct IncidentReportQuery {
    /// The id of a failover, in place of a range.
    pub failover: Option<i64>,
    /// The id of an incident, in place of a range.
    pub incident: Option<Uuid>,
}
