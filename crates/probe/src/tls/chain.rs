//! Finds the chain from a server's certificate to a trusted one, or says in plain words why there is none.

use std::iter::once;
use std::time::{Duration, SystemTime};

use roost_model::Time;
use roost_tls::rustls::pki_types::{
    CertificateDer, ServerName, SignatureVerificationAlgorithm, UnixTime,
};
use webpki::{EndEntityCert, Error, KeyUsage, VerifiedPath};
use x509_parser::certificate::X509Certificate;
use x509_parser::time::ASN1Time;
use x509_parser::x509::X509Version;

use super::name::{self, common_name};
use super::{Trusted, parse};

/// When a server stops being trusted.
#[derive(Debug, Clone)]
pub struct Expiry {
    /// Which one ends first, in words.
    pub certificate: String,
    pub at: SystemTime,
}

/// What a server showed, and what it is judged by.
pub struct Presented<'a> {
    pub leaf: &'a CertificateDer<'a>,
    pub intermediates: &'a [CertificateDer<'a>],
    pub trusted: &'a Trusted,
    pub algorithms: &'a [&'a dyn SignatureVerificationAlgorithm],
}

/// From the server's own certificate to the trusted one.
type Chain<'a> = Vec<X509Certificate<'a>>;

impl<'a> Presented<'a> {
    pub fn verify(&self, name: &ServerName, now: UnixTime) -> Result<Expiry, String> {
        let leaf = parse(self.leaf).ok_or("the certificate cannot be read")?;
        let chain = self.chain(&leaf, now).map_err(|error| self.explain(&leaf, &error))?;
        name::verify(&leaf, name, !chain.iter().any(has_name_constraints))?;

        // Where a renewed or cross-signed authority gives another chain, nothing ends with this one.
        let mut first = first_to_expire(chain).unwrap_or_else(|| leaf.clone());
        while let Ok(chain) = self.chain(&leaf, unix(end(&first) + Duration::from_secs(1)))
            && let Some(later) = first_to_expire(chain)
        {
            first = later;
        }
        Ok(Expiry { certificate: self.describe(&first), at: SystemTime::UNIX_EPOCH + end(&first) })
    }

    /// A chain of which every certificate is valid at that time.
    fn chain(&self, leaf: &X509Certificate<'a>, at: UnixTime) -> Result<Chain<'a>, Error> {
        let issuers = if self.trusted.certificates().iter().any(|it| it == self.leaf) {
            Vec::new()
        } else {
            match self.issuers(at) {
                Err(error @ (Error::UnsupportedCertVersion | Error::CaUsedAsEndEntity)) => {
                    vec![self.direct_issuer(leaf).ok_or(error)?]
                }
                issuers => issuers?,
            }
        };
        let chain: Chain = once(leaf.clone()).chain(issuers).collect();
        chain.iter().try_for_each(|certificate| check_dates(certificate, at))?;
        Ok(chain)
    }

    /// The certificates above the server's, by the rules of the web.
    fn issuers(&self, at: UnixTime) -> Result<Chain<'a>, Error> {
        let root = |path: &VerifiedPath| {
            self.trusted.certificate_of(path.anchor()).and_then(parse).ok_or(Error::BadDer)
        };
        let leaf = EndEntityCert::try_from(self.leaf)?;
        let path = leaf.verify_for_usage(
            self.algorithms,
            self.trusted.anchors(),
            self.intermediates,
            at,
            KeyUsage::server_auth(),
            None,
            Some(&|path| check_dates(&root(path)?, at)),
        )?;
        let is_used =
            |der: &&CertificateDer| path.intermediate_certificates().any(|it| it.der() == **der);
        let used =
            self.intermediates.iter().filter(is_used).map(|der| parse(der).ok_or(Error::BadDer));
        used.chain([root(&path)]).collect()
    }

    /// Plain `openssl` commands make certificates that are of version 1 or are marked as authorities.
    /// The rules of the web refuse both and curl takes them, so they count if a trusted authority
    /// whose power has no limits signed them itself.
    fn direct_issuer(&self, leaf: &X509Certificate) -> Option<X509Certificate<'a>> {
        let is_for_servers = leaf.extended_key_usage().ok()?.is_none_or(|it| it.value.server_auth);
        let has_signed = |issuer: &X509Certificate| {
            (issuer.is_ca() || (issuer.version() == X509Version::V1 && is_self_issued(issuer)))
                && !has_name_constraints(issuer)
                && issuer.subject().as_raw() == leaf.issuer().as_raw()
                && leaf.verify_signature(Some(issuer.public_key())).is_ok()
        };
        let trusted = self.trusted.certificates().iter().filter_map(parse);
        trusted.filter(has_signed).max_by_key(end).filter(|_| is_for_servers)
    }

    fn explain(&self, leaf: &X509Certificate, error: &Error) -> String {
        let (issuer, trusted) = (common_name(leaf.issuer()), self.trusted.source());
        let whose = |is_it: &dyn Fn(&X509Certificate) -> bool| {
            let all = once(self.leaf).chain(self.intermediates).chain(self.trusted.certificates());
            let found = all.filter_map(parse).find(|certificate| is_it(certificate));
            found.map_or("a certificate".to_owned(), |certificate| self.describe(&certificate))
        };
        match *error {
            Error::CertExpired { not_after, .. } => {
                format!(
                    "{} expired at {}",
                    whose(&|it| unix(end(it)) == not_after),
                    date(not_after)
                )
            }
            Error::CertNotValidYet { not_before, .. } => {
                let certificate = whose(&|it| unix(start(it)) == not_before);
                format!("{certificate} is not valid until {}", date(not_before))
            }
            Error::UnsupportedCertVersion | Error::CaUsedAsEndEntity
                if self.intermediates.iter().filter_map(parse).any(|it| !is_self_issued(&it)) =>
            {
                format!(
                    "the certificate is of version 1 or marked as an authority, so its issuer \
                     {issuer:?} must itself be in {trusted}"
                )
            }
            Error::UnknownIssuer
            | Error::UnsupportedCertVersion
            | Error::CaUsedAsEndEntity
            | Error::InvalidSignatureForPublicKey
            | Error::UnsupportedSignatureAlgorithmForPublicKeyContext(_) => {
                let why = if is_self_issued(leaf) {
                    "it is self-signed, and not in".to_owned()
                } else {
                    format!("the server sent no chain from {issuer:?} to")
                };
                format!("the certificate is from an unknown authority: {why} {trusted}")
            }
            Error::RequiredEkuNotFoundContext(_) => {
                "the certificate is not meant for a server".to_owned()
            }
            ref other => format!("the certificate is not valid: {other}"),
        }
    }

    fn describe(&self, certificate: &X509Certificate) -> String {
        if certificate.as_raw() == self.leaf.as_ref() {
            return "the certificate".to_owned();
        }
        let rank = if is_self_issued(certificate) { "root" } else { "intermediate" };
        format!("the {rank} certificate {:?}", common_name(certificate.subject()))
    }
}

fn first_to_expire(chain: Chain<'_>) -> Option<X509Certificate<'_>> {
    chain.into_iter().min_by_key(end)
}

fn check_dates(certificate: &X509Certificate, time: UnixTime) -> Result<(), Error> {
    match (unix(start(certificate)), unix(end(certificate))) {
        (not_before, _) if time < not_before => Err(Error::CertNotValidYet { time, not_before }),
        (_, not_after) if time > not_after => Err(Error::CertExpired { time, not_after }),
        _ => Ok(()),
    }
}

fn is_self_issued(certificate: &X509Certificate) -> bool {
    certificate.subject().as_raw() == certificate.issuer().as_raw()
}

fn has_name_constraints(certificate: &X509Certificate) -> bool {
    !matches!(certificate.name_constraints(), Ok(None))
}

fn start(certificate: &X509Certificate) -> Duration {
    since_1970(certificate.validity().not_before)
}

fn end(certificate: &X509Certificate) -> Duration {
    since_1970(certificate.validity().not_after)
}

fn since_1970(time: ASN1Time) -> Duration {
    Duration::from_secs(time.timestamp().try_into().unwrap_or_default())
}

fn unix(since_1970: Duration) -> UnixTime {
    UnixTime::since_unix_epoch(since_1970)
}

fn date(time: UnixTime) -> Time {
    Time::default() + Duration::from_secs(time.as_secs())
}
