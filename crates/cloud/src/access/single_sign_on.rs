//! Sends a browser to the identity provider, and signs in whoever comes back.

use std::net::IpAddr;
use std::time::Duration;

use roost_model::words::one_line;
use roost_model::{Caller, LoginRequest, NextStep, Problem, ProviderCallback, Secret, local_path};
use roost_state::access::SIGN_IN_LIFETIME;
use roost_state::rows::SecretHash;
use roost_state::single_sign_on::{NewSignIn, admit, identity_of, store_sign_in};
use roost_state::{Actor, Draft};
use roost_store::sign_in_codes::{self, SignInCodeRow};

use super::confirmation::Vouched;
use super::login::{Approval, challenge_of, issue_code};
use crate::node::Node;
use crate::oidc::{Attempt, Provider, Purpose};

/// The attempt's cookie holds the page to end up on, and a browser keeps no cookie over 4 KiB.
const LONGEST_NEXT: usize = 2_000;

/// Where a browser goes next, and the cookie that it takes along.
#[derive(Debug)]
pub struct Step {
    pub next: NextStep,
    pub cookie: Option<Secret>,
}

/// The step's cookie holds the attempt. `origin` is the console's address in the browser.
pub async fn begin_single_sign_on(
    node: &Node,
    origin: Option<&str>,
    next: &str,
) -> Result<Step, Problem> {
    let next = if next.len() > LONGEST_NEXT { "/" } else { local_path(next) };
    begin(node, origin, Purpose::Browser { next: next.to_owned() }).await
}

/// Approves `roost login` from the sign-in whose secret is `own`. A user of the provider goes there first, since
/// the command line needs a refresh token of its own.
pub async fn approve_login(
    node: &Node,
    origin: Option<&str>,
    caller: &Caller,
    own: &Secret,
    request: LoginRequest,
) -> Result<Step, Problem> {
    let user = caller.user.ok_or_else(|| {
        Problem::invalid("A token cannot sign the command line in. Sign in as a user first.")
    })?;
    challenge_of(&request)?;
    if identity_of(&node.state(), user).is_some() {
        return begin(node, origin, Purpose::CommandLine(request)).await;
    }
    let approval = Approval::SignIn(SecretHash::of(own));
    Ok(Step { next: issue_code(&node.journal, &request, user, approval).await?, cookie: None })
}

async fn begin(node: &Node, origin: Option<&str>, purpose: Purpose) -> Result<Step, Problem> {
    let provider = provider(node)?;
    let origin = origin.ok_or_else(|| {
        Problem::invalid("Single sign-on is for browsers. Send the Origin header, as they do.")
    })?;
    let attempt = Attempt::begin(origin, purpose, node.now());
    let url = provider.authorization_url(&attempt).await?;
    Ok(Step { next: NextStep { url }, cookie: Some(attempt.cookie()) })
}

/// `cookie` holds the attempt. The step's cookie holds the sign-in, unless that is for the command line.
pub async fn finish_single_sign_on(
    node: &Node,
    from: IpAddr,
    cookie: Option<&str>,
    callback: ProviderCallback,
) -> Result<Step, Problem> {
    let (provider, now) = (provider(node)?, node.now());
    let attempt = Attempt::resume(cookie, &callback.state, now)?;
    let code = code_in(callback)?;
    let code_hash = SecretHash::of(&format!("state {}", attempt.state()).into());
    let spent = || Problem::unauthenticated("This sign-in has been used already. Sign in again.");
    if sign_in_codes::find(node.store(), code_hash).await?.is_some() {
        return Err(spent());
    }
    let (person, refresh_token) = provider.redeem(&attempt, &code).await?;
    // It is stored only now, so that strangers cannot fill the table.
    let expires_at = attempt.ends_at() + Duration::from_mins(1);
    let row = SignInCodeRow { code_hash, contents: None, expires_at };
    if !sign_in_codes::add(node.store(), row).await? {
        return Err(spent());
    }

    let actor = Actor { origin: Some(from.to_string()), ..Actor::from("identity provider") };
    let admitted =
        node.journal.decide(&actor, |draft| admit(draft, &provider.settings.mappings, &person));
    let user = admitted.await?.inspect_err(|problem| {
        let (name, subject, groups) = (&person.name, &person.identity.subject, &person.groups);
        tracing::info!(name, subject, ?groups, "turned a person away: {problem}");
    })?;
    if refresh_token.is_none() {
        tracing::warn!(
            "the identity provider gave no refresh token, so this sign-in ends after --oidc-recheck; \
             allow the client refresh tokens, or try --oidc-consent"
        );
    }
    let vouched = Vouched { until: now + provider.settings.recheck, refresh_token };
    match attempt.purpose {
        Purpose::CommandLine(request) => {
            let next =
                issue_code(&node.journal, &request, user, Approval::Provider(vouched)).await?;
            Ok(Step { next, cookie: None })
        }
        Purpose::Browser { next } => {
            let (secret, confirmation) = vouched.with_new_secret("")?;
            let new = NewSignIn {
                user,
                hash: SecretHash::of(&secret),
                confirmation: Some(confirmation),
                ends_at: now + SIGN_IN_LIFETIME,
                is_command_line: false,
            };
            node.journal.decide(actor, |draft: &mut Draft| store_sign_in(draft, new)).await?;
            Ok(Step { next: NextStep { url: local_path(&next).to_owned() }, cookie: Some(secret) })
        }
    }
}

fn code_in(callback: ProviderCallback) -> Result<Secret, Problem> {
    let ProviderCallback { code, error, error_description, .. } = callback;
    code.filter(|_| error.is_none()).ok_or_else(|| {
        let cause = error_description.or(error).unwrap_or_else(|| "it sent no code".to_owned());
        Problem::unauthenticated(format!(
            "The identity provider did not sign you in ({}). Try again, or ask its admin.",
            one_line(&cause, 200)
        ))
    })
}

fn provider(node: &Node) -> Result<&Provider, Problem> {
    node.settings.sign_in.provider.as_deref().ok_or_else(|| {
        Problem::not_found(
            "This server has no single sign-on. Every server needs the same --oidc-issuer and its settings.",
        )
    })
}
