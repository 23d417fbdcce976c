//! Finds the real cause of a failed request, beneath the layers that passed it on.

use std::error::Error;
use std::io;
use std::iter::successors;

use roost_tls::rustls::{self, AlertDescription};

pub fn explain(error: reqwest::Error, authority: &str) -> String {
    let error = error.without_url();
    let cause = root_cause(&error);
    if roost_tls::met_plain_http(&error) {
        format!("no TLS with {authority}: {}", roost_tls::NOT_TLS)
    } else if let Some(tls) = cause.downcast_ref() {
        format!("no TLS with {authority}: {}", of_tls(tls))
    } else if error.is_builder() {
        format!("the request to {authority} is not valid: {cause}")
    } else if error.is_timeout() {
        format!("timed out connecting to {authority}")
    } else if error.is_connect() {
        format!("cannot connect to {authority}: {cause}")
    } else if is_hang_up(cause) {
        format!("no HTTP answer from {authority}: it closed the connection")
    } else {
        format!("no HTTP answer from {authority}: {cause}")
    }
}

fn of_tls(error: &rustls::Error) -> String {
    match error {
        rustls::Error::General(verdict) => verdict.clone(),
        rustls::Error::AlertReceived(AlertDescription::CertificateRequired) => {
            "it demands a client certificate".to_owned()
        }
        rustls::Error::PeerIncompatible(_)
        | rustls::Error::AlertReceived(
            AlertDescription::HandshakeFailure | AlertDescription::ProtocolVersion,
        ) => format!(
            "it refused the handshake ({error}); it may not know that name, demand a client \
             certificate, or offer only outdated versions and ciphers"
        ),
        other => other.to_string(),
    }
}

pub fn root_cause<'a>(error: &'a (dyn Error + 'static)) -> &'a (dyn Error + 'static) {
    // An I/O error's `source` passes over the error that it wraps.
    let beneath = |&error: &&'a (dyn Error + 'static)| match error.downcast_ref::<io::Error>() {
        Some(_) if is_hang_up(error) => None,
        Some(wrapper) => wrapper.get_ref().map(|wrapped| wrapped as _),
        None => error.source(),
    };
    successors(Some(error), beneath).last().unwrap_or(error)
}

/// Whether the other end went away, which includes closing TLS without `close_notify`.
pub fn is_hang_up(cause: &(dyn Error + 'static)) -> bool {
    cause.downcast_ref::<io::Error>().is_some_and(|error| {
        matches!(error.kind(), io::ErrorKind::UnexpectedEof | io::ErrorKind::ConnectionReset)
    })
}
