//! A caller's Ed25519 key, and the file that holds it.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use aws_lc_rs::signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey};
use roost_model::PublicKey;

/// Begins the file's one line, so that the private key is never taken for the public one.
const LABEL: &str = "roost-private-key-";
/// Begins all that is signed, so that a signature is good for nothing else.
const PURPOSE: &str = "roost federation request 1\n";
/// Far more than a key takes: the path may be that of anything.
const LONGEST_FILE: u64 = 1024;

#[derive(Debug, thiserror::Error)]
pub enum KeyError {
    #[error("{} exists already, and a key is never overwritten", .0.display())]
    Exists(PathBuf),
    #[error("{} is not a caller's key; `roost key create` makes one", .0.display())]
    Malformed(PathBuf),
    #[error("cannot use the key file {}: {cause}", path.display())]
    File { path: PathBuf, cause: io::Error },
}

/// A private key. Its `Debug` shows only the public half.
#[derive(Debug)]
pub struct Key {
    pair: Ed25519KeyPair,
    public: PublicKey,
}

impl Key {
    /// Draws a key, and writes it to a new file that only its owner can read.
    pub fn create(path: &Path) -> Result<Self, KeyError> {
        let write = || {
            let mut seed = [0; 32];
            aws_lc_rs::rand::fill(&mut seed).map_err(io::Error::other)?;
            let mut file = File::options().write(true).create_new(true).mode(0o600).open(path)?;
            writeln!(file, "{LABEL}{}", hex::encode(seed))?;
            file.sync_all()
        };
        write().map_err(|cause| match cause.kind() {
            io::ErrorKind::AlreadyExists => KeyError::Exists(path.into()),
            _ => KeyError::File { path: path.into(), cause },
        })?;
        Self::read(path)
    }

    pub fn read(path: &Path) -> Result<Self, KeyError> {
        let mut line = Vec::new();
        File::open(path)
            .and_then(|file| file.take(LONGEST_FILE).read_to_end(&mut line))
            .map_err(|cause| KeyError::File { path: path.into(), cause })?;
        Self::parse(&line).ok_or_else(|| KeyError::Malformed(path.into()))
    }

    fn parse(line: &[u8]) -> Option<Self> {
        let digits = line.trim_ascii().strip_prefix(LABEL.as_bytes())?;
        let seed: [u8; 32] = hex::FromHex::from_hex(digits).ok()?;
        let pair = Ed25519KeyPair::from_seed_unchecked(&seed).ok()?;
        Some(Self { public: hex::encode(pair.public_key()).parse().ok()?, pair })
    }

    pub fn public(&self) -> &PublicKey {
        &self.public
    }

    pub(crate) fn sign(&self, text: &str) -> String {
        hex::encode(self.pair.sign(format!("{PURPOSE}{text}").as_bytes()))
    }
}

pub(crate) fn has_signed(key: &PublicKey, text: &str, signature: &str) -> bool {
    let (Ok(key), Ok(signature)) = (hex::decode(key.as_str()), hex::decode(signature)) else {
        return false;
    };
    let message = format!("{PURPOSE}{text}");
    UnparsedPublicKey::new(&ED25519, key).verify(message.as_bytes(), &signature).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first test vector of RFC 8032.
    const SEED: &str = "9d61b19deffd5a60ba844af492ec2cc44449c5697b326919703bac031cae7f60";
    const PUBLIC: &str = "d75a980182b10ab7d54bfed3c964073a0ee172f3daa62325af021a68f707511a";

    #[test]
    fn a_file_holds_a_seed_that_never_shows() {
        let key = Key::parse(format!("{LABEL}{SEED}\n").as_bytes()).unwrap();
        assert_eq!(key.public().as_str(), PUBLIC);
        assert!(!format!("{key:?}").contains(SEED));
        assert!(Key::parse(PUBLIC.as_bytes()).is_none());
    }
}
