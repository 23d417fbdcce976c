//! What a server shows its clients.

use std::sync::Arc;

use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::pki_types::PrivateKeyDer;
use tokio_rustls::rustls::pki_types::pem::PemObject;

use crate::chain::certificates;
use crate::{Error, Result, provider};

/// A chain of certificates, and the key of the first.
#[derive(Debug, Clone)]
pub struct Identity(Arc<ServerConfig>);

impl Identity {
    pub fn from_pem(chain: &[u8], key: &[u8]) -> Result<Self> {
        let chain = certificates(chain)?;
        let key = PrivateKeyDer::from_pem_slice(key)
            .map_err(|_| Error::NotPem("unencrypted private key"))?;
        let builder = ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()?;
        let mut config = builder
            .with_no_client_auth()
            .with_single_cert(chain, key)
            .map_err(|_| Error::WrongKey)?;
        // An agent that dials again dials another server, which could not resume its session.
        config.send_tls13_tickets = 0;
        Ok(Self(config.into()))
    }

    pub fn acceptor(&self) -> TlsAcceptor {
        Arc::clone(&self.0).into()
    }
}
