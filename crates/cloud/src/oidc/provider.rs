//! The code flow with PKCE, and the refresh by which a person is confirmed again.

use std::error::Error;
use std::sync::Arc;
use std::time::{Duration, Instant};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use openidconnect::core::{
    CoreAuthPrompt, CoreAuthenticationFlow, CoreClient, CoreClientAuthMethod,
    CoreErrorResponseType, CoreIdToken, CoreProviderMetadata, CoreTokenResponse,
};
use openidconnect::http::header::{ACCEPT, AUTHORIZATION};
use openidconnect::{
    AuthType, AuthorizationCode, ClaimsVerificationError, ClientId, ClientSecret, CsrfToken,
    EndpointMaybeSet, EndpointNotSet, EndpointSet, IssuerUrl, Nonce, OAuth2TokenResponse,
    PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, RefreshToken, RequestTokenError, Scope,
};
use roost_model::words::one_line;
use roost_model::{Problem, Secret, Time};
use roost_state::rows::Identity;
use roost_state::single_sign_on::{Answer, Person, RoleMapping};
use serde_json::Value;

use super::attempt::Attempt;
use super::claims;
use super::http::{Http, check_protected, send};

/// A key that the provider has withdrawn is believed for no longer than this.
const KEYS_KEPT: Duration = Duration::from_mins(5);
/// However many strangers begin to sign in, the provider is asked about itself at most this often.
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
/// Some providers refuse a scope that they do not know, so these are asked for only if they are on offer.
const SCOPES_IF_OFFERED: [&str; 2] = ["groups", "offline_access"];

type Client = CoreClient<
    EndpointSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointMaybeSet,
    EndpointMaybeSet,
>;
type Discovered = Result<Arc<CoreProviderMetadata>, Problem>;

#[derive(Debug, Clone)]
pub struct ProviderSettings {
    pub issuer: String,
    /// What the sign-in page calls it.
    pub name: String,
    pub client_id: String,
    pub client_secret: Option<Secret>,
    /// Besides `openid`. With none, the usual ones are asked for.
    pub scopes: Vec<String>,
    pub asks_consent: bool,
    pub groups_claim: String,
    pub mappings: Vec<RoleMapping>,
    /// How long the provider's word for a person holds.
    pub recheck: Duration,
}

#[derive(Debug)]
pub struct Provider {
    pub settings: ProviderSettings,
    discovered: tokio::sync::Mutex<Option<(Instant, Discovered)>>,
}

impl Provider {
    /// It asks nothing yet, so a server starts while the provider is down.
    pub fn new(settings: ProviderSettings) -> Self {
        Self { settings, discovered: tokio::sync::Mutex::default() }
    }

    /// Where the browser goes to sign in. It first makes sure that the provider answers.
    pub(crate) async fn authorization_url(&self, attempt: &Attempt) -> Result<String, Problem> {
        let metadata = self.discover(SHORTEST_PAUSE).await?;
        check_protected(metadata.authorization_endpoint().url()).map_err(|it| unusable(&it))?;
        let client = self.client(&metadata).set_redirect_uri(redirect_url(attempt)?);
        let (state, nonce) = (attempt.state(), attempt.nonce());
        let verifier = PkceCodeVerifier::new(attempt.verifier());
        let mut request = client
            .authorize_url(
                CoreAuthenticationFlow::AuthorizationCode,
                move || CsrfToken::new(state),
                move || Nonce::new(nonce),
            )
            .add_scopes(self.scopes(&metadata).into_iter().map(Scope::new))
            .set_pkce_challenge(PkceCodeChallenge::from_code_verifier_sha256(&verifier));
        if self.settings.asks_consent {
            request = request.add_prompt(CoreAuthPrompt::Consent);
        }
        let (url, ..) = request.url();
        Ok(url.into())
    }

    /// The person whom a callback's code stands for, and the refresh token if the provider gives one.
    pub(crate) async fn redeem(
        &self,
        attempt: &Attempt,
        code: &Secret,
    ) -> Result<(Person, Option<Secret>), Problem> {
        let metadata = self.discover(KEYS_KEPT).await?;
        let client = self.client(&metadata).set_redirect_uri(redirect_url(attempt)?);
        let request = client
            .exchange_code(AuthorizationCode::new(code.expose().to_owned()))
            .map_err(|error| unusable(&error))?
            .set_pkce_verifier(PkceCodeVerifier::new(attempt.verifier()));
        let tokens = request.request_async(&Http).await.map_err(|error| match error {
            RequestTokenError::ServerResponse(refusal) => Problem::unauthenticated(format!(
                "The identity provider refused to finish the sign-in ({}). Sign in again. If it keeps \
                 happening, an admin should check the client's id and secret.",
                one_line(&refusal.to_string(), 200)
            )),
            other => unusable(&other),
        })?;
        if tokens.extra_fields().id_token().is_none() {
            return Err(disbelieved("there is no ID token"));
        }
        let person = self.person(&metadata, &tokens, Some(Nonce::new(attempt.nonce()))).await?;
        Ok((person, refresh_token(&tokens)))
    }

    /// Asks whether a person is still welcome. The provider may replace the refresh token, even if a later step fails.
    pub(crate) async fn recheck(&self, token: &mut Secret, now: Time) -> Answer {
        match self.refresh(token).await {
            Ok(Some(person)) => Answer::Confirmed { person, until: now + self.settings.recheck },
            Ok(None) => Answer::Refused,
            Err(problem) => {
                tracing::warn!("cannot confirm a sign-in: {problem}");
                Answer::Unanswered
            }
        }
    }

    async fn refresh(&self, token: &mut Secret) -> Result<Option<Person>, Problem> {
        let metadata = self.discover(KEYS_KEPT).await?;
        let (client, used) = (self.client(&metadata), RefreshToken::new(token.expose().to_owned()));
        let request = client.exchange_refresh_token(&used).map_err(|error| unusable(&error))?;
        let tokens = match request.request_async(&Http).await {
            Ok(tokens) => tokens,
            Err(RequestTokenError::ServerResponse(refusal))
                if *refusal.error() == CoreErrorResponseType::InvalidGrant =>
            {
                return Ok(None);
            }
            Err(error) => return Err(unusable(&error)),
        };
        if let Some(new) = refresh_token(&tokens) {
            *token = new;
        }
        self.person(&metadata, &tokens, None).await.map(Some)
    }

    /// Reads the ID token, and asks the userinfo endpoint if that has no groups. A refresh may bring no ID token.
    async fn person(
        &self,
        metadata: &CoreProviderMetadata,
        tokens: &CoreTokenResponse,
        nonce: Option<Nonce>,
    ) -> Result<Person, Problem> {
        let signed = match tokens.extra_fields().id_token() {
            Some(token) => self.verified_claims(metadata, token, nonce.as_ref()).await?,
            None => Value::Null,
        };
        let groups_in = |all: &Value| claims::groups(all, &self.settings.groups_claim);
        let more = match metadata.userinfo_endpoint() {
            Some(url) if groups_in(&signed).is_none() => {
                user_info(url.as_str(), tokens.access_token().secret()).await?
            }
            _ => Value::Null,
        };
        if !signed.is_null() && !more.is_null() && signed["sub"] != more["sub"] {
            return Err(disbelieved("the userinfo endpoint describes someone else"));
        }
        let subject = signed["sub"].as_str().or(more["sub"].as_str()).filter(|it| !it.is_empty());
        let subject = subject.ok_or_else(|| disbelieved("it names no subject"))?.to_owned();
        Ok(Person {
            identity: Identity { issuer: self.settings.issuer.clone(), subject },
            name: claims::name(&signed).or_else(|| claims::name(&more)).unwrap_or_default(),
            groups: groups_in(&signed).or_else(|| groups_in(&more)).unwrap_or_default(),
        })
    }

    async fn verified_claims(
        &self,
        metadata: &CoreProviderMetadata,
        token: &CoreIdToken,
        nonce: Option<&Nonce>,
    ) -> Result<Value, Problem> {
        let mut verdict = self.verify(metadata, token, nonce);
        if matches!(verdict, Err(ClaimsVerificationError::SignatureVerification(_))) {
            // The provider may have a new key.
            let fresh = self.discover(Duration::ZERO).await?;
            verdict = self.verify(&fresh, token, nonce);
        }
        verdict.map_err(|error| disbelieved(&causes(&error)))?;
        // Which claim holds the groups is a setting, so the claims are read again, with no type.
        let text = token.to_string();
        let payload = text.split('.').nth(1).and_then(|part| URL_SAFE_NO_PAD.decode(part).ok());
        let all = payload.and_then(|json| serde_json::from_slice(&json).ok());
        all.ok_or_else(|| disbelieved("its claims cannot be read"))
    }

    /// Checks the signature, the issuer, the audience and the expiry, and the nonce of a new sign-in.
    fn verify(
        &self,
        metadata: &CoreProviderMetadata,
        token: &CoreIdToken,
        nonce: Option<&Nonce>,
    ) -> Result<(), ClaimsVerificationError> {
        let client = self.client(metadata);
        let verifier = client.id_token_verifier();
        match nonce {
            Some(nonce) => token.claims(&verifier, nonce).map(drop),
            None => token.claims(&verifier, any_nonce).map(drop),
        }
    }

    /// Reads the provider's endpoints and keys, or says why it cannot. It leaves those that sign-ins use alone.
    pub(super) async fn check(&self) -> Result<(), String> {
        let issuer = IssuerUrl::new(self.settings.issuer.clone()).map_err(|it| causes(&it))?;
        let found = CoreProviderMetadata::discover_async(issuer, &Http).await;
        found.map(drop).map_err(|error| causes(&error))
    }

    /// The provider's endpoints and keys, no older than `kept`. Those who ask at once share one request.
    async fn discover(&self, kept: Duration) -> Discovered {
        let asked = Instant::now();
        let mut last = self.discovered.lock().await;
        if let Some((at, outcome)) = &*last {
            let kept = if outcome.is_ok() { kept } else { SHORTEST_PAUSE };
            if *at + kept > asked {
                return outcome.clone();
            }
        }
        let issuer = IssuerUrl::new(self.settings.issuer.clone()).map_err(|it| unusable(&it))?;
        let found = CoreProviderMetadata::discover_async(issuer, &Http).await;
        let outcome = found.map(Arc::new).map_err(|error| unusable(&error));
        *last = Some((Instant::now(), outcome.clone()));
        outcome
    }

    fn client(&self, metadata: &CoreProviderMetadata) -> Client {
        let ProviderSettings { client_id, client_secret, .. } = &self.settings;
        let methods = metadata.token_endpoint_auth_methods_supported();
        let takes_basic =
            methods.is_none_or(|all| all.contains(&CoreClientAuthMethod::ClientSecretBasic));
        let client = CoreClient::from_provider_metadata(
            metadata.clone(),
            ClientId::new(client_id.clone()),
            client_secret.as_ref().map(|secret| ClientSecret::new(secret.expose().to_owned())),
        );
        client.set_auth_type(if takes_basic { AuthType::BasicAuth } else { AuthType::RequestBody })
    }

    fn scopes(&self, metadata: &CoreProviderMetadata) -> Vec<String> {
        if !self.settings.scopes.is_empty() {
            return self.settings.scopes.iter().filter(|it| *it != "openid").cloned().collect();
        }
        let offered = metadata.scopes_supported();
        let is_offered =
            |scope: &&str| offered.is_some_and(|all| all.iter().any(|it| it.as_str() == *scope));
        let extra = SCOPES_IF_OFFERED.into_iter().filter(is_offered);
        ["profile", "email"].into_iter().chain(extra).map(str::to_owned).collect()
    }
}

/// The ID token of a refresh comes straight from the provider, and need have no nonce.
fn any_nonce(_: Option<&Nonce>) -> Result<(), String> {
    Ok(())
}

fn redirect_url(attempt: &Attempt) -> Result<RedirectUrl, Problem> {
    RedirectUrl::new(attempt.redirect_uri())
        .map_err(|_| Problem::invalid("The request's Origin header is not the console's address."))
}

fn refresh_token(tokens: &CoreTokenResponse) -> Option<Secret> {
    tokens.refresh_token().map(|token| token.secret().as_str().into())
}

async fn user_info(url: &str, access_token: &str) -> Result<Value, Problem> {
    let request = openidconnect::http::Request::get(url)
        .header(ACCEPT, "application/json")
        .header(AUTHORIZATION, format!("Bearer {access_token}"))
        .body(Vec::new())
        .map_err(|error| unusable(&error))?;
    let response = send(request).await.map_err(|error| unusable(&error))?;
    let status = response.status();
    let all = serde_json::from_slice::<Value>(response.body()).ok();
    all.filter(|all| status.is_success() && all.is_object()).ok_or_else(|| {
        disbelieved(&format!(
            "the userinfo endpoint gave no claims as JSON, with the status {status}"
        ))
    })
}

fn causes(error: &(dyn Error + 'static)) -> String {
    let all = std::iter::successors(Some(error), |&cause| cause.source());
    one_line(&Vec::from_iter(all.map(|cause| cause.to_string())).join(": "), 400)
}

fn unusable(error: &(dyn Error + 'static)) -> Problem {
    Problem::unavailable(format!(
        "The identity provider cannot be used now ({}). Try again later. On a server's host, `roost user \
         link` lets an admin in without it.",
        causes(error)
    ))
}

fn disbelieved(cause: &str) -> Problem {
    Problem::unauthenticated(format!(
        "The identity provider's answer is not valid ({cause}). An admin should check the client's \
         settings at the provider, and the clocks."
    ))
}
