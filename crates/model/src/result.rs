//! What checks produce, and the account of its delivery.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::word::word_enum;
use crate::words::one_line;
use crate::{CheckName, Time};

const LONGEST_NAME: usize = 64;

word_enum! {
    /// What a run of a check found, from best to worst.
    CheckStatus {
        Ok = "ok",
        Unknown = "unknown",
        Warning = "warning",
        Critical = "critical",
    }
}

/// What one probe found.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Observation {
    pub status: CheckStatus,
    /// One line of up to 500 characters.
    pub output: String,
    /// Up to 32 numbers that the probe measured.
    #[serde(default)]
    pub metrics: Vec<Metric>,
}

impl Observation {
    pub const MOST_METRICS: usize = 32;

    pub fn new(status: CheckStatus, output: impl Into<String>) -> Self {
        Self { status, output: output.into(), metrics: Vec::new() }
    }

    /// Cuts it down to its limits. A probe does this, and a server does not rely on that.
    pub fn bounded(mut self) -> Self {
        self.output = one_line(&self.output, 500);
        self.metrics.retain(|metric| metric.value.is_finite());
        self.metrics.truncate(Self::MOST_METRICS);
        // Plots and Prometheus know a metric by its name, so a namesake would be read in its place.
        let mut taken = BTreeSet::new();
        for Metric { name, unit, .. } in &mut self.metrics {
            let mut unique = shortened(name, LONGEST_NAME);
            let mut nth = 1;
            while !taken.insert(unique.clone()) {
                nth += 1;
                unique = shortened(&format!("{name} ({nth})"), LONGEST_NAME);
            }
            (*name, *unit) = (unique, one_line(unit, 12));
        }
        self
    }
}

/// One line of at most `longest` characters. The middle goes, since long paths differ at their ends.
fn shortened(name: &str, longest: usize) -> String {
    let length = name.chars().count();
    if length <= longest {
        return one_line(name, longest);
    }
    let tail: String = name.chars().skip(length - longest / 2).collect();
    one_line(name, longest - longest / 2) + &one_line(&tail, longest)
}

/// One number that a probe measured.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Metric {
    pub name: String,
    pub value: f64,
    /// Such as `ms`, `%` or `B`; empty for a plain number.
    pub unit: String,
}

/// What one run of a check on an agent produced.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CheckResult {
    /// Counts all of an agent's results, of every check, from 1.
    pub seq: u64,
    pub check: CheckName,
    /// When the run began, on the agent's clock.
    pub at: Time,
    #[serde(flatten)]
    pub observation: Observation,
}

/// Which of an agent's results are wanted.
#[derive(Debug, Clone, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ResultQuery {
    /// Those of one check, even a deleted one; all by default.
    pub check: Option<CheckName>,
}

/// What became of an agent's results, as of its last report.
///
/// An agent numbers each result, syncs it to its spool and sends it in order, and the server acknowledges it only
/// after the commit. A result is therefore stored exactly once, whatever crashes. A probe that is under way when
/// its agent is killed has no result. After an outage, the agent sends the current state of every check first, and
/// then the backlog.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct DeliveryLedger {
    /// The sum of `stored`, `spooled` and `dropped`.
    pub produced: u64,
    /// Committed to the database, whether or not the retention has since purged them.
    pub stored: u64,
    /// Waiting on the agent's disk.
    pub spooled: u64,
    /// Lost for good, because the spool was full, could not be written, or was damaged or deleted.
    pub dropped: u64,
    pub last_drop: Option<Time>,
    pub as_of: Option<Time>,
}

/// What an agent reports of its host, each time it connects.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct HostFacts {
    pub host_name: String,
    pub os: String,
    pub kernel: String,
    pub architecture: String,
    pub cpus: u32,
    pub memory_bytes: u64,
    pub booted_at: Time,
}

/// How large the cloud's database is, and how fast it grows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct DatabaseSize {
    pub bytes: u64,
    /// The change over `growth_span_ms`; null until the master has measured it a minute ago or more.
    pub growth_bytes: Option<i64>,
    /// Up to a day.
    pub growth_span_ms: Option<u64>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_metrics_share_a_name() {
        let long = "x".repeat(70);
        let names = ["a".into(), "a".into(), format!("{long}/one"), format!("{long}/two")];
        let metrics = names.map(|name| Metric { name, value: 1.0, unit: String::new() }).into();
        let bounded = Observation { metrics, ..Observation::new(CheckStatus::Ok, "") }.bounded();

        let names: Vec<_> = bounded.metrics.iter().map(|metric| metric.name.as_str()).collect();
        let cut = format!("{}…{}", &long[..31], &long[..28]);
        assert_eq!(names, ["a", "a (2)", &format!("{cut}/one"), &format!("{cut}/two")]);
        assert_eq!(bounded.clone().bounded(), bounded);
    }
}
