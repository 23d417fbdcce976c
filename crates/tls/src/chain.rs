//! Whether a set of authorities vouches for a certificate, by the rules of OpenSSL.
//!
//! rustls keeps to the rules of the public web. Those refuse what `openssl req -x509` and `openssl x509 -req`
//! make by default, and PostgreSQL's manual has its readers run both.

use tokio_rustls::rustls::client::verify_server_cert_signed_by_trust_anchor;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, UnixTime};
use tokio_rustls::rustls::server::ParsedCertificate;
use tokio_rustls::rustls::{self, CertificateError, RootCertStore};
use x509_parser::oid_registry::{
    OID_PKCS1_SHA1WITHRSA, OID_SHA1_WITH_RSA, OID_X509_EXT_BASIC_CONSTRAINTS,
    OID_X509_EXT_EXTENDED_KEY_USAGE, OID_X509_EXT_KEY_USAGE, OID_X509_EXT_SUBJECT_ALT_NAME,
};
use x509_parser::prelude::{X509Certificate, X509Version};

use crate::{Error, Result, provider};

const LONGEST_CHAIN: u32 = 6;

/// Why a server's certificate is not believed. It completes "the server's certificate …".
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Distrust {
    #[error("cannot be read")]
    Unreadable,
    #[error("is valid only from {from} to {to}")]
    OutOfDate { from: String, to: String },
    #[error("is not meant for a server")]
    WrongPurpose,
    #[error("is not signed by a trusted, unexpired root authority; its issuer is \"{0}\"")]
    UnknownIssuer(String),
    #[error("is for {names}, and not for the host {host}")]
    WrongHost { host: String, names: String },
    #[error("is refused: {0}")]
    Other(String),
}

/// Self-signed roots, and any intermediates that help to reach them.
#[derive(Debug, Clone)]
pub struct Authorities(Vec<CertificateDer<'static>>);

/// A chain that holds.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct VerifiedChain {
    /// An authority in it may sign only for some names, which was checked for the alternative names alone.
    pub limits_names: bool,
}

impl Authorities {
    pub fn from_pem(pem: &[u8]) -> Result<Self> {
        certificates(pem).map(Self)
    }

    /// `SSL_CERT_FILE` and `SSL_CERT_DIR` name others.
    pub fn of_the_system() -> Self {
        Self(rustls_native_certs::load_native_certs().certs)
    }

    /// `sent` are the certificates that the server showed behind its own.
    pub(crate) fn verify_chain(
        &self,
        leaf: &Certificate,
        sent: &[CertificateDer],
        now: UnixTime,
    ) -> Result<VerifiedChain, Distrust> {
        leaf.check_for_server(now)?;
        if leaf.is_self_issued() && self.0.iter().any(|own| own.as_ref() == leaf.der.as_ref()) {
            return Ok(VerifiedChain { limits_names: false });
        }

        let own = self.0.iter().filter_map(|der| Certificate::parse(der).ok());
        let (mut roots, mut links): (Vec<_>, Vec<_>) = own.partition(Certificate::is_self_issued);
        let sent = sent.iter().filter_map(|der| Certificate::parse(der).ok());
        links.extend(sent.filter(|link| !link.is_self_issued()));
        roots.retain(|root| {
            let is_named = links.iter().chain([leaf]).any(|below| root.is_named_by(below));
            is_named && root.is_current(now) && (root.x509.is_ca() || root.is_version_1())
        });

        let limits_names = roots.iter().chain(&links).any(Certificate::limits_names);
        if !leaf.is_version_1() && !leaf.x509.is_ca() {
            verify_as_the_web_does(leaf, &links, &roots, now)?;
        } else if limits_names || !has_plain_path(leaf, &links, &roots, now) {
            return Err(leaf.unknown_issuer());
        }
        Ok(VerifiedChain { limits_names })
    }
}

pub(crate) fn certificates(pem: &[u8]) -> Result<Vec<CertificateDer<'static>>> {
    let all = CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>();
    all.ok().filter(|all| !all.is_empty()).ok_or(Error::NotPem("certificate"))
}

fn verify_as_the_web_does(
    leaf: &Certificate,
    links: &[Certificate],
    roots: &[Certificate],
    now: UnixTime,
) -> Result<(), Distrust> {
    let mut anchors = RootCertStore::empty();
    anchors.add_parsable_certificates(roots.iter().map(|root| root.der.clone()));
    let links = Vec::from_iter(links.iter().map(|link| link.der.clone()));
    let algorithms = provider().signature_verification_algorithms.all;
    let verified = ParsedCertificate::try_from(&leaf.der).and_then(|parsed| {
        verify_server_cert_signed_by_trust_anchor(&parsed, &anchors, &links, now, algorithms)
    });
    verified.map_err(|error| match error {
        rustls::Error::InvalidCertificate(
            CertificateError::UnknownIssuer | CertificateError::BadSignature,
        ) => leaf.unknown_issuer(),
        error => Distrust::Other(error.to_string()),
    })
}

/// For the leaves that rustls cannot judge: those of version 1, and those that are marked as authorities.
/// It takes only a chain with nothing unusual in it.
fn has_plain_path(
    leaf: &Certificate,
    links: &[Certificate],
    roots: &[Certificate],
    now: UnixTime,
) -> bool {
    let mut below = leaf;
    for depth in 0..LONGEST_CHAIN {
        if !below.is_plain() {
            return false;
        }
        let signed = |issuer: &&Certificate| issuer.may_sign_at(depth) && issuer.has_signed(below);
        if roots.iter().any(|root| signed(&root)) {
            return true;
        }
        let mut fit = links
            .iter()
            .filter(|link| link.x509.is_ca() && link.is_current(now) && link.serves_servers());
        let Some(issuer) = fit.find(signed) else { return false };
        below = issuer;
    }
    false
}

/// A certificate as it was sent, and what it says.
pub(crate) struct Certificate<'a> {
    der: CertificateDer<'a>,
    pub x509: X509Certificate<'a>,
}

impl<'a> Certificate<'a> {
    pub fn parse(der: &'a [u8]) -> Result<Self, Distrust> {
        let (_, x509) =
            x509_parser::parse_x509_certificate(der).map_err(|_| Distrust::Unreadable)?;
        Ok(Self { der: der.into(), x509 })
    }

    fn check_for_server(&self, now: UnixTime) -> Result<(), Distrust> {
        if !self.is_current(now) {
            let dates = self.x509.validity();
            let (from, to) = (dates.not_before.to_string(), dates.not_after.to_string());
            return Err(Distrust::OutOfDate { from, to });
        }
        self.serves_servers().then_some(()).ok_or(Distrust::WrongPurpose)
    }

    fn unknown_issuer(&self) -> Distrust {
        Distrust::UnknownIssuer(self.x509.issuer().to_string())
    }

    fn is_current(&self, now: UnixTime) -> bool {
        let dates = self.x509.validity();
        (dates.not_before.timestamp()..=dates.not_after.timestamp())
            .contains(&now.as_secs().cast_signed())
    }

    fn is_version_1(&self) -> bool {
        self.x509.version() == X509Version::V1
    }

    fn is_named_by(&self, below: &Certificate) -> bool {
        self.x509.subject().as_raw() == below.x509.issuer().as_raw()
    }

    fn is_self_issued(&self) -> bool {
        self.is_named_by(self)
    }

    fn has_signed(&self, below: &Certificate) -> bool {
        self.is_named_by(below) && below.x509.verify_signature(Some(self.x509.public_key())).is_ok()
    }

    fn limits_names(&self) -> bool {
        !matches!(self.x509.name_constraints(), Ok(None))
    }

    fn serves_servers(&self) -> bool {
        self.x509.extended_key_usage().is_ok_and(|uses| uses.is_none_or(|it| it.value.server_auth))
    }

    /// Whether it may sign with `depth` intermediates between itself and the leaf.
    fn may_sign_at(&self, depth: u32) -> bool {
        let (Ok(limits), Ok(uses)) = (self.x509.basic_constraints(), self.x509.key_usage()) else {
            return false;
        };
        limits.and_then(|it| it.value.path_len_constraint).is_none_or(|most| depth <= most)
            && uses.is_none_or(|it| it.value.key_cert_sign())
    }

    /// Its signature is not a weak one, and it insists on nothing that is not checked here.
    fn is_plain(&self) -> bool {
        let understood = [
            OID_X509_EXT_BASIC_CONSTRAINTS,
            OID_X509_EXT_KEY_USAGE,
            OID_X509_EXT_EXTENDED_KEY_USAGE,
            OID_X509_EXT_SUBJECT_ALT_NAME,
        ];
        let weak = [OID_PKCS1_SHA1WITHRSA, OID_SHA1_WITH_RSA];
        !weak.contains(&self.x509.signature_algorithm.algorithm)
            && self.x509.extensions().iter().all(|it| !it.critical || understood.contains(&it.oid))
    }
}

#[cfg(test)]
mod tests {
    use rcgen::{
        BasicConstraints, CertificateParams, CertifiedIssuer, DnType, GeneralSubtree, IsCa,
        KeyPair, NameConstraints, date_time_ymd,
    };

    use super::*;

    type Issuer = CertifiedIssuer<'static, KeyPair>;
    type Flaw = fn(&mut CertificateParams);

    /// It is marked as an authority, so as a leaf it is one that rustls cannot judge.
    fn issue(name: &str, by: Option<&Issuer>, flaw: Flaw) -> Issuer {
        let (mut wanted, key) = (CertificateParams::default(), KeyPair::generate().unwrap());
        wanted.distinguished_name.push(DnType::CommonName, name);
        wanted.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        flaw(&mut wanted);
        match by {
            Some(issuer) => CertifiedIssuer::signed_by(wanted, key, issuer).unwrap(),
            None => CertifiedIssuer::self_signed(wanted, key).unwrap(),
        }
    }

    fn is_believed(leaf: &Issuer, sent: &[&Issuer], trusted: &Issuer) -> bool {
        let sent = Vec::from_iter(sent.iter().map(|link| link.der().clone()));
        let leaf = Certificate::parse(leaf.der()).unwrap();
        Authorities(vec![trusted.der().clone()]).verify_chain(&leaf, &sent, UnixTime::now()).is_ok()
    }

    const SOUND: Flaw = |_| {};
    const EXPIRED: Flaw = |it| it.not_after = date_time_ymd(2001, 1, 1);
    const NO_AUTHORITY: Flaw = |it| it.is_ca = IsCa::ExplicitNoCa;

    #[test]
    fn a_flaw_anywhere_in_the_chain_breaks_it() {
        let signs_only_leaves: Flaw = |it| it.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        let limits_names: Flaw = |it| {
            let permitted_subtrees = vec![GeneralSubtree::DnsName("example.com".into())];
            it.name_constraints =
                Some(NameConstraints { permitted_subtrees, excluded_subtrees: Vec::new() });
        };
        let holds = |[of_root, of_link, of_leaf]: [Flaw; 3]| {
            let root = issue("root", None, of_root);
            let link = issue("link", Some(&root), of_link);
            is_believed(&issue("leaf", Some(&link), of_leaf), &[&link], &root)
        };
        assert!(holds([SOUND, SOUND, SOUND]));
        assert!(holds([SOUND, SOUND, NO_AUTHORITY]));
        for flaws in [
            [EXPIRED, SOUND, SOUND],
            [EXPIRED, SOUND, NO_AUTHORITY],
            [SOUND, EXPIRED, SOUND],
            [SOUND, SOUND, EXPIRED],
            [NO_AUTHORITY, SOUND, SOUND],
            [SOUND, NO_AUTHORITY, SOUND],
            [signs_only_leaves, SOUND, SOUND],
            [SOUND, limits_names, SOUND],
        ] {
            assert!(!holds(flaws));
        }
    }

    #[test]
    fn the_right_name_with_another_key_is_not_the_authority() {
        let [ours, theirs] = ["root"; 2].map(|name| issue(name, None, SOUND));
        assert!(is_believed(&ours, &[], &ours));
        assert!(!is_believed(&theirs, &[&ours], &ours));
        assert!(!is_believed(&issue("leaf", Some(&theirs), SOUND), &[&theirs, &ours], &ours));
    }
}
