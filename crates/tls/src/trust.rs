//! Whom a client believes: its cloud's own authority, known by a fingerprint, and the system's.

use std::io;
use std::sync::{Arc, LazyLock};

use roost_model::Fingerprint;
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tokio_rustls::rustls::client::danger::{
    HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier,
};
use tokio_rustls::rustls::client::{
    Resumption, verify_server_cert_signed_by_trust_anchor, verify_server_name,
};
use tokio_rustls::rustls::crypto::{
    WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature,
};
use tokio_rustls::rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use tokio_rustls::rustls::server::ParsedCertificate;
use tokio_rustls::rustls::{
    self, CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
};

use crate::authority::fingerprint;
use crate::{Result, provider};

/// Read when first needed, so that a process which meets only its own cloud does not pay for them.
/// `SSL_CERT_FILE` and `SSL_CERT_DIR` name other authorities.
static SYSTEM: LazyLock<RootCertStore> = LazyLock::new(|| {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    roots
});

const FOREIGN: &str = "the server's certificate is from an unknown authority: the token is cut short or \
                       another cloud's, or it is from before a rotation of the authority and must be \
                       replaced, or neither the system nor SSL_CERT_FILE names that authority";

/// The system's authorities, and perhaps a cloud's own.
#[derive(Debug, Clone, Default)]
pub struct Trust(pub Option<Fingerprint>);

impl Trust {
    pub fn config(&self) -> Result<ClientConfig> {
        config(self.0.as_slice())
    }

    /// Shakes hands with `host`, which may be an IPv6 address in brackets.
    pub async fn connect(&self, host: &str, stream: TcpStream) -> io::Result<TlsStream<TcpStream>> {
        connect(self.0.as_slice(), host, stream).await
    }
}

/// [`Trust::connect`] for a client that knows several authorities of its cloud, as an agent does in a rotation.
pub async fn connect(
    own: &[Fingerprint],
    host: &str,
    stream: TcpStream,
) -> io::Result<TlsStream<TcpStream>> {
    let name =
        ServerName::try_from(host.trim_matches(['[', ']']).to_owned()).map_err(io::Error::other)?;
    let connector = TlsConnector::from(Arc::new(config(own).map_err(io::Error::other)?));
    connector.connect(name, stream).await
}

fn config(own: &[Fingerprint]) -> Result<ClientConfig> {
    let provider = provider();
    let verifier =
        Verifier { own: own.to_vec(), algorithms: provider.signature_verification_algorithms };
    let builder =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    let mut config = builder
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier))
        .with_no_client_auth();
    config.resumption = Resumption::disabled();
    Ok(config)
}

#[derive(Debug)]
struct Verifier {
    own: Vec<Fingerprint>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        end_entity: &CertificateDer,
        chain: &[CertificateDer],
        name: &ServerName,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> std::result::Result<ServerCertVerified, rustls::Error> {
        let certificate = ParsedCertificate::try_from(end_entity)?;
        let is_signed_by = |roots: &RootCertStore| {
            verify_server_cert_signed_by_trust_anchor(
                &certificate,
                roots,
                chain,
                now,
                self.algorithms.all,
            )
        };
        match chain.iter().find(|link| self.own.contains(&fingerprint(link))) {
            // That authority signs only for its cloud's servers, so by whatever name one is reached, it is right.
            Some(authority) => {
                let mut roots = RootCertStore::empty();
                roots.add(authority.clone())?;
                is_signed_by(&roots)?;
            }
            None => {
                is_signed_by(&SYSTEM).map_err(|error| match error {
                    rustls::Error::InvalidCertificate(CertificateError::UnknownIssuer) => {
                        rustls::Error::General(FOREIGN.to_owned())
                    }
                    error => error,
                })?;
                verify_server_name(&certificate, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> std::result::Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> std::result::Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

#[cfg(test)]
mod tests {
    use roost_model::{RetiredAuthority, Time};
    use tokio::net::TcpListener;

    use super::*;
    use crate::{Authority, Identity};

    async fn is_believed(server: Identity, own: Option<&Authority>) -> bool {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let stream = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        let serving = server.acceptor().accept(listener.accept().await.unwrap().0);
        let trust = Trust(own.map(|authority| authority.fingerprint().unwrap()));
        tokio::join!(serving, trust.connect("any-name", stream)).1.is_ok()
    }

    #[tokio::test]
    async fn only_what_the_known_authority_signed_is_believed() {
        let [ours, theirs] = ["cloud"; 2].map(|name| Authority::create(name).unwrap());
        let server = |authority: &Authority| authority.issue(vec!["east-1".into()], &[]).unwrap();
        assert!(is_believed(server(&ours), Some(&ours)).await);
        assert!(!is_believed(server(&ours), None).await);
        assert!(!is_believed(server(&theirs), Some(&ours)).await);

        // The authority's certificate is public, so anyone can show it behind one of their own.
        let forger = Authority { certificate: ours.certificate.clone(), key: theirs.key };
        assert!(!is_believed(server(&forger), Some(&ours)).await);
    }

    fn retired(old: &Authority, successor: &Authority) -> RetiredAuthority {
        RetiredAuthority {
            fingerprint: old.fingerprint().unwrap(),
            certificate: old.certificate.clone(),
            endorsement: old.endorse(successor).unwrap(),
            retired_at: Time::default(),
        }
    }

    #[tokio::test]
    async fn endorsements_lead_from_each_retired_authority_to_the_current_one() {
        let all = ["1", "2", "3", "4"].map(|name| Authority::create(name).unwrap());
        let earlier = Vec::from_iter((0..3).rev().map(|at| retired(&all[at], &all[at + 1])));
        let server = |shown: &[RetiredAuthority]| all[3].issue(vec!["a".into()], shown).unwrap();
        for known in &all {
            assert!(is_believed(server(&earlier), Some(known)).await);
        }
        assert!(!is_believed(server(&[]), Some(&all[2])).await, "it is forgotten");
    }

    #[tokio::test]
    async fn a_retired_key_is_worthless_against_a_client_that_knows_only_its_successor() {
        let [old, new] = ["old", "new"].map(|name| Authority::create(name).unwrap());
        // Its holder can show all that is public.
        let public =
            RetiredAuthority { certificate: new.certificate.clone(), ..retired(&old, &new) };
        let impostor = old.issue(vec!["a".into()], &[public]).unwrap();
        assert!(!is_believed(impostor, Some(&new)).await);
    }
}
