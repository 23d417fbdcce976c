//! One GET on a connection of its own: status, body, latency and certificate.

use std::time::Instant;

use roost_model::{CheckSpec, CheckStatus, Observation, Thresholds};

use crate::Findings;
use crate::web::{Answer, fetch, web_url};

pub async fn probe(spec: &CheckSpec) -> Observation {
    examine(spec).await.unwrap_or_else(|failure| Observation::new(CheckStatus::Critical, failure))
}

async fn examine(spec: &CheckSpec) -> Result<Observation, String> {
    let url = web_url(&spec.target).map_err(|fault| format!("the target {fault}"))?;
    let started = Instant::now();
    let Answer { status, body, certificate_days } = fetch(&url, &[], None).await?;

    let mut findings = Findings::default();
    match spec.expect_status {
        Some(expected) if status != expected => {
            findings.say(CheckStatus::Critical, format!("HTTP {status}, not {expected}"))
        }
        None if status.as_u16() >= 400 => {
            findings.say(CheckStatus::Critical, format!("HTTP {status}"))
        }
        _ => findings.say(CheckStatus::Ok, format!("HTTP {status}")),
    }
    findings.latency(started.elapsed(), spec);
    if let Some(wanted) =
        spec.body_contains.as_ref().filter(|text| !String::from_utf8_lossy(&body).contains(*text))
    {
        findings.say(CheckStatus::Critical, format!("the body lacks {wanted:?}"));
    }
    if let Some(days) = certificate_days {
        let status = spec
            .certificate_days
            .unwrap_or(Thresholds::CERTIFICATE_DAYS)
            .status(|limit| days <= limit);
        findings.say(status, format!("the certificate expires in {days:.1} days"));
        findings.measure("certificate", days, "d");
    }
    Ok(findings.conclude())
}
