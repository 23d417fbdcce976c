//! The certificate authority of one cloud. Every server has its key, and signs a certificate for itself.

use std::time::{Duration, SystemTime};

use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose, PKCS_ECDSA_P256_SHA256,
};
use roost_model::{Fingerprint, Secret};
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
    /// It does not expire: agents hold its fingerprint for as long as they are enrolled.
    pub fn create(name: &str) -> Result<Self> {
        let (key, mut wanted) = (new_key()?, CertificateParams::default());
        wanted.distinguished_name.push(DnType::CommonName, name);
        wanted.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        wanted.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        Ok(Self { certificate: wanted.self_signed(&key)?.pem(), key: key.serialize_pem().into() })
    }

    pub fn fingerprint(&self) -> Result<Fingerprint> {
        let certificate = CertificateDer::from_pem_slice(self.certificate.as_bytes());
        Ok(fingerprint(&certificate.map_err(|_| Error::NotPem("certificate"))?))
    }

    /// A new key with a certificate for these host names and IP addresses, followed by the authority's own.
    pub fn issue(&self, names: Vec<String>) -> Result<Identity> {
        let issuer =
            Issuer::from_ca_cert_pem(&self.certificate, KeyPair::from_pem(self.key.expose())?)?;
        let (key, mut wanted) = (new_key()?, CertificateParams::new(names)?);
        wanted.distinguished_name.push(DnType::CommonName, "Roost server");
        wanted.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        wanted.use_authority_key_identifier_extension = true;
        wanted.not_before = (SystemTime::now() - VALIDITY).into();
        wanted.not_after = (SystemTime::now() + VALIDITY).into();
        let chain = wanted.signed_by(&key, &issuer)?.pem() + &self.certificate;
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
