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

    /// Judges and measures a percentage. The `remark` follows it in the output.
    pub fn percent(&mut self, name: &str, value: f64, thresholds: Thresholds, remark: &str) {
        self.say(thresholds.status(|limit| value >= limit), format!("{name} {value:.0}%{remark}"));
        self.measure(name, value, "%");
    }

    pub fn latency(&mut self, took: Duration, spec: &CheckSpec) {
        let ms = took.as_secs_f64() * 1_000.0;
        self.say(
            spec.latency_ms.unwrap_or_default().status(|limit| ms >= limit),
            format!("took {ms:.1} ms"),
        );
        self.measure("latency", ms, "ms");
    }

    pub fn conclude(mut self) -> Observation {
        self.parts.sort_by_key(|(status, _)| Reverse(*status));
        let status = self.parts.first().map_or(CheckStatus::Unknown, |(status, _)| *status);
        let texts: Vec<_> = self.parts.into_iter().map(|(_, text)| text).collect();
        Observation { status, output: texts.join(", "), metrics: self.metrics }
    }
}
