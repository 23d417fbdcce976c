//! The http, tcp, plugin and host probes. A probe never fails: whatever goes wrong is what it found.

mod blocking;
mod deadline;
mod findings;
mod host;
mod http;
mod nagios;
mod plugin;
pub mod proxy;
mod resolve;
mod tcp;
mod tls;
mod web;

use std::path::PathBuf;
use std::sync::Arc;

use roost_model::{CheckKind, CheckSpec, CheckStatus, Observation};

use self::deadline::Deadline;
pub use self::host::facts;
pub use self::web::{Answer, Document, fetch, fetch_document};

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
        let Self { spec, plugin_dirs, host } = self;
        let deadline = Deadline::after(spec.timeout());
        let probing = async {
            match spec.kind {
                CheckKind::Http => http::probe(spec, deadline).await,
                CheckKind::Tcp => tcp::probe(spec, deadline).await,
                CheckKind::Plugin => {
                    let running = plugin::probe(&spec.target, plugin_dirs);
                    deadline.limit("waiting for the plugin", running).await
                }
                CheckKind::Host => deadline.limit("reading the host", host.probe(spec)).await,
            }
        };
        let failed = |cause| Observation::new(CheckStatus::Critical, cause);
        Box::pin(probing).await.unwrap_or_else(failed).bounded()
    }
}
