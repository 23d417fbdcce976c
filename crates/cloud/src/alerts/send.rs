//! One attempt to reach a destination. Whatever a check or a user has written stays text.

use std::fmt;
use std::time::Duration;

use hmac::{Hmac, KeyInit, Mac};
use lettre::message::header::ContentType;
use lettre::{AsyncSmtpTransport, AsyncTransport, Message, Tokio1Executor};
use roost_engine::alerting::Setback;
use roost_model::words::{count, one_line, span};
use roost_model::{
    AlertKind, AlertState, AlertSubject, CheckStatus, DestinationKind, Notice, Secret, Time,
};
use roost_store::Reach;
use sha2::Sha256;
use uuid::Uuid;

const DEADLINE: Duration = Duration::from_secs(10);
/// Slack cuts a message off at 40,000 characters, and people stop reading long before.
const SLACK_LINES: usize = 40;

/// What a destination answered.
#[derive(Debug)]
pub struct Sent {
    /// `None` if it took the message.
    pub setback: Option<Setback>,
    pub status: String,
    /// The beginning of an HTTP answer's body.
    body: String,
}

impl Sent {
    pub fn failed(setback: Setback, cause: impl ToString) -> Self {
        Self {
            setback: Some(setback),
            status: one_line(&cause.to_string(), 200),
            body: String::new(),
        }
    }
}

impl fmt::Display for Sent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.body.as_str() {
            "" => f.write_str(&self.status),
            body => write!(f, "{}: {body}", self.status),
        }
    }
}

/// A notice that has no alert behind it.
pub fn lone_notice(kind: AlertKind, severity: CheckStatus, summary: String, at: Time) -> Notice {
    let (id, alert_id) = (Uuid::new_v4(), Uuid::new_v4());
    Notice {
        id,
        alert_id,
        state: AlertState::Firing,
        summary,
        severity,
        subject: AlertSubject::of(kind),
        at,
    }
}

/// How many notices make one message to a kind of destination.
pub fn capacity(kind: DestinationKind) -> u32 {
    if kind == DestinationKind::Webhook { 1 } else { 500 }
}

/// Sends notices, no more than its [`capacity`], as one message.
pub async fn send(reach: &Reach, notices: &[&Notice]) -> Sent {
    let attempt = async {
        match reach.kind {
            DestinationKind::Webhook => post(reach, serde_json::to_vec(&notices.first())?).await,
            DestinationKind::Slack => {
                post(reach, serde_json::to_vec(&serde_json::json!({"text": slack_text(notices)}))?)
                    .await
            }
            DestinationKind::Email => mail(reach, notices).await,
        }
    };
    match tokio::time::timeout(DEADLINE, Box::pin(attempt)).await {
        Ok(sent) => sent.unwrap_or_else(|fault| Sent::failed(Setback::Passing, fault)),
        Err(_) => Sent::failed(Setback::Passing, format!("no answer in {}", span(DEADLINE))),
    }
}

type Fault = Box<dyn std::error::Error + Send + Sync>;

async fn post(reach: &Reach, body: Vec<u8>) -> Result<Sent, Fault> {
    let mut headers = vec![("content-type", "application/json".to_owned())];
    if let Some(secret) = &reach.secret {
        let signature = Hmac::<Sha256>::new_from_slice(secret.expose().as_bytes())?
            .chain_update(&body)
            .finalize();
        headers
            .push(("roost-signature", format!("sha256={}", hex::encode(signature.into_bytes()))));
    }
    let url = roost_probe::web_url(reach.url.expose())?;
    let answer = roost_probe::fetch(&url, &headers, Some(body)).await?;
    let setback = match answer.status.as_u16() {
        200..300 => None,
        408 | 429 | 500.. => Some(Setback::Passing),
        _ => Some(Setback::Refusal),
    };
    // An error page often repeats the path that was asked for, which is the secret of many a webhook.
    let mut body = String::from_utf8_lossy(&answer.body).into_owned();
    for secret in url.path().split('/').chain(url.query()).filter(|part| part.len() >= 6) {
        body = body.replace(secret, "…");
    }
    Ok(Sent {
        setback,
        status: format!("HTTP {}", answer.status),
        body: one_line(body.trim(), 200),
    })
}

/// The fault reads on from the name of the field that holds the URL.
pub fn mailer(url: &Secret) -> Result<AsyncSmtpTransport<Tokio1Executor>, &'static str> {
    let builder = AsyncSmtpTransport::<Tokio1Executor>::from_url(url.expose());
    Ok(builder
        .map_err(
            |_| "must be a mail server's URL, such as smtps://USER:PASSWORD@HOST or smtp://HOST:25",
        )?
        .build())
}

async fn mail(reach: &Reach, notices: &[&Notice]) -> Result<Sent, Fault> {
    let mut message = Message::builder()
        .from(reach.from.as_deref().unwrap_or_default().parse()?)
        .subject(format!("[Roost] {}", one_line(&heading(notices), 160)))
        .message_id(
            notices
                .first()
                .zip(notices.last())
                .map(|(first, last)| format!("<{}.{}@roost>", first.id, last.id)),
        )
        .header(ContentType::TEXT_PLAIN);
    for recipient in &reach.to {
        message = message.to(recipient.parse()?);
    }
    let entry = |notice: &&Notice| {
        format!(
            "{}\n  at {}, alert {}, id {}\n\n",
            line(notice),
            notice.at,
            notice.alert_id,
            notice.id
        )
    };
    Ok(
        match mailer(&reach.url)?
            .send(message.body(notices.iter().map(entry).collect::<String>())?)
            .await
        {
            Ok(answer) => {
                let status =
                    format!("SMTP {} {}", answer.code(), answer.first_line().unwrap_or_default());
                Sent { setback: None, status: one_line(&status, 200), body: String::new() }
            }
            Err(error) => Sent::failed(
                if error.is_permanent() { Setback::Refusal } else { Setback::Passing },
                error,
            ),
        },
    )
}

fn line(notice: &Notice) -> String {
    format!("{}: {}", notice.state.as_str().to_uppercase(), notice.summary)
}

fn heading(notices: &[&Notice]) -> String {
    if let [only] = notices {
        return line(only);
    }
    let firing = notices.iter().filter(|notice| notice.state == AlertState::Firing).count();
    format!(
        "{}: {firing} firing, {} resolved",
        count(notices.len(), "alert"),
        notices.len() - firing
    )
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
