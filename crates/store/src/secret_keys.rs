//! The secret keys that a process was given, and the form in which they encrypt a value.
//!
//! That form is [`MARK`], the key's id, a colon, and in base64 a random nonce and the output of AES-256-GCM.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use aws_lc_rs::aead::{AES_256_GCM, Aad, NONCE_LEN, Nonce, RandomizedNonceKey};
use aws_lc_rs::hmac;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use parking_lot::RwLock;
use roost_model::Secret;
use roost_model::words::list;

use crate::{Error, Result};

/// No secret, URL, JSON or PEM begins with this control character, so no plain value is taken for an encrypted one.
const MARK: &str = "\u{1f}encrypted:";

const FAILED: Error = Error::Unfit("the system's random numbers or its cipher failed");

/// Clones share their keys. The default has none.
#[derive(Clone, Default)]
pub struct SecretKeys(Option<Arc<Source>>);

struct Source {
    /// A file that can be read again, which a pipe cannot.
    file: Option<PathBuf>,
    keys: RwLock<Keys>,
}

#[derive(Default)]
struct Keys {
    /// The ids of the keys that are given now, in their order.
    given: Vec<String>,
    /// Also those that have left the file since, so that a wrong edit stops no running server.
    ciphers: BTreeMap<String, hmac::Tag>,
}

impl Keys {
    /// Changes nothing if any of the text is wrong. No message repeats the text.
    fn take(&mut self, text: &str) -> Result<()> {
        let words = text.split(|c: char| c.is_whitespace() || c == ',' || c == '\u{feff}');
        let mut found = Vec::new();
        for word in words.filter(|word| !word.is_empty()) {
            let mut bytes = [0_u8; 32];
            hex::decode_to_slice(word, &mut bytes).map_err(|_| Error::MalformedKey)?;
            // The id is shown and stored, so it is derived apart from the cipher's key.
            let key = hmac::Key::new(hmac::HMAC_SHA256, &bytes);
            let id = hex::encode(&hmac::sign(&key, b"roost key id").as_ref()[..8]);
            found.push((id, hmac::sign(&key, b"roost secrets at rest")));
        }
        if found.is_empty() {
            return Err(Error::MalformedKey);
        }
        self.given = found.iter().map(|(id, _)| id.clone()).collect();
        self.ciphers.extend(found);
        Ok(())
    }
}

impl SecretKeys {
    /// Reads the value of `--secret-key`: one key or several, or `@FILE`.
    pub fn read(given: &str) -> Result<Self> {
        let (mut keys, file) = (Keys::default(), given.strip_prefix('@').map(PathBuf::from));
        match &file {
            Some(file) => keys.take(&text_of(file, std::fs::read(file))?)?,
            None => keys.take(given)?,
        }
        let file = file.filter(|file| file.is_file());
        Ok(Self(Some(Arc::new(Source { file, keys: RwLock::new(keys) }))))
    }

    /// A new key, as `--secret-key` takes it.
    pub fn draw() -> Result<Secret> {
        let mut bytes = [0_u8; 32];
        aws_lc_rs::rand::fill(&mut bytes).map_err(|_| FAILED)?;
        Ok(hex::encode(bytes).into())
    }

    /// Takes up the keys that their file has now, if they came from one.
    pub async fn read_again(&self) -> Result<()> {
        let Some(Source { file: Some(file), keys }) = self.0.as_deref() else { return Ok(()) };
        let text = text_of(file, tokio::fs::read(file).await)?;
        keys.write().take(&text)
    }

    /// The ids of the keys that are given now. The last is the newest.
    pub fn ids(&self) -> Vec<String> {
        self.0.as_ref().map(|source| source.keys.read().given.clone()).unwrap_or_default()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Fails, and says why, unless it has the key with this id.
    pub(crate) fn demand(&self, id: &str) -> Result<()> {
        self.cipher(id).map(drop)
    }

    /// The result decrypts only for the same `place`, which names a column.
    pub(crate) fn encrypt(&self, id: &str, place: &str, plain: &str) -> Result<String> {
        let mut bytes = plain.as_bytes().to_vec();
        let nonce = self.cipher(id)?.seal_in_place_append_tag(Aad::from(place), &mut bytes);
        let nonce = nonce.map_err(|_| FAILED)?;
        let nonce: &[u8; NONCE_LEN] = nonce.as_ref();
        Ok(format!("{}{}", prefix(id), STANDARD.encode([&nonce[..], &bytes[..]].concat())))
    }

    /// The plain value of what is stored, which may be plain already.
    pub(crate) fn decrypt(&self, place: &str, stored: String) -> Result<String> {
        let Some(rest) = stored.strip_prefix(MARK) else { return Ok(stored) };
        let damaged = || Error::Unreadable {
            column: place.to_owned(),
            cause: "it has been damaged or altered since it was encrypted; restore a backup".into(),
        };
        let (id, encoded) = rest.split_once(':').ok_or_else(damaged)?;
        let (cipher, mut bytes) =
            (self.cipher(id)?, STANDARD.decode(encoded).map_err(|_| damaged())?);
        let (nonce, body) = bytes.split_at_mut_checked(NONCE_LEN).ok_or_else(damaged)?;
        let nonce = Nonce::try_assume_unique_for_key(nonce).map_err(|_| damaged())?;
        let plain = cipher.open_in_place(nonce, Aad::from(place), body).map_err(|_| damaged())?;
        String::from_utf8(plain.to_vec()).map_err(|_| damaged())
    }

    fn cipher(&self, id: &str) -> Result<RandomizedNonceKey> {
        let Some(source) = &self.0 else { return Err(Error::NoKey { needed: id.to_owned() }) };
        let keys = source.keys.read();
        let wrong = || Error::WrongKey { needed: id.to_owned(), given: list(&keys.given) };
        let key = keys.ciphers.get(id).ok_or_else(wrong)?;
        RandomizedNonceKey::new(&AES_256_GCM, key.as_ref()).map_err(|_| FAILED)
    }
}

impl fmt::Debug for SecretKeys {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SecretKeys").field(&self.ids()).finish()
    }
}

/// How each value that this key has encrypted begins.
pub(crate) fn prefix(id: &str) -> String {
    format!("{MARK}{id}:")
}

pub(crate) fn looks_encrypted(text: &str) -> bool {
    text.starts_with(MARK)
}

fn text_of(file: &Path, read: std::io::Result<Vec<u8>>) -> Result<String> {
    let bytes = read.map_err(|cause| Error::KeyFile { file: file.to_owned(), cause })?;
    String::from_utf8(bytes).map_err(|_| Error::MalformedKey)
}

#[cfg(test)]
mod tests {
    use super::*;

    const PLACE: &str = "secrets.value";

    fn key_of(digit: &str) -> (SecretKeys, String) {
        let keys = SecretKeys::read(&digit.repeat(64)).unwrap();
        let id = keys.ids().remove(0);
        (keys, id)
    }

    #[test]
    fn a_value_comes_back_and_is_never_stored_alike_twice() {
        let (keys, id) = key_of("a");
        for plain in ["", "hunter2", "é\u{1f}encrypted:"] {
            let [one, other] = [(); 2].map(|()| keys.encrypt(&id, PLACE, plain).unwrap());
            assert!(one != other && looks_encrypted(&one) && !one.contains("hunter2"));
            assert_eq!(keys.decrypt(PLACE, one).unwrap(), plain);
        }
        assert_eq!(keys.decrypt(PLACE, "encrypted:a:b".to_owned()).unwrap(), "encrypted:a:b");
    }

    /// Databases and backups outlive a release, so this value must decrypt for ever.
    #[test]
    fn the_stored_form_stays_readable() {
        let (keys, id) = key_of("a");
        assert_eq!(id, "9374bddf6ee309c4");
        let stored = format!("{}BwcHBwcHBwcHBwcHQCSXBR9LguniYeyajpd+91bTCZW4kas=", prefix(&id));
        assert_eq!(keys.decrypt(PLACE, stored).unwrap(), "hunter2");
    }

    #[test]
    fn a_value_that_is_altered_cut_or_moved_is_refused() {
        let (keys, id) = key_of("a");
        let stored = keys.encrypt(&id, PLACE, "hunter2").unwrap();
        for at in MARK.len()..stored.len() {
            let mut altered = stored.clone();
            altered.replace_range(at..=at, if &stored[at..=at] == "A" { "B" } else { "A" });
            assert!(keys.decrypt(PLACE, altered).is_err(), "{at}");
            assert!(keys.decrypt(PLACE, stored[..at].to_owned()).is_err(), "{at}");
        }
        assert!(matches!(keys.decrypt("peers.way", stored), Err(Error::Unreadable { .. })));
    }

    #[test]
    fn a_missing_key_is_told_from_a_wrong_one() {
        let ((keys, id), (other, _)) = (key_of("a"), key_of("b"));
        let stored = keys.encrypt(&id, PLACE, "hunter2").unwrap();
        assert!(matches!(other.decrypt(PLACE, stored.clone()), Err(Error::WrongKey { .. })));
        assert!(matches!(SecretKeys::default().decrypt(PLACE, stored), Err(Error::NoKey { .. })));
    }

    #[test]
    fn keys_are_64_hex_digits_and_are_never_shown() {
        let (a, b) = ("a".repeat(64), "B".repeat(64));
        for given in [format!("\u{feff}{a}\r\n{b}\n"), format!("{a},{b}")] {
            let keys = SecretKeys::read(&given).unwrap();
            assert_eq!(keys.ids(), [key_of("a").1, key_of("b").1]);
            assert!(!format!("{keys:?}").contains("aaaaaaaa"));
        }
        for wrong in [String::new(), "a".repeat(63), "g".repeat(64), format!("{a}{b}")] {
            assert!(matches!(SecretKeys::read(&wrong), Err(Error::MalformedKey)));
        }
    }
}
