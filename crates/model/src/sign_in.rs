//! Signing in through an identity provider, and signing the command line in through a browser.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Caller, Secret, Time};

/// The console's page to which the identity provider sends people back.
pub const CALLBACK_PAGE: &str = "/sign-in/callback";
/// The console's page on which a person approves `roost login`.
pub const LOGIN_PAGE: &str = "/login";

/// How people can sign in at this server.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct SignInMethods {
    pub password: bool,
    /// What the identity provider is called. Null without single sign-on.
    pub provider: Option<String>,
}

/// Where the caller's account is kept.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct OwnAccount {
    /// The identity provider's issuer. Null for a user with a password, and for a token.
    pub issuer: Option<String>,
}

/// A request to sign in through the identity provider.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ProviderSignIn {
    /// The console's page to end up on.
    pub next: String,
}

/// What the identity provider has sent a browser back with.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ProviderCallback {
    pub state: String,
    pub code: Option<Secret>,
    pub error: Option<String>,
    pub error_description: Option<String>,
}

/// Where a browser goes to carry on with a sign-in.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct NextStep {
    pub url: String,
}

/// A command line that asks to be signed in.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct LoginRequest {
    /// The SHA-256, in hexadecimal, of a verifier that only the command line knows.
    pub challenge: String,
    /// The port on 127.0.0.1 at which it waits for its code. Left out, the console shows the code.
    pub port: Option<u16>,
}

/// The code that an approval yields, with the proof that it is meant for this command line.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct LoginCode {
    pub code: Secret,
    pub verifier: Secret,
}

/// A session of the command line.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Login {
    pub caller: Caller,
    /// It is sent as a token is.
    pub secret: Secret,
    pub expires_at: Time,
    /// It ends within minutes, because the identity provider gave no refresh token.
    #[serde(default)]
    pub lacks_refresh_token: bool,
}

/// `next` if it is a path on this host. Browsers read `//host` and `/\host` as another, and drop
/// tabs and line breaks before they look.
pub fn local_path(next: &str) -> &str {
    let is_trick = next.starts_with("//") || next.contains(|c: char| c == '\\' || c.is_control());
    if next.starts_with('/') && !is_trick { next } else { "/" }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn signing_in_never_leads_to_another_host() {
        assert_eq!(local_path("/agents?q=web"), "/agents?q=web");
        for next in
            ["", "agents", "//x.invalid", "/\\x.invalid", "/\t/x.invalid", "https://x.invalid"]
        {
            assert_eq!(local_path(next), "/");
        }
    }
}
