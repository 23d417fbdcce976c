//! Encrypts a text under a secret that only a client holds, so that the database alone does not give it away.

use aws_lc_rs::aead::{AES_256_GCM, Aad, NONCE_LEN, Nonce, RandomizedNonceKey};
use aws_lc_rs::hmac;
use roost_model::{Problem, Secret};

/// The secret is random and long. What is stored of it, its plain hash, says nothing of this key.
fn key_from(secret: &Secret) -> Option<RandomizedNonceKey> {
    let root = hmac::Key::new(hmac::HMAC_SHA256, b"roost envelope");
    let bytes = hmac::sign(&root, secret.expose().as_bytes());
    RandomizedNonceKey::new(&AES_256_GCM, bytes.as_ref()).ok()
}

pub fn encrypt(text: &Secret, under: &Secret) -> Result<Secret, Problem> {
    let mut bytes = text.expose().as_bytes().to_vec();
    let nonce =
        key_from(under).and_then(|key| key.seal_in_place_append_tag(Aad::empty(), &mut bytes).ok());
    let nonce = nonce.ok_or_else(|| Problem::unavailable("The sign-in cannot be encrypted."))?;
    let nonce: &[u8; NONCE_LEN] = nonce.as_ref();
    Ok(hex::encode([nonce.as_slice(), bytes.as_slice()].concat()).into())
}

pub fn decrypt(envelope: &str, under: &Secret) -> Option<Secret> {
    let mut bytes = hex::decode(envelope).ok()?;
    let (nonce, rest) = bytes.split_at_mut_checked(NONCE_LEN)?;
    let nonce = Nonce::try_assume_unique_for_key(nonce).ok()?;
    let text = key_from(under)?.open_in_place(nonce, Aad::empty(), rest).ok()?;
    str::from_utf8(text).ok().map(Secret::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_its_own_secret_opens_an_envelope() {
        let [text, ours, other] = ["refresh", "ours", "other"].map(Secret::from);
        let envelope = encrypt(&text, &ours).unwrap();
        assert!(!envelope.expose().contains(&hex::encode("refresh")));
        assert_eq!(decrypt(envelope.expose(), &ours), Some(text));
        assert_eq!(decrypt(envelope.expose(), &other), None);
        assert_eq!(decrypt(&envelope.expose()[..8], &ours), None);
    }
}
