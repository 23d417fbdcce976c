//! Gathers what a probe finds. The worst finding gives the status, and leads the output.

use std::cmp::Reverse;
use std::time::Duration;

use roost_model::{CheckSpec, CheckStatus, Metric, Observation, Thresholds};

#[derive(Debug, Default)]
pub struct Findings {
    parts: Vec<(CheckStatus, String)>,
    metrics: Vec<Metric>,
}

impl Findings {
    pub fn say(&mut self, status: CheckStatus, text: String) {
        self.parts.push((status, text));
    }

    pub fn measure(&mut self, name: &str, value: f64, unit: &str) {
        self.metrics.push(Metric {
            name: name.to_owned(),
            value: (value * 100.0).round() / 100.0,
            unit: unit.to_owned(),
        });
    }

    /// Says `text` of a value that should stay low, and names the threshold if it has reached one.
    pub fn judge(&mut self, text: String, value: f64, thresholds: Thresholds, unit: &str) {
        let status = thresholds.status(|limit| value >= limit);
        let reached = match status {
            CheckStatus::Critical => thresholds.critical,
            CheckStatus::Warning => thresholds.warning,
            CheckStatus::Ok | CheckStatus::Unknown => None,
        };
        let why = reached.map(|limit| format!(" ({status} at {limit}{unit})"));
        self.say(status, text + why.as_deref().unwrap_or_default());
    }

    /// Judges and measures a percentage. The `remark` follows it in the output.
    pub fn percent(&mut self, name: &str, value: f64, thresholds: Thresholds, remark: &str) {
        self.judge(format!("{name} {value:.0}%{remark}"), value, thresholds, "%");
        self.measure(name, value, "%");
    }

    pub fn latency(&mut self, took: Duration, spec: &CheckSpec) {
        let ms = took.as_secs_f64() * 1_000.0;
        self.judge(format!("took {ms:.1} ms"), ms, spec.latency_ms.unwrap_or_default(), " ms");
        self.measure("latency", ms, "ms");
    }

    pub fn conclude(mut self) -> Observation {
        self.parts.sort_by_key(|(status, _)| Reverse(*status));
        let status = self.parts.first().map_or(CheckStatus::Unknown, |(status, _)| *status);
        let texts: Vec<_> = self.parts.into_iter().map(|(_, text)| text).collect();
        Observation { status, output: texts.join(", "), metrics: self.metrics }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_names_the_threshold_that_it_has_reached() {
        let mut findings = Findings::default();
        findings.percent("memory", 12.0, Thresholds::MEMORY_PERCENT, "");
        findings.percent("cpu", 100.0, Thresholds::CPU_PERCENT, "");
        findings.percent("disk /", 96.0, Thresholds::DISK_PERCENT, "");
        assert_eq!(
            findings.conclude().output,
            "disk / 96% (critical at 95%), cpu 100% (warning at 90%), memory 12%"
        );
    }
}
