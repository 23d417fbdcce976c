//! A handshake with PostgreSQL that believes the certificates which libpq believes, and no others.

use std::io;
use std::net::IpAddr;
use std::sync::Arc;

use sha2::{Digest, Sha256, Sha384, Sha512};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tokio_rustls::rustls::client::danger::{
    HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier,
};
use tokio_rustls::rustls::crypto::{
    WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key,
};
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{
    CertificateDer, PrivateKeyDer, ServerName, SubjectPublicKeyInfoDer, UnixTime,
};
use tokio_rustls::rustls::sign::{CertifiedKey, SingleCertAndKey};
use tokio_rustls::rustls::{
    self, CertificateError, ClientConfig, DigitallySignedStruct, SignatureScheme,
    SupportedProtocolVersion,
};
use webpki::RawPublicKeyEntity;
use x509_parser::oid_registry::{
    OID_PKCS1_SHA384WITHRSA, OID_PKCS1_SHA512WITHRSA, OID_SIG_ECDSA_WITH_SHA384,
    OID_SIG_ECDSA_WITH_SHA512,
};
use x509_parser::prelude::GeneralName;

pub use crate::chain::Authorities;
use crate::chain::{Certificate, Distrust, certificates};
use crate::{Error, Result, provider};

/// What is demanded of the server's certificate.
#[derive(Debug)]
pub enum Demand {
    Nothing,
    Issuer(Authorities),
    IssuerAndHost(Authorities, String),
}

/// A client's chain of certificates, and its key.
#[derive(Debug)]
pub struct ClientCertificate(CertifiedKey);

impl ClientCertificate {
    /// The chain is in PEM form, and the key in PEM or DER.
    pub fn new(chain: &[u8], key: &[u8]) -> Result<Self> {
        let chain = certificates(chain)?;
        let key = PrivateKeyDer::from_pem_slice(key)
            .or_else(|_| PrivateKeyDer::try_from(key.to_vec()))
            .map_err(|_| Error::NotPem("unencrypted private key"))?;
        let key = provider().key_provider.load_private_key(key).map_err(|_| Error::WrongKey)?;
        // rustls's own comparison cannot read a certificate of version 1.
        if chain.first().and_then(|own| public_key(own).ok()) != key.public_key() {
            return Err(Error::WrongKey);
        }
        Ok(Self(CertifiedKey::new(chain, key)))
    }
}

#[derive(Debug)]
pub struct Handshake {
    pub demand: Demand,
    pub client: Option<ClientCertificate>,
    pub versions: Vec<&'static SupportedProtocolVersion>,
    /// The name to ask the server for.
    pub server_name: Option<String>,
}

impl Handshake {
    /// Returns the stream, and the digest of the server's certificate that binds a password to it.
    pub async fn run(self, stream: TcpStream) -> io::Result<(TlsStream<TcpStream>, Vec<u8>)> {
        let provider = provider();
        let algorithms = provider.signature_verification_algorithms;
        let builder = ClientConfig::builder_with_provider(provider)
            .with_protocol_versions(&self.versions)
            .map_err(io::Error::other)?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(Verifier {
                demand: self.demand,
                algorithms,
            }));
        let config = match self.client {
            Some(own) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(own.0))),
            None => builder.with_no_client_auth(),
        };
        // An address is never sent as a name.
        let name = self.server_name.and_then(|name| ServerName::try_from(name).ok());
        let name = name.unwrap_or(ServerName::from(stream.peer_addr()?.ip()));

        let stream = TlsConnector::from(Arc::new(config)).connect(name, stream).await;
        let stream = stream.map_err(|error| match error.downcast::<rustls::Error>() {
            Ok(rustls::Error::General(said)) => io::Error::other(said),
            Ok(error) => io::Error::other(error),
            Err(error) => error,
        })?;
        let shown = stream.get_ref().1.peer_certificates().and_then(<[_]>::first);
        let binding = shown.map(|der| end_point_digest(der)).unwrap_or_default();
        Ok((stream, binding))
    }
}

/// RFC 5929's `tls-server-end-point`: the hash of the certificate's own signature, and at least SHA-256.
fn end_point_digest(der: &[u8]) -> Vec<u8> {
    let certificate = Certificate::parse(der).ok();
    match certificate.as_ref().map(|it| &it.x509.signature_algorithm.algorithm) {
        Some(by) if [OID_PKCS1_SHA384WITHRSA, OID_SIG_ECDSA_WITH_SHA384].contains(by) => {
            Sha384::digest(der).to_vec()
        }
        Some(by) if [OID_PKCS1_SHA512WITHRSA, OID_SIG_ECDSA_WITH_SHA512].contains(by) => {
            Sha512::digest(der).to_vec()
        }
        _ => Sha256::digest(der).to_vec(),
    }
}

impl Demand {
    fn check(&self, leaf: &[u8], sent: &[CertificateDer], now: UnixTime) -> Result<(), Distrust> {
        let (Self::Issuer(authorities) | Self::IssuerAndHost(authorities, _)) = self else {
            return Ok(());
        };
        let leaf = Certificate::parse(leaf)?;
        let vouched = authorities.verify_chain(&leaf, sent, now)?;
        let Self::IssuerAndHost(_, host) = self else { return Ok(()) };

        let names = names(&leaf, host, !vouched.limits_names);
        if names.iter().any(|name| covers(name, host)) {
            return Ok(());
        }
        let names = if names.is_empty() { "no name".to_owned() } else { names.join(", ") };
        Err(Distrust::WrongHost { host: host.clone(), names })
    }
}

/// The alternative names, and the common name too if none of those is of the host's kind.
fn names(leaf: &Certificate, host: &str, may_use_common_name: bool) -> Vec<String> {
    let (mut domains, mut addresses) = (Vec::new(), Vec::new());
    let Ok(alternatives) = leaf.x509.subject_alternative_name() else { return Vec::new() };
    for name in alternatives.iter().flat_map(|all| &all.value.general_names) {
        match *name {
            GeneralName::DNSName(domain) => domains.push(domain.to_owned()),
            GeneralName::IPAddress(bytes) => {
                let short = <[u8; 4]>::try_from(bytes).map(IpAddr::from);
                let address = short.or(<[u8; 16]>::try_from(bytes).map(IpAddr::from));
                addresses.extend(address.map(|address| address.to_string()));
            }
            _ => {}
        }
    }
    let of_its_kind = if host.parse::<IpAddr>().is_ok() { &mut addresses } else { &mut domains };
    if of_its_kind.is_empty() && may_use_common_name {
        let common = leaf.x509.subject().iter_common_name().next();
        of_its_kind.extend(common.and_then(|name| name.as_str().ok()).map(str::to_owned));
    }
    [domains, addresses].concat()
}

/// A star stands for exactly one label, the first.
fn covers(name: &str, host: &str) -> bool {
    match (name.strip_prefix("*."), host.split_once('.'), host.parse::<IpAddr>()) {
        (_, _, Ok(address)) => name.parse() == Ok(address),
        (Some(domain), Some((label, rest)), _) => {
            !label.is_empty() && !domain.is_empty() && domain.eq_ignore_ascii_case(rest)
        }
        _ => name.eq_ignore_ascii_case(host),
    }
}

fn public_key(der: &[u8]) -> Result<SubjectPublicKeyInfoDer<'static>, rustls::Error> {
    let certificate = Certificate::parse(der).map_err(|_| CertificateError::BadEncoding)?;
    Ok(certificate.x509.public_key().raw.to_vec().into())
}

/// It checks signatures against the bare key, since rustls cannot read a certificate of version 1.
#[derive(Debug)]
struct Verifier {
    demand: Demand,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer,
        sent: &[CertificateDer],
        _asked_for: &ServerName,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        match self.demand.check(leaf, sent, now) {
            Ok(()) => Ok(ServerCertVerified::assertion()),
            Err(why) => Err(rustls::Error::General(format!("the server's certificate {why}"))),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let key = public_key(leaf)?;
        let key = RawPublicKeyEntity::try_from(&key).map_err(|_| CertificateError::BadEncoding)?;
        let of_scheme = self.algorithms.mapping.iter().filter(|(it, _)| *it == signed.scheme);
        of_scheme
            .flat_map(|(_, algorithms)| *algorithms)
            .any(|algorithm| key.verify_signature(*algorithm, message, signed.signature()).is_ok())
            .then(HandshakeSignatureValid::assertion)
            .ok_or(CertificateError::BadSignature.into())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature_with_raw_key(message, &public_key(leaf)?, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_covers_its_host_and_a_star_one_label() {
        assert!(covers("DB.example.com", "db.example.COM"));
        assert!(covers("*.example.com", "db.example.com"));
        assert!(covers("::1", "0:0:0:0:0:0:0:1"));
        for host in ["example.com", ".example.com", "a.db.example.com", "db.example.com.evil"] {
            assert!(!covers("*.example.com", host), "{host}");
        }
        assert!(!covers("*.0.0.1", "127.0.0.1"));
    }
}
