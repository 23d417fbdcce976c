//! Has the provider confirm a sign-in again. Only a request can do that, since only it brings the key to the
//! refresh token.

use std::sync::Arc;
use std::time::Duration;

use roost_model::{Caller, Problem, Secret, Time};
use roost_state::rows::{CONFIRMED_PREFIX, Confirmation, SecretHash};
use roost_state::single_sign_on::{
    claim_recheck, confirmation_of, is_being_rechecked, is_recheck_due, settle_recheck,
};
use serde::{Deserialize, Serialize};

use super::credentials::authenticate;
use super::envelope::{decrypt, encrypt};
use crate::node::Node;
use crate::oidc::Provider;

/// How long a request waits for the provider, if its sign-in's confirmation has lapsed.
const PATIENCE: Duration = Duration::from_secs(10);

/// The provider's word for a person, before there is a sign-in to keep it.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Vouched {
    pub until: Time,
    pub refresh_token: Option<Secret>,
}

impl Vouched {
    /// Draws a sign-in's secret, which ends in `suffix`, and encrypts the refresh token under it.
    pub fn with_new_secret(self, suffix: &str) -> Result<(Secret, Confirmation), Problem> {
        let random = hex::encode(rand::random::<[u8; 32]>());
        let secret = Secret::from(format!("{CONFIRMED_PREFIX}{random}{suffix}"));
        let refresh_token = self.refresh_token.map(|it| encrypt(&it, &secret)).transpose()?;
        Ok((secret, Confirmation { until: self.until, refresh_token, recheck: None }))
    }
}

/// The caller of a request, or of a feed that is still open. A sign-in through the provider is first confirmed
/// again if that is due, which costs nothing for any other kind of secret.
pub async fn confirmed_caller(node: &Arc<Node>, secret: &Secret) -> Result<Caller, Problem> {
    if let Some(provider) = &node.settings.sign_in.provider
        && secret.expose().starts_with(CONFIRMED_PREFIX)
        && node.is_healthy()
    {
        // Boxed, since every request would otherwise carry this work's state.
        let confirming = Box::pin(confirm(node, provider, secret));
        let _or_too_slow = tokio::time::timeout(PATIENCE, confirming).await;
    }
    authenticate(&node.journal, secret).await
}

async fn confirm(node: &Arc<Node>, provider: &Arc<Provider>, secret: &Secret) {
    let (hash, mut revisions) = (SecretHash::of(secret), node.journal.subscribe());
    let current = || confirmation_of(&node.state(), hash, node.now()).map(|(_, it)| it);
    let Some(found) = current() else { return };
    if is_recheck_due(&found, provider.settings.recheck, node.now()) {
        // It is a task of its own, so that a client which hangs up does not lose the new refresh token.
        let (node, provider, secret) = (Arc::clone(node), Arc::clone(provider), secret.clone());
        let has_lapsed = found.until <= node.now();
        let task = tokio::spawn(async move {
            if let Err(problem) = recheck(&node, &provider, &secret).await {
                tracing::warn!("cannot confirm a sign-in: {problem}");
            }
        });
        if has_lapsed {
            let _its_outcome_is_in_the_state = task.await;
        }
    }
    // Another request, at this server or another, may be asking the provider.
    let is_pending =
        |it: Confirmation| it.until <= node.now() && is_being_rechecked(&it, node.now());
    while current().is_some_and(is_pending) && revisions.changed().await.is_ok() {}
}

async fn recheck(node: &Node, provider: &Provider, secret: &Secret) -> Result<(), Problem> {
    let (hash, settings) = (SecretHash::of(secret), &provider.settings);
    let claimed =
        node.decide(|draft| Ok(claim_recheck(draft, hash, &settings.issuer, settings.recheck)));
    let Some(envelope) = claimed.await? else { return Ok(()) };
    let mut token = decrypt(envelope.expose(), secret)
        .ok_or_else(|| Problem::unavailable("its refresh token is damaged"))?;
    let answer = provider.recheck(&mut token, node.now()).await;
    let envelope = encrypt(&token, secret)?;
    node.decide(|draft| settle_recheck(draft, hash, &settings.mappings, &answer, envelope)).await
}
