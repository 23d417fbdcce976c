//! The certificate authority of one cloud. Every server has its key, and signs a certificate for itself.

use std::time::{Duration, SystemTime};

use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose, PKCS_ECDSA_P256_SHA256,
};
use roost_model::{Fingerprint, RetiredAuthority, Secret};
use sha2::{Digest, Sha256};
use tokio_rustls::rustls::pki_types::CertificateDer;
use tokio_rustls::rustls::pki_types::pem::PemObject;

use crate::{Error, Identity, Result};

/// A server's certificate is valid this long before and after its issue, so that no skewed clock refuses it.
const VALIDITY: Duration = Duration::from_hours(90 * 24);

/// Both parts are in PEM form.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Authority {
    pub certificate: String,
    pub key: Secret,
}

impl Authority {
    /// It does not expire: agents hold its fingerprint until a rotation gives them another. Each authority of
    /// a cloud needs a `name` of its own, since clients find an issuer by its name.
    pub fn create(name: &str) -> Result<Self> {
        let (key, mut wanted) = (new_key()?, CertificateParams::default());
        wanted.distinguished_name.push(DnType::CommonName, name);
        wanted.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        wanted.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        Ok(Self { certificate: wanted.self_signed(&key)?.pem(), key: key.serialize_pem().into() })
    }

    pub fn fingerprint(&self) -> Result<Fingerprint> {
        Ok(fingerprint(&self.der()?))
    }

    fn der(&self) -> Result<CertificateDer<'static>> {
        CertificateDer::from_pem_slice(self.certificate.as_bytes())
            .map_err(|_| Error::NotPem("certificate"))
    }

    fn name(&self) -> Result<String> {
        let der = self.der()?;
        let (_, parsed) = x509_parser::parse_x509_certificate(&der)
            .map_err(|_| Error::NotPem("readable certificate"))?;
        let name = parsed.subject().iter_common_name().find_map(|name| name.as_str().ok());
        let name = name.ok_or(Error::NotPem("certificate with a common name"))?.to_owned();
        Ok(name)
    }

    fn key_pair(&self) -> Result<KeyPair> {
        Ok(KeyPair::from_pem(self.key.expose())?)
    }

    /// A certificate, in PEM form, by which this authority vouches for its successor's name and key. Nothing
    /// vouches the other way, so this authority's key is worthless against a client that knows only the successor.
    ///
    /// Roost's clients take only a name and a key from the authority that they know, so its limit on the length
    /// of a chain does not hinder them. OpenSSL heeds that limit, and has to be given the successor itself.
    pub fn endorse(&self, successor: &Self) -> Result<String> {
        let issuer = Issuer::from_ca_cert_pem(&self.certificate, self.key_pair()?)?;
        let mut wanted = CertificateParams::default();
        wanted.distinguished_name.push(DnType::CommonName, successor.name()?);
        // The successor will endorse its own in turn.
        wanted.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        wanted.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        wanted.use_authority_key_identifier_extension = true;
        Ok(wanted.signed_by(&successor.key_pair()?, &issuer)?.pem())
    }

    /// A new key with a certificate for these host names and IP addresses, followed by the authority's own,
    /// and then by the endorsement and the certificate of each `retired` one.
    pub fn issue(&self, names: Vec<String>, retired: &[RetiredAuthority]) -> Result<Identity> {
        let issuer = Issuer::from_ca_cert_pem(&self.certificate, self.key_pair()?)?;
        let (key, mut wanted) = (new_key()?, CertificateParams::new(names)?);
        wanted.distinguished_name.push(DnType::CommonName, "Roost server");
        wanted.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        wanted.use_authority_key_identifier_extension = true;
        wanted.not_before = (SystemTime::now() - VALIDITY).into();
        wanted.not_after = (SystemTime::now() + VALIDITY).into();
        let mut chain = wanted.signed_by(&key, &issuer)?.pem() + &self.certificate;
        for earlier in retired {
            chain.push_str(&earlier.endorsement);
            chain.push_str(&earlier.certificate);
        }
        Identity::from_pem(chain.as_bytes(), key.serialize_pem().as_bytes())
    }
}

/// A handshake costs several times as much on rcgen's default curve, and a failover is thousands at once.
fn new_key() -> Result<KeyPair> {
    Ok(KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)?)
}

pub(crate) fn fingerprint(certificate: &CertificateDer) -> Fingerprint {
    Fingerprint::from(hex::encode(Sha256::digest(certificate)))
}
