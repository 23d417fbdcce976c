//! A URL's parameters for TLS, and the files that they name.

use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::{fs, io};

use roost_tls::postgres::{Authorities, ClientCertificate, Demand, Handshake};
use roost_tls::rustls::SupportedProtocolVersion;
use roost_tls::rustls::version::{TLS12, TLS13};

use super::url::{Parameters, UrlError};

/// In order of strictness.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

const MODES: &[(&str, Mode)] = &[
    ("disable", Mode::Disable),
    ("allow", Mode::Allow),
    ("prefer", Mode::Prefer),
    ("require", Mode::Require),
    ("verify-ca", Mode::VerifyCa),
    ("verify-full", Mode::VerifyFull),
];

/// Whether the proof of a password is tied to the server's certificate.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Binding {
    Disable,
    Prefer,
    Require,
}

const BINDINGS: &[(&str, Binding)] =
    &[("disable", Binding::Disable), ("prefer", Binding::Prefer), ("require", Binding::Require)];

#[derive(Debug, Clone)]
enum Roots {
    System,
    Named(PathBuf),
    /// None was named, so the usual file is used if it is there.
    Usual,
}

#[derive(Debug, Clone)]
pub struct Tls {
    pub mode: Mode,
    pub binding: Binding,
    roots: Roots,
    /// `~/.postgresql`, which holds the files that are not named.
    folder: PathBuf,
    certificate: Option<PathBuf>,
    key: PathBuf,
    versions: Vec<&'static SupportedProtocolVersion>,
    sends_name: bool,
}

impl Tls {
    pub fn take(given: &mut Parameters, home: Option<&Path>) -> Result<Self, UrlError> {
        given.allow("sslcompression", &["0"])?;
        given.allow("sslnegotiation", &["postgres"])?;
        let roots = match given.take("sslrootcert") {
            Some(word) if word == "system" => Roots::System,
            Some(file) => Roots::Named(file.into()),
            None => Roots::Usual,
        };
        let mode = match (given.take_choice("sslmode", MODES)?, &roots) {
            (None | Some(Mode::VerifyFull), Roots::System) => Mode::VerifyFull,
            // Anyone can get a certificate for some name from one of the system's authorities.
            (Some(_), Roots::System) => {
                return Err(given.invalid("sslmode", "be verify-full with sslrootcert=system"));
            }
            (mode, _) => mode.unwrap_or(Mode::Prefer),
        };

        let folder = home.unwrap_or(Path::new("/nonexistent")).join(".postgresql");
        let mut file = |key, usual: &str| given.take(key).map_or(folder.join(usual), PathBuf::from);
        let (certificate, key) =
            (file("sslcert", "postgresql.crt"), file("sslkey", "postgresql.key"));
        let shows_it = given.take_choice("sslcertmode", &[("allow", true), ("disable", false)])?;
        Ok(Self {
            mode,
            binding: given.take_choice("channel_binding", BINDINGS)?.unwrap_or(Binding::Prefer),
            roots,
            folder,
            certificate: shows_it.unwrap_or(true).then_some(certificate),
            key,
            versions: versions(given)?,
            sends_name: given.take_choice("sslsni", &[("0", false), ("1", true)])?.unwrap_or(true),
        })
    }

    /// Reads the files anew, so that a renewed certificate needs no restart.
    pub fn handshake(&self, host: &str) -> io::Result<Handshake> {
        let demand = match (self.authorities()?, self.mode) {
            (_, Mode::VerifyFull) if host.is_empty() => {
                return Err(io::Error::other("sslmode=verify-full needs host beside hostaddr"));
            }
            (Some(authorities), Mode::VerifyFull) => {
                Demand::IssuerAndHost(authorities, host.into())
            }
            (Some(authorities), _) => Demand::Issuer(authorities),
            (None, _) => Demand::Nothing,
        };
        Ok(Handshake {
            demand,
            client: self.client_certificate()?,
            versions: self.versions.clone(),
            server_name: self.sends_name.then(|| host.to_owned()),
        })
    }

    /// A file of authorities that exists is used in every mode, and in place of the system's.
    fn authorities(&self) -> io::Result<Option<Authorities>> {
        let file = match &self.roots {
            Roots::System => return Ok(Some(Authorities::of_the_system())),
            Roots::Named(file) => file.clone(),
            Roots::Usual => self.folder.join("root.crt"),
        };
        let pem = match (self.read("sslrootcert", &file)?, &self.roots, self.mode) {
            (Some(pem), ..) => pem,
            // The one place where libpq would refuse. Roost has always taken the system's authorities here.
            (None, Roots::Usual, Mode::VerifyFull) => {
                return Ok(Some(Authorities::of_the_system()));
            }
            (None, _, Mode::VerifyCa | Mode::VerifyFull) => {
                return Err(unusable("sslrootcert", &file, "there is no such file"));
            }
            (None, Roots::Named(_), _) => {
                static WARNED: Once = Once::new();
                WARNED.call_once(|| {
                    let file = file.display();
                    tracing::warn!(
                        "sslrootcert {file} does not exist, so the database's certificate is not \
                         checked; sslmode=verify-full would send_with_retries on it"
                    );
                });
                return Ok(None);
            }
            (None, ..) => return Ok(None),
        };
        let revoked = self.folder.join("root.crl");
        if revoked.exists() {
            return Err(unusable("sslcrl", &revoked, "Roost cannot honour a revocation list"));
        }
        Authorities::from_pem(&pem).map(Some).map_err(|cause| unusable("sslrootcert", &file, cause))
    }

    fn client_certificate(&self) -> io::Result<Option<ClientCertificate>> {
        let Some(file) = &self.certificate else { return Ok(None) };
        let Some(chain) = self.read("sslcert", file)? else { return Ok(None) };
        let bad_key = |cause: &dyn std::fmt::Display| unusable("sslkey", &self.key, cause);
        let about = fs::metadata(&self.key).map_err(|cause| bad_key(&cause))?;
        // A key of root's may be lent to a group.
        if about.mode() & if about.uid() == 0 { 0o037 } else { 0o077 } != 0 {
            return Err(bad_key(
                &"others have access to it; give it mode 600, or 640 if root owns it",
            ));
        }
        let key = fs::read(&self.key).map_err(|cause| bad_key(&cause))?;
        let pair = ClientCertificate::new(&chain, &key);
        pair.map(Some).map_err(|cause| unusable("sslcert and sslkey", file, cause))
    }

    /// `None` if there is no such file. A service is often kept out of its home, and then has none there.
    fn read(&self, parameter: &str, file: &Path) -> io::Result<Option<Vec<u8>>> {
        match fs::read(file) {
            Ok(bytes) => Ok(Some(bytes)),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(_) if file.starts_with(&self.folder) && !file.exists() => Ok(None),
            Err(cause) => Err(unusable(parameter, file, cause)),
        }
    }
}

fn versions(given: &mut Parameters) -> Result<Vec<&'static SupportedProtocolVersion>, UrlError> {
    let minors = [("TLSv1", 0), ("TLSv1.1", 1), ("TLSv1.2", 2), ("TLSv1.3", 3)];
    let lowest = given.take_choice("ssl_min_protocol_version", &minors)?.unwrap_or(2);
    let highest = given.take_choice("ssl_max_protocol_version", &minors[2..])?.unwrap_or(3);
    if lowest > highest {
        return Err(given.invalid("ssl_min_protocol_version", "not be above the maximum"));
    }
    let spoken = [(3, &TLS13), (2, &TLS12)].into_iter();
    Ok(spoken.filter(|(minor, _)| (lowest..=highest).contains(minor)).map(|(_, it)| it).collect())
}

fn unusable(parameter: &str, file: &Path, cause: impl std::fmt::Display) -> io::Error {
    io::Error::other(format!("cannot use {parameter} {}: {cause}", file.display()))
}
