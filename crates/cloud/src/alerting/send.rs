//! One attempt to reach a destination. Whatever a check or a user has written stays text.

use std::time::Duration;

use hmac::{Hmac, KeyInit, Mac};
use roost_engine::alerting::SendFailure;
use roost_model::words::{one_line, span};
use roost_model::{DestinationKind, Notice, web_url};
use roost_state::rows::Transport;
use roost_store::Result;
use sha2::Sha256;

use super::mail::send_mail;
use super::sent::{Sent, heading, line};
use crate::supervisor::Failure;

pub const DEADLINE: Duration = Duration::from_secs(10);
/// A mail server may scan a message before it confirms it. Giving up meanwhile would send it twice.
const MAIL_DEADLINE: Duration = Duration::from_mins(2);
const LONGEST_RETRY_AFTER: Duration = Duration::from_hours(1);
/// Slack cuts a message off at 40,000 characters, and people stop reading long before.
const SLACK_LINES: usize = 40;

/// How many notices make one message to a kind of destination.
pub fn capacity(kind: DestinationKind) -> u32 {
    if kind == DestinationKind::Webhook { 1 } else { 500 }
}

/// How long an attempt from the outbox may take.
pub fn deadline(kind: DestinationKind) -> Duration {
    if kind == DestinationKind::Email { MAIL_DEADLINE } else { DEADLINE }
}

/// Sends notices, no more than its [`capacity`], as one message.
pub async fn send(transport: &Transport, notices: &[&Notice], deadline: Duration) -> Sent {
    let attempt = async {
        match transport.kind {
            DestinationKind::Webhook => {
                post(transport, serde_json::to_vec(&notices.first())?).await
            }
            DestinationKind::Slack => {
                post(
                    transport,
                    serde_json::to_vec(&serde_json::json!({"text": slack_text(notices)}))?,
                )
                .await
            }
            DestinationKind::Email => send_mail(transport, notices).await,
        }
    };
    match tokio::time::timeout(deadline, Box::pin(attempt)).await {
        Ok(sent) => sent.unwrap_or_else(|fault| Sent::failed(SendFailure::Passing, fault)),
        Err(_) => Sent::failed(SendFailure::Passing, format!("no answer in {}", span(deadline))),
    }
}

async fn post(transport: &Transport, body: Vec<u8>) -> Result<Sent, Failure> {
    let mut headers = vec![("content-type", "application/json".to_owned())];
    if let Some(secret) = &transport.secret {
        let signature = Hmac::<Sha256>::new_from_slice(secret.expose().as_bytes())?
            .chain_update(&body)
            .finalize();
        headers
            .push(("roost-signature", format!("sha256={}", hex::encode(signature.into_bytes()))));
    }
    let url = web_url(transport.url.expose())?;
    let answer = roost_probe::fetch(&url, &headers, Some(body)).await?;
    let failure = match answer.status.as_u16() {
        200..300 => None,
        408 | 429 | 500.. => Some(SendFailure::Passing),
        _ => Some(SendFailure::Refusal),
    };
    // An error page often repeats the path that was asked for, which is the secret of many a webhook.
    let mut body = String::from_utf8_lossy(&answer.body).into_owned();
    let parts = url.path().split('/').chain(url.query().unwrap_or_default().split(['&', '=']));
    let parts = parts.chain(transport.secret.as_ref().map(|key| key.expose()));
    for secret in parts.filter(|part| part.len() >= 6) {
        let decoded = percent_encoding::percent_decode_str(secret).decode_utf8_lossy();
        body = body.replace(secret, "…").replace(&*decoded, "…");
    }
    Ok(Sent {
        failure,
        status: format!("HTTP {}", answer.status),
        body: one_line(body.trim(), 200),
        retry_after: answer.retry_after.map(|wait| wait.min(LONGEST_RETRY_AFTER)),
    })
}

/// Slack takes `<…>` for a link or a mention, such as one of a whole channel.
fn slack_text(notices: &[&Notice]) -> String {
    let mut lines = vec![heading(notices)];
    if notices.len() > 1 {
        lines.extend(notices.iter().take(SLACK_LINES).map(|notice| line(notice)));
    }
    if notices.len() > SLACK_LINES {
        lines.push(format!("… and {} more", notices.len() - SLACK_LINES));
    }
    lines.join("\n").replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
