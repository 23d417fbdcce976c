//! `roost login`: a browser's approval becomes a one-time code, and the code becomes a sign-in.
//!
//! The code travels in a URL, so it works only together with a verifier that never leaves the command line.

use std::net::IpAddr;
use std::time::Duration;

use roost_model::{LOGIN_PAGE, Login, LoginCode, LoginRequest, NextStep, Problem, Secret};
use roost_state::rows::SecretHash;
use roost_state::single_sign_on::{LOGIN_LIFETIME, NewSignIn, end_of_login, store_sign_in};
use roost_state::{Actor, Draft};
use roost_store::sign_in_codes::{self, SignInCodeRow};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::authority::current;
use super::confirmation::Vouched;
use super::envelope::{decrypt, encrypt};
use crate::journal::Journal;

const CODE_LIFETIME: Duration = Duration::from_mins(2);

/// On whose word a command line is signed in.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Approval {
    SignIn(SecretHash),
    Provider(Vouched),
}

pub(super) fn challenge_of(request: &LoginRequest) -> Result<SecretHash, Problem> {
    SecretHash::try_from(request.challenge.clone()).map_err(|_| {
        Problem::invalid("This link is cut short. Open the whole link that `roost login` printed.")
    })
}

/// Stores an approval, and says where the browser takes its code.
pub(super) async fn issue_code(
    journal: &Journal,
    request: &LoginRequest,
    user: Uuid,
    approval: Approval,
) -> Result<NextStep, Problem> {
    let challenge = challenge_of(request)?;
    // As with a token, the fingerprint lets the command line check the server's certificate. It must not name an
    // authority that another server has just retired.
    journal.catch_up().await?;
    let fingerprint = current(journal).await?.fingerprint;
    let code = Secret::from(format!("{}.{fingerprint}", hex::encode(rand::random::<[u8; 24]>())));
    let contents = serde_json::to_string(&(user, approval)).map_err(Problem::unavailable)?;
    let row = SignInCodeRow {
        code_hash: hash_of(&code, challenge),
        contents: Some(encrypt(&contents.into(), &code)?.expose().to_owned()),
        expires_at: journal.now() + CODE_LIFETIME,
    };
    sign_in_codes::add(journal.store(), row).await?;
    let page = match request.port {
        Some(port) => format!("http://127.0.0.1:{port}/{}", String::from(challenge)),
        None => LOGIN_PAGE.to_owned(),
    };
    Ok(NextStep { url: format!("{page}?code={}", code.expose()) })
}

pub async fn redeem_login_code(
    journal: &Journal,
    origin: IpAddr,
    LoginCode { code, verifier }: LoginCode,
) -> Result<Login, Problem> {
    let hash = hash_of(&code, SecretHash::of(&verifier));
    let row = sign_in_codes::take(journal.store(), hash).await?;
    let contents = row.and_then(|row| decrypt(&row.contents?, &code));
    let stored = contents.and_then(|it| serde_json::from_str::<(Uuid, Approval)>(it.expose()).ok());
    let (user, approval) = stored.ok_or_else(|| {
        Problem::unauthenticated(
            "This code is mistyped, used already, more than 2 minutes old, or meant for another \
             `roost login`. Run that command again.",
        )
    })?;

    let suffix = code.expose().find('.').map_or("", |dot| &code.expose()[dot..]);
    let (secret, confirmation, approver) = match approval {
        Approval::Provider(vouched) => {
            let (secret, confirmation) = vouched.with_new_secret(suffix)?;
            (secret, Some(confirmation), None)
        }
        Approval::SignIn(approver) => {
            let random = hex::encode(rand::random::<[u8; 24]>());
            (Secret::from(format!("roost_{random}{suffix}")), None, Some(approver))
        }
    };
    let hash = SecretHash::of(&secret);
    let lacks_refresh_token = confirmation.as_ref().is_some_and(|it| it.refresh_token.is_none());
    let sign_in = |draft: &mut Draft| {
        let ends_at = match approver {
            Some(approver) => end_of_login(draft.state(), approver, draft.now)?,
            None => draft.now + LOGIN_LIFETIME,
        };
        store_sign_in(draft, NewSignIn { user, hash, confirmation, ends_at, is_command_line: true })
    };
    let actor = Actor { origin: Some(origin.to_string()), ..Actor::from("roost login") };
    let (caller, expires_at) = journal.decide(actor, sign_in).await?;
    Ok(Login { caller, secret, expires_at, lacks_refresh_token })
}

fn hash_of(code: &Secret, challenge: SecretHash) -> SecretHash {
    SecretHash::of(&format!("login {} {}", String::from(challenge), code.expose()).into())
}
