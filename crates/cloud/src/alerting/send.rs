//! One attempt to reach a destination. Whatever a check or a user has written stays text.

use std::time::Duration;

use hmac::{Hmac, KeyInit, Mac};
use roost_engine::alerting::SendFailure;
use roost_model::words::{one_line, span};
use roost_model::{DestinationKind, Notice, web_url};
use roost_state::rows::Transport;
use roost_state::secrets::sendable_headers;
use roost_store::Result;
use serde_json::{Value, json};
use sha2::Sha256;

use super::mail::send_mail;
use super::messages::slack_text;
use super::sent::Sent;
use super::{alertmanager, pagerduty};
use crate::node::Node;
use crate::supervisor::Failure;

pub const DEADLINE: Duration = Duration::from_secs(10);
/// A mail server may scan a message before it confirms it. Giving up meanwhile would send it twice.
const MAIL_DEADLINE: Duration = Duration::from_mins(2);
const LONGEST_RETRY_AFTER: Duration = Duration::from_hours(1);
/// With more incidents than this waiting, people get them all in one message.
const MOST_MESSAGES: usize = 5;

/// How many of the notices that are `waiting` make one message to a kind of destination.
pub fn per_message(kind: DestinationKind, waiting: usize) -> usize {
    match kind {
        DestinationKind::Alertmanager => waiting,
        DestinationKind::Slack | DestinationKind::Email if waiting > MOST_MESSAGES => waiting,
        _ => 1,
    }
}

/// How long an attempt from the outbox may take.
pub fn deadline(kind: DestinationKind) -> Duration {
    if kind == DestinationKind::Email { MAIL_DEADLINE } else { DEADLINE }
}

/// Sends notices, as many as [`per_message`] allows, as one message.
pub async fn send(
    node: &Node,
    transport: &Transport,
    notices: &[&Notice],
    deadline: Duration,
) -> Sent {
    let attempt = async {
        let first = notices.first().ok_or("there is nothing to send")?;
        let body = match transport.kind {
            DestinationKind::Email => return send_mail(transport, notices).await,
            DestinationKind::Webhook => serde_json::to_vec(first)?,
            DestinationKind::Slack => json!({"text": slack_text(notices)}).to_string().into(),
            DestinationKind::PagerDuty => {
                let key = transport.secret.as_ref().ok_or("it has no routing key")?;
                pagerduty::event(key.expose(), first).to_string().into()
            }
            DestinationKind::Alertmanager => {
                Value::from_iter(notices.iter().map(|it| alertmanager::alert(it, node.now())))
                    .to_string()
                    .into()
            }
        };
        post(node, transport, body).await
    };
    match tokio::time::timeout(deadline, Box::pin(attempt)).await {
        Ok(sent) => sent.unwrap_or_else(|fault| Sent::failed(SendFailure::Passing, fault)),
        Err(_) => Sent::failed(SendFailure::Passing, format!("no answer in {}", span(deadline))),
    }
}

async fn post(node: &Node, transport: &Transport, body: Vec<u8>) -> Result<Sent, Failure> {
    let mut headers = vec![("content-type", "application/json".to_owned())];
    let further = sendable_headers(&node.state(), transport)?;
    headers.extend(further.iter().map(|(name, value)| (name.as_str(), value.clone())));
    // PagerDuty's secret is its routing key, which is in the body.
    if let Some(secret) =
        transport.secret.as_ref().filter(|_| transport.kind != DestinationKind::PagerDuty)
    {
        let signature = Hmac::<Sha256>::new_from_slice(secret.expose().as_bytes())?
            .chain_update(&body)
            .finalize();
        headers
            .push(("roost-signature", format!("sha256={}", hex::encode(signature.into_bytes()))));
    }
    let url = web_url(transport.url.expose())?;
    let target = match transport.kind {
        DestinationKind::Alertmanager => alertmanager::alerts_url(url.clone()),
        _ => url.clone(),
    };
    let answer = roost_probe::fetch(&target, &headers, Some(body)).await?;
    let failure = match answer.status.as_u16() {
        200..300 => None,
        408 | 429 | 500.. => Some(SendFailure::Passing),
        _ => Some(SendFailure::Refusal),
    };
    // An error page often repeats the path that was asked for, which is the secret of many a webhook.
    let mut body = String::from_utf8_lossy(&answer.body).into_owned();
    let parts = url.path().split('/').chain(url.query().unwrap_or_default().split(['&', '=']));
    let parts = parts.chain(transport.secret.as_ref().map(|key| key.expose()));
    let parts = parts.chain(further.values().flat_map(|value| value.split(' ')));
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
