//! The certificates that a request trusts: the system's, or those that its check names.

use std::sync::{Arc, LazyLock};

use roost_tls::rustls::pki_types::pem::PemObject;
use roost_tls::rustls::pki_types::{CertificateDer, TrustAnchor};

/// Read at the first handshake, so that a process which makes none does not pay for them.
/// `SSL_CERT_FILE` and `SSL_CERT_DIR` name others.
static SYSTEM: LazyLock<Store> =
    LazyLock::new(|| Store::of(rustls_native_certs::load_native_certs().certs));

#[derive(Debug, Clone)]
pub struct Trusted(Option<Arc<Store>>);

/// Each certificate is at the same index as its anchor, which lacks the dates.
#[derive(Debug)]
struct Store {
    certificates: Vec<CertificateDer<'static>>,
    anchors: Vec<TrustAnchor<'static>>,
}

impl Store {
    fn of(certificates: Vec<CertificateDer<'static>>) -> Self {
        let with_anchor = |der: CertificateDer<'static>| {
            let anchor = webpki::anchor_from_trusted_cert(&der).ok()?.to_owned();
            Some((der, anchor))
        };
        let (certificates, anchors) = certificates.into_iter().filter_map(with_anchor).unzip();
        Self { certificates, anchors }
    }
}

impl Trusted {
    pub fn system() -> Self {
        Self(None)
    }

    pub fn from_pem(pem: &str) -> Result<Self, &'static str> {
        let store = Store::of(CertificateDer::pem_slice_iter(pem.as_bytes()).flatten().collect());
        if store.anchors.is_empty() {
            return Err("ca_certificate holds no certificate that can be read");
        }
        Ok(Self(Some(store.into())))
    }

    pub(super) fn certificates(&self) -> &[CertificateDer<'static>] {
        &self.store().certificates
    }

    pub(super) fn anchors(&self) -> &[TrustAnchor<'static>] {
        &self.store().anchors
    }

    /// The certificate behind one of [`Self::anchors`]. A renewed root has an equal anchor, so it
    /// goes by identity.
    pub(super) fn certificate_of(&self, anchor: &TrustAnchor) -> Option<&CertificateDer<'static>> {
        self.certificates().get(self.anchors().iter().position(|it| std::ptr::eq(it, anchor))?)
    }

    /// Who does the trusting, for a message.
    pub(super) fn source(&self) -> &'static str {
        if self.0.is_some() {
            "the check's ca_certificate"
        } else {
            "this host's trusted certificates"
        }
    }

    fn store(&self) -> &Store {
        self.0.as_deref().unwrap_or_else(|| &SYSTEM)
    }
}
