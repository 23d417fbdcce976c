//! A sign-in that has gone to the provider. The browser's cookie holds all of it, so any server can finish it.
//!
//! The state, the nonce and the PKCE verifier are each a hash of that cookie. So a callback fits only the browser
//! that began the attempt, and a cookie that has been altered fits no callback.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use roost_model::{CALLBACK_PAGE, LoginRequest, Problem, Secret, Time};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

pub const ATTEMPT_LIFETIME: Duration = Duration::from_mins(10);

/// What is to be signed in.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Purpose {
    Browser { next: String },
    CommandLine(LoginRequest),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Attempt {
    random: Secret,
    began_at: Time,
    /// The console's scheme, host and port, as the browser knows them.
    origin: String,
    pub purpose: Purpose,
}

impl Attempt {
    pub fn begin(origin: &str, purpose: Purpose, now: Time) -> Self {
        let random = hex::encode(rand::random::<[u8; 32]>()).into();
        Self { random, began_at: now, origin: origin.to_owned(), purpose }
    }

    /// The attempt in a browser's cookie, if the callback's state is its own.
    pub fn resume(cookie: Option<&str>, state: &str, now: Time) -> Result<Self, Problem> {
        let json = cookie.and_then(|cookie| URL_SAFE_NO_PAD.decode(cookie).ok());
        let attempt = json.and_then(|json| serde_json::from_slice::<Self>(&json).ok());
        let is_current =
            |it: &Self| now < it.ends_at() && it.began_at < now + Duration::from_mins(1);
        attempt.filter(|it| it.state() == state && is_current(it)).ok_or_else(|| {
            Problem::unauthenticated(
                "This sign-in has been used already, took more than 10 minutes, or began in another \
                 browser or tab. Sign in again.",
            )
        })
    }

    pub fn cookie(&self) -> Secret {
        URL_SAFE_NO_PAD.encode(serde_json::to_vec(self).unwrap_or_default()).into()
    }

    pub fn ends_at(&self) -> Time {
        self.began_at + ATTEMPT_LIFETIME
    }

    pub fn redirect_uri(&self) -> String {
        format!("{}{CALLBACK_PAGE}", self.origin)
    }

    pub fn state(&self) -> String {
        self.derive("state")
    }

    pub fn nonce(&self) -> String {
        self.derive("nonce")
    }

    pub fn verifier(&self) -> String {
        self.derive("verifier")
    }

    fn derive(&self, label: &str) -> String {
        hex::encode(Sha256::digest(format!("{label} {}", self.cookie().expose())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_callback_fits_only_its_own_cookie_and_only_in_time() {
        let now = Time::from_millis(1_000_000);
        let begin = || {
            Attempt::begin("https://roost.example.com", Purpose::Browser { next: "/".into() }, now)
        };
        let (ours, other) = (begin(), begin());
        let (state, cookie) = (ours.state(), ours.cookie());
        let resume = |cookie: &Secret, at| Attempt::resume(Some(cookie.expose()), &state, at);

        assert_eq!(resume(&cookie, now).unwrap().verifier(), ours.verifier());
        assert!(Attempt::resume(None, &state, now).is_err());
        assert!(resume(&other.cookie(), now).is_err());
        let late = now + ATTEMPT_LIFETIME;
        assert!(resume(&cookie, late).is_err());
        assert!(resume(&Attempt { began_at: late, ..ours }.cookie(), late).is_err());
    }
}
