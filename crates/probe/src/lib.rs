//! The http, tcp, plugin and host probes. A probe never fails: whatever goes wrong is what it found.

mod host;
mod http;
mod nagios;
mod plugin;
mod tcp;
mod tls;
mod web;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use roost_model::words::span;
use roost_model::{CheckKind, CheckSpec, CheckStatus, Metric, Observation};

pub use self::host::facts;
pub use self::web::{Answer, fetch, web_url};

/// One check, ready to be run again and again.
#[derive(Debug)]
pub struct Probe {
    spec: CheckSpec,
    /// The only folders that a plugin may come from.
    plugin_dirs: Arc<[PathBuf]>,
    host: host::Sampler,
}

impl Probe {
    pub fn new(spec: CheckSpec, plugin_dirs: Arc<[PathBuf]>) -> Self {
        Self { spec, plugin_dirs, host: host::Sampler::default() }
    }

    /// Probes exactly once, with no retry, and within the check's timeout.
    pub async fn run(&mut self) -> Observation {
        let spec = &self.spec;
        let probing = async {
            match spec.kind {
                CheckKind::Http => http::probe(spec).await,
                CheckKind::Tcp => tcp::probe(spec).await,
                CheckKind::Plugin => plugin::probe(&spec.target, &self.plugin_dirs).await,
                CheckKind::Host => self.host.probe(spec).await,
            }
        };
        let late = |_| {
            Observation::new(
                CheckStatus::Critical,
                format!("timed out after {}", span(spec.timeout())),
            )
        };
        tokio::time::timeout(spec.timeout(), Box::pin(probing)).await.unwrap_or_else(late).bounded()
    }
}

/// Gathers what a probe finds. The worst finding gives the status, and leads the output.
#[derive(Debug, Default)]
struct Findings {
    parts: Vec<(CheckStatus, String)>,
    metrics: Vec<Metric>,
}

impl Findings {
    fn say(&mut self, status: CheckStatus, text: String) {
        self.parts.push((status, text));
    }

    fn measure(&mut self, name: impl Into<String>, value: f64, unit: &str) {
        self.metrics.push(Metric {
            name: name.into(),
            value: (value * 100.0).round() / 100.0,
            unit: unit.to_owned(),
        });
    }

    fn latency(&mut self, took: Duration, spec: &CheckSpec) {
        let ms = took.as_secs_f64() * 1_000.0;
        self.say(
            spec.latency_ms.unwrap_or_default().status(|limit| ms >= limit),
            format!("took {ms:.1} ms"),
        );
        self.measure("latency", ms, "ms");
    }

    fn conclude(mut self) -> Observation {
        self.parts.sort_by_key(|(status, _)| std::cmp::Reverse(*status));
        let status = self.parts.first().map_or(CheckStatus::Unknown, |(status, _)| *status);
        let texts: Vec<_> = self.parts.into_iter().map(|(_, text)| text).collect();
        Observation { status, output: texts.join(", "), metrics: self.metrics }
    }
}
