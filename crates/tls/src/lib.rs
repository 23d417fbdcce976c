//! TLS: the authority that a cloud makes for itself, what a server shows, and whom a client believes.

mod authority;
mod chain;
mod identity;
pub mod postgres;
mod trust;

use std::io;
use std::sync::Arc;

use roost_model::Time;
pub use tokio_rustls::rustls;
use tokio_rustls::rustls::CipherSuite;
use tokio_rustls::rustls::crypto::{CryptoProvider, aws_lc_rs};
use tokio_rustls::rustls::pki_types::CertificateDer;

pub use self::authority::Authority;
pub use self::identity::Identity;
pub use self::trust::{Trust, connect};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it holds no {0} in PEM form")]
    NotPem(&'static str),
    #[error("the key is not the certificate's, or is of a kind that is not supported")]
    WrongKey,
    #[error(transparent)]
    Issuing(#[from] rcgen::Error),
    #[error(transparent)]
    Protocol(#[from] rustls::Error),
}

fn provider() -> Arc<CryptoProvider> {
    let mut provider = aws_lc_rs::default_provider();
    // Processors have instructions for SHA-256, and none for the SHA-384 of the default suite.
    provider
        .cipher_suites
        .sort_by_key(|offered| offered.suite() != CipherSuite::TLS13_AES_128_GCM_SHA256);
    Arc::new(provider)
}

/// What to tell someone for whom [`met_plain_http`].
pub const NOT_TLS: &str = "that port speaks plain HTTP; use http://, or the server's secure port";

/// Whether a handshake failed because the answer was not TLS at all.
pub fn met_plain_http(error: &(dyn std::error::Error + 'static)) -> bool {
    // An I/O error's `source` passes over the error that it wraps.
    let mut causes =
        std::iter::successors(Some(error), |&error| match error.downcast_ref::<io::Error>() {
            Some(wrapper) => wrapper.get_ref().map(|wrapped| wrapped as _),
            None => error.source(),
        });
    let not_tls = rustls::Error::InvalidMessage(rustls::InvalidMessage::InvalidContentType);
    causes.any(|cause| cause.downcast_ref() == Some(&not_tls))
}

/// When a certificate expires.
pub fn expiry(certificate: &CertificateDer) -> Option<Time> {
    let (_, certificate) = x509_parser::parse_x509_certificate(certificate).ok()?;
    Some(Time::from_millis(certificate.validity().not_after.timestamp().saturating_mul(1_000)))
}
