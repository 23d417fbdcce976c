//! Whether a port takes a connection, and how soon.

use std::time::Instant;

use roost_model::{CheckSpec, CheckStatus, Observation};
use tokio::net::TcpStream;

use crate::Findings;

pub async fn probe(spec: &CheckSpec) -> Observation {
    let started = Instant::now();
    if let Err(failure) = connect(&spec.target).await {
        return Observation::new(CheckStatus::Critical, failure);
    }
    let mut findings = Findings::default();
    findings.say(CheckStatus::Ok, format!("connected to {}", spec.target));
    findings.latency(started.elapsed(), spec);
    findings.conclude()
}

pub async fn connect(authority: &str) -> Result<TcpStream, String> {
    TcpStream::connect(authority)
        .await
        .map_err(|error| format!("cannot connect to {authority}: {error}"))
}
