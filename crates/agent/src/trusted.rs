//! Which of its cloud's certificate authorities an agent trusts, as rotations replace them.

use parking_lot::Mutex;
use roost_model::{Fingerprint, Secret};
use sha2::{Digest, Sha256};

use crate::Error;
use crate::disk::DataDir;
use crate::identity::Identity;

#[derive(Debug)]
pub struct Trusted(Mutex<Known>);

#[derive(Debug)]
struct Known {
    all: Vec<Fingerprint>,
    /// Those that the cloud last named, as they are on disk.
    learned: Vec<Fingerprint>,
}

impl Known {
    /// A token's authority counts too, which is the way back for an agent that has missed a whole rotation. But
    /// a token that stays in the agent's settings must not bring back an authority that the cloud has dropped.
    fn of(identity: &Identity, token: Option<&Secret>) -> Self {
        let token = token.filter(|token| identity.outdated_token != Some(digest(token)));
        let mut all = identity.authorities.clone();
        let others = [identity.authority.clone(), token.and_then(Fingerprint::in_token)];
        for authority in others.into_iter().flatten() {
            if !all.contains(&authority) {
                all.push(authority);
            }
        }
        Self { all, learned: identity.authorities.clone() }
    }
}

fn digest(token: &Secret) -> String {
    hex::encode(Sha256::digest(token.expose()))
}

/// The identity of an agent whose cloud has named these authorities, the current one first.
fn having_learned(identity: Identity, named: Vec<Fingerprint>, token: Option<&Secret>) -> Identity {
    let is_outdated =
        |token: &&Secret| Fingerprint::in_token(token).is_some_and(|it| !named.contains(&it));
    let outdated = token.filter(is_outdated).map(digest);
    Identity {
        authority: named.first().cloned(),
        outdated_token: outdated.or_else(|| identity.outdated_token.clone()),
        authorities: named,
        ..identity
    }
}

impl Trusted {
    pub fn of(identity: &Identity, token: Option<&Secret>) -> Self {
        Self(Mutex::new(Known::of(identity, token)))
    }

    pub fn all(&self) -> Vec<Fingerprint> {
        self.0.lock().all.clone()
    }

    /// What it may tell the cloud that it will still know after a restart.
    pub fn learned(&self) -> Vec<Fingerprint> {
        self.0.lock().learned.clone()
    }

    /// Saves the authorities that the cloud has named, and from then on trusts no others.
    pub async fn learn(
        &self,
        named: Vec<Fingerprint>,
        dir: &DataDir,
        token: Option<&Secret>,
    ) -> Result<(), Error> {
        if self.learned() == named && self.all() == named {
            return Ok(());
        }
        // An operator who has deleted the identity wants the agent to enrol anew.
        let Some(identity) = dir.identity().await? else { return Ok(()) };
        let identity = having_learned(identity, named, token);
        dir.save_identity(&identity).await?;
        *self.0.lock() = Known::of(&identity, token);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn named(letters: &str) -> Vec<Fingerprint> {
        letters.chars().map(|letter| Fingerprint::from(letter.to_string())).collect()
    }

    /// As the released agent wrote it.
    fn enrolled() -> Identity {
        serde_json::from_str(r#"{"name": "web", "secret": "s", "cloud": null, "authority": "a"}"#)
            .unwrap()
    }

    #[test]
    fn the_token_that_it_enrolled_with_does_not_bring_a_retired_authority_back() {
        let token = Secret::from("first.a");
        let trusted = |identity: &Identity| Trusted::of(identity, Some(&token)).all();
        assert_eq!(trusted(&enrolled()), named("a"));

        let rotating = having_learned(enrolled(), named("ab"), Some(&token));
        assert_eq!(trusted(&rotating), named("ab"));
        assert_eq!(rotating.authority, named("a").pop(), "a released agent reads only this");

        let rotated = having_learned(rotating, named("b"), Some(&token));
        assert_eq!(trusted(&rotated), named("b"));
        assert_eq!(rotated.authority, named("b").pop());
        assert_eq!(trusted(&having_learned(rotated, named("bc"), None)), named("bc"));
    }

    #[test]
    fn a_new_token_adds_its_authority_but_is_not_reported_as_learned() {
        let trusted = Trusted::of(&enrolled(), Some(&Secret::from("second.b")));
        assert_eq!((trusted.all(), trusted.learned()), (named("ab"), named("")));
    }
}
