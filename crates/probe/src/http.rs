//! Sends a check's request, and judges the status, the body, the latency and the certificates.

mod charset;
mod compression;

use std::time::{Duration, SystemTime};

use reqwest::header::{CONTENT_ENCODING, CONTENT_TYPE};
use roost_model::{CheckSpec, CheckStatus, Observation, Thresholds};
use tokio::time::timeout;

use crate::deadline::Deadline;
use crate::findings::Findings;
use crate::resolve;
use crate::tls::{Expiry, Trusted};
use crate::web::{BodyFault, Reply, Request};

/// No more of a body is read, and no more is unpacked from one that is compressed.
const LONGEST_BODY: usize = 1024 * 1024;
/// How long a body that the check does not need is watched, in case it breaks off.
const GLANCE: Duration = Duration::from_millis(250);
/// How often a body that is still arriving is searched.
const SEARCH_EVERY: Duration = Duration::from_millis(50);

pub async fn probe(spec: &CheckSpec, deadline: Deadline) -> Result<Observation, String> {
    let request = request(spec)?;
    let authority = request.authority();
    let resolving = resolve::addresses(&authority);
    let addresses = deadline.limit(&format!("resolving {authority}"), resolving).await??;
    let sending = request.send(&addresses, deadline.remaining());
    let mut reply = deadline.limit(&format!("waiting for {authority}"), sending).await??;

    let (took, body) = match &spec.body_contains {
        Some(wanted) => {
            let doing = format!("waiting for {wanted:?} in the body");
            let found = deadline.limit(&doing, search(&mut reply, wanted)).await.flatten();
            (deadline.elapsed(), found)
        }
        None => {
            (deadline.elapsed(), watch_body(&mut reply, GLANCE.min(deadline.remaining())).await)
        }
    };

    let mut findings = Findings::default();
    let status = reply.status();
    match spec.expect_status {
        Some(expected) if status != expected => {
            findings.say(CheckStatus::Critical, format!("HTTP {status}, not {expected}"))
        }
        None if status.as_u16() >= 400 => {
            findings.say(CheckStatus::Critical, format!("HTTP {status}"))
        }
        _ => findings.say(CheckStatus::Ok, format!("HTTP {status}")),
    }
    findings.latency(took, spec);
    if let Err(fault) = body {
        findings.say(CheckStatus::Critical, fault);
    }
    if let Some(Expiry { certificate, at }) = reply.expiry {
        let days =
            at.duration_since(SystemTime::now()).unwrap_or_default().as_secs_f64() / 86_400.0;
        let thresholds = spec.certificate_days.unwrap_or(Thresholds::CERTIFICATE_DAYS);
        let status = thresholds.status(|limit| days <= limit);
        findings.say(status, format!("{certificate} expires in {days:.1} days"));
        findings.measure("certificate", days, "d");
    }
    Ok(findings.conclude())
}

/// What curl sends when it is given the same.
fn request(spec: &CheckSpec) -> Result<Request<'_>, String> {
    let given = spec.headers.iter().flatten();
    let mut headers: Vec<_> = given.map(|(name, value)| (name.as_str(), value.as_str())).collect();
    let has_type = headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("content-type"));
    if spec.body.is_some() && !has_type {
        headers.push(("content-type", "application/x-www-form-urlencoded"));
    }
    let (user, password) = (spec.username.as_deref(), spec.password.as_deref());
    Ok(Request {
        method: spec.method().parse().map_err(|_| "the method is not valid")?,
        url: roost_model::web_url(&spec.target).map_err(|fault| format!("the target {fault}"))?,
        headers,
        capitalizes_headers: true,
        credentials: user.or(password).map(|_| (user.unwrap_or(""), password.unwrap_or(""))),
        body: spec.body.clone().map(String::into_bytes),
        trusted: spec.ca_certificate.as_deref().map_or(Ok(Trusted::system()), Trusted::from_pem)?,
        proxy: None,
    })
}

/// A stream may go on for ever, but a server that dies in mid-answer is not well.
async fn watch_body(reply: &mut Reply, patience: Duration) -> Result<(), String> {
    match timeout(patience, reply.read(LONGEST_BODY)).await {
        Ok(Err(fault @ BodyFault::BrokeOff)) => Err(fault.to_string()),
        _ => Ok(()),
    }
}

/// Reads until the body is known to hold the text, or to lack it.
async fn search(reply: &mut Reply, wanted: &str) -> Result<(), String> {
    loop {
        let searched = reply.body().len();
        match timeout(SEARCH_EVERY, reply.read(LONGEST_BODY)).await {
            Ok(Ok(())) if holds(reply, wanted)? => return Ok(()),
            Ok(Ok(())) => return Err(format!("the body lacks {wanted:?}")),
            Ok(Err(fault)) => return Err(fault.to_string()),
            Err(_) if reply.body().len() > searched && holds(reply, wanted)? => return Ok(()),
            Err(_still_arriving) => {}
        }
    }
}

fn holds(reply: &Reply, wanted: &str) -> Result<bool, String> {
    let header = |name| reply.header(name).unwrap_or_default();
    let page = compression::unpack(reply.body(), &header(CONTENT_ENCODING), LONGEST_BODY)?;
    // Many a page is UTF-8 whatever it claims, and curl shows that as it is.
    Ok(String::from_utf8_lossy(&page).contains(wanted)
        || charset::decode(&page, &header(CONTENT_TYPE)).contains(wanted))
}
