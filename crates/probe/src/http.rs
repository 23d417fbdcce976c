//! One GET on a connection of its own: status, body, latency and certificate.

use std::time::Instant;

use http_body_util::{BodyExt, Empty};
use hyper::body::Bytes;
use hyper::header::{ACCEPT, CONNECTION, HOST, USER_AGENT};
use hyper::{Request, StatusCode};
use hyper_util::rt::TokioIo;
use roost_model::{CheckSpec, CheckStatus, Observation, Thresholds, VERSION};
use tokio::io::{AsyncRead, AsyncWrite};
use url::{Position, Url};

use crate::{Findings, tcp, tls};

/// No more of a body is read.
const LONGEST_BODY: usize = 1024 * 1024;

pub async fn probe(spec: &CheckSpec) -> Observation {
    examine(spec).await.unwrap_or_else(|failure| Observation::new(CheckStatus::Critical, failure))
}

async fn examine(spec: &CheckSpec) -> Result<Observation, String> {
    let url =
        Url::parse(&spec.target).map_err(|error| format!("the target is not a URL: {error}"))?;
    let (host, port) =
        url.host_str().zip(url.port_or_known_default()).ok_or("the target names no host")?;

    let started = Instant::now();
    let stream = tcp::connect(&format!("{host}:{port}")).await?;
    let (answer, days_left) = if url.scheme() == "https" {
        let (stream, days_left) = tls::secure(stream, host).await?;
        (get(stream, &url).await, days_left)
    } else {
        (get(stream, &url).await, None)
    };
    let (status, body) =
        answer.map_err(|error| format!("no HTTP answer from {host}:{port}: {error}"))?;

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
    if let Some(days) = days_left {
        let status = spec
            .certificate_days
            .unwrap_or(Thresholds::CERTIFICATE_DAYS)
            .status(|limit| days <= limit);
        findings.say(status, format!("the certificate expires in {days:.1} days"));
        findings.measure("certificate", days, "d");
    }
    Ok(findings.conclude())
}

async fn get(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    url: &Url,
) -> Result<(StatusCode, Vec<u8>), Box<dyn std::error::Error + Send + Sync>> {
    let request = Request::get(&url[Position::BeforePath..Position::AfterQuery])
        .header(HOST, &url[Position::BeforeHost..Position::AfterPort])
        .header(USER_AGENT, format!("roost/{VERSION}"))
        .header(ACCEPT, "*/*")
        .header(CONNECTION, "close")
        .body(Empty::<Bytes>::new())?;
    let (mut sender, connection) =
        hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
    let exchange = async {
        let mut response = sender.send_request(request).await?;
        let mut body = Vec::new();
        while body.len() < LONGEST_BODY
            && let Some(frame) = response.frame().await
        {
            body.extend_from_slice(frame?.data_ref().map_or(&[], |data| data));
        }
        Ok((response.status(), body))
    };
    // The connection is driven here and not on a task of its own, so a timeout closes it. Its errors
    // reach the exchange.
    let driven = async {
        let _ = connection.await;
        std::future::pending().await
    };
    tokio::select! {
        answer = exchange => answer,
        never = driven => never,
    }
}
