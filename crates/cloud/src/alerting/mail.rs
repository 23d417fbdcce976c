//! One e-mail, over SMTP. A password goes only over TLS, unless the server is on this host.

use lettre::message::header::ContentType;
use lettre::transport::smtp::SMTP_PORT;
use lettre::{AsyncSmtpTransport, AsyncTransport, Message, Tokio1Executor};
use percent_encoding::percent_decode_str;
use roost_engine::alerting::SendFailure;
use roost_model::words::one_line;
use roost_model::{DestinationSpec, Notice, Problem, Secret};
use roost_state::rows::Transport;
use roost_store::Result;
use url::Url;

use super::messages::{heading, mail_text};
use super::sent::Sent;
use crate::supervisor::Failure;

const NOT_A_URL: &str =
    "must be a mail server's URL, such as smtps://USER:PASSWORD@HOST or smtp://HOST:25";
/// The fault reads on from the name of the field that holds the URL.
fn mailer(url: &Secret) -> Result<AsyncSmtpTransport<Tokio1Executor>, &'static str> {
    let url = with_tls_for_password(url.expose().parse().map_err(|_| NOT_A_URL)?);
    let builder = AsyncSmtpTransport::<Tokio1Executor>::from_url(url.as_str());
    Ok(builder.map_err(|_| NOT_A_URL)?.build())
}

/// Demands STARTTLS where the URL would otherwise send a password to another host in the clear.
fn with_tls_for_password(mut url: Url) -> Url {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let is_local = host.eq_ignore_ascii_case("localhost")
        || host.parse::<std::net::IpAddr>().is_ok_and(|address| address.is_loopback());
    if url.scheme() == "smtp" && url.password().is_some() && !is_local {
        // Asking for TLS would otherwise change the default port as well.
        if url.port().is_none() && !url.query_pairs().any(|(key, _)| key == "tls") {
            let _it_has_a_host = url.set_port(Some(SMTP_PORT));
        }
        url.set_query(Some("tls=required"));
    }
    url
}

pub async fn send_mail(transport: &Transport, notices: &[&Notice]) -> Result<Sent, Failure> {
    let ends = notices.first().zip(notices.last());
    let mut message = Message::builder()
        .from(transport.from.as_deref().unwrap_or_default().parse()?)
        .subject(format!("[Roost] {}", one_line(&heading(notices), 160)))
        .message_id(ends.map(|(first, last)| format!("<{}.{}@roost>", first.id, last.id)))
        .header(ContentType::TEXT_PLAIN);
    for recipient in &transport.to {
        message = message.to(recipient.parse()?);
    }
    let message = message.body(mail_text(notices))?;

    let (failure, code, mut said) = match mailer(&transport.url)?.send(message).await {
        Ok(answer) => (None, answer.code(), answer.first_line().unwrap_or_default().to_owned()),
        Err(error) => {
            let Some(code) = error.status() else { return Err(error.into()) };
            let failure =
                if error.is_permanent() { SendFailure::Refusal } else { SendFailure::Passing };
            let said = std::error::Error::source(&error).map(ToString::to_string);
            (Some(failure), code, said.unwrap_or_default())
        }
    };
    if let Some(password) = transport.url.expose().parse::<Url>()?.password() {
        said = said.replace(&*percent_decode_str(password).decode_utf8_lossy(), "…");
    }
    Ok(Sent {
        failure,
        status: format!("SMTP {code}"),
        body: one_line(&said, 200),
        retry_after: None,
    })
}

/// Refuses a server's URL or an address that the mail library could not use.
pub fn check_mail(DestinationSpec { url, from, to, .. }: &DestinationSpec) -> Result<(), Problem> {
    if let Some(url) = url.as_ref().map(|url| url.expose().trim()).filter(|url| !url.is_empty()) {
        mailer(&url.into()).map_err(|fault| Problem::of_field("url", fault))?;
    }
    let is_bad = |address: &String| address.parse::<lettre::message::Mailbox>().is_err();
    match (from.iter().any(is_bad), to.iter().any(is_bad)) {
        (true, _) => Err(Problem::of_field("from", "must be an e-mail address")),
        (_, true) => Err(Problem::of_field("to", "must be 1 to 20 e-mail addresses")),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_leaves_this_host_only_over_tls() {
        let used = |url: &str| with_tls_for_password(url.parse().unwrap()).to_string();
        assert_eq!(
            used("smtp://u:p@mail.example.com"),
            "smtp://u:p@mail.example.com:25?tls=required"
        );
        assert_eq!(
            used("smtp://u:p@10.0.0.1?tls=opportunistic"),
            "smtp://u:p@10.0.0.1?tls=required"
        );
        for kept in ["smtp://u:p@127.0.0.1:25", "smtp://u:p@[::1]", "smtp://relay", "smtps://u:p@x"]
        {
            assert_eq!(used(kept), kept);
        }
    }
}
