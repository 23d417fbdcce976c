//! Signing in through the identity provider, and signing the command line in through a browser.

use axum::http::HeaderMap;
use axum::http::header::ORIGIN;
use axum::{Extension, Json};
use axum_extra::extract::CookieJar;
use axum_extra::extract::cookie::{Cookie, SameSite};
use roost_cloud::access::{self, Step};
use roost_cloud::oidc::ATTEMPT_LIFETIME;
use roost_model::action::Action;
use roost_model::{
    Login, LoginCode, LoginRequest, NextStep, OwnAccount, ProviderCallback, ProviderSignIn,
    SignInMethods,
};
use roost_state::access::SIGN_IN_LIFETIME;
use roost_state::single_sign_on::identity_of;
use utoipa_axum::routes;

use super::sign_in::cookie;
use crate::ClientAddress;
use crate::error::{Answer, ApiError};
use crate::extract::{Body, Credential, Here, Secure, Who};
use crate::rights::Routes;
use crate::visits::Visit;

const ATTEMPT_COOKIE: &str = "roost_sign_in_attempt";
/// Only the callback's route is sent that cookie.
const ATTEMPT_PATH: &str = "/api/v1/sign-in/callback";

type Stepped = Result<(CookieJar, Json<NextStep>), ApiError>;

pub fn routes() -> Routes {
    Routes::default()
        .public(routes!(sign_in_methods))
        .public(routes!(begin_single_sign_on))
        .public(routes!(finish_single_sign_on))
        .allow(Action::Read, routes!(own_account))
        .allow(Action::Read, routes!(approve_login))
        .public(routes!(redeem_login_code))
}

/// Ask how people can sign in
#[utoipa::path(
    get, path = "/sign-in/methods", tag = "access",
    security(()),
    responses((status = 200, body = SignInMethods))
)]
async fn sign_in_methods(cloud: Here) -> Json<SignInMethods> {
    let settings = &cloud.node.settings.sign_in;
    Json(SignInMethods {
        password: !settings.refuses_passwords,
        provider: settings.provider.as_ref().map(|it| it.settings.name.clone()),
    })
}

/// Begin to sign in through the identity provider
///
/// The answer sets a cookie, and names the provider's page. That sends the browser back to `/sign-in/callback` at the
/// request's `Origin`.
#[utoipa::path(
    post, path = "/sign-in/provider", tag = "access",
    security(()),
    request_body = ProviderSignIn,
    responses((status = 200, body = NextStep))
)]
async fn begin_single_sign_on(
    cloud: Here,
    secure: Secure,
    headers: HeaderMap,
    Body(ProviderSignIn { next }): Body<ProviderSignIn>,
) -> Stepped {
    let step = access::begin_single_sign_on(&cloud.node, origin(&headers), &next).await?;
    Ok(with_attempt(step, secure))
}

/// Finish signing in through the identity provider
///
/// Any server can finish a sign-in that another server began.
#[utoipa::path(
    post, path = "/sign-in/callback", tag = "access",
    security(()),
    request_body = ProviderCallback,
    responses((status = 200, body = NextStep))
)]
async fn finish_single_sign_on(
    cloud: Here,
    Extension(ClientAddress(from)): Extension<ClientAddress>,
    secure: Secure,
    cookies: CookieJar,
    Body(callback): Body<ProviderCallback>,
) -> Stepped {
    let attempt = cookies.get(ATTEMPT_COOKIE).map(|it| it.value().to_owned());
    let step =
        access::finish_single_sign_on(&cloud.node, from, attempt.as_deref(), callback).await?;
    let signed_in = step.cookie.map(|secret| cookie(&secret, SIGN_IN_LIFETIME, secure));
    let mut spent = Cookie::build(ATTEMPT_COOKIE).path(ATTEMPT_PATH).build();
    spent.make_removal();
    Ok((signed_in.unwrap_or_default().add(spent), Json(step.next)))
}

/// Ask whether the caller's account is the identity provider's
#[utoipa::path(get, path = "/me/account", tag = "access", responses((status = 200, body = OwnAccount)))]
async fn own_account(cloud: Here, Who(caller): Who) -> Json<OwnAccount> {
    let identity = caller.user.and_then(|user| identity_of(&cloud.state(), user));
    Json(OwnAccount { issuer: identity.map(|it| it.issuer) })
}

/// Approve `roost login`
///
/// The browser goes on to the answer's URL, which takes a one-time code to the command line.
#[utoipa::path(
    post, path = "/me/logins", tag = "access",
    request_body = LoginRequest,
    responses((status = 200, body = NextStep))
)]
async fn approve_login(
    cloud: Here,
    Who(caller): Who,
    Credential(secret): Credential,
    secure: Secure,
    headers: HeaderMap,
    Body(request): Body<LoginRequest>,
) -> Stepped {
    let step =
        access::approve_login(&cloud.node, origin(&headers), &caller, &secret, request).await?;
    Ok(with_attempt(step, secure))
}

/// Trade the code of `roost login` for a session
#[utoipa::path(
    post, path = "/sign-in/code", tag = "access",
    security(()),
    request_body = LoginCode,
    responses((status = 200, body = Login))
)]
async fn redeem_login_code(
    cloud: Here,
    Extension(ClientAddress(from)): Extension<ClientAddress>,
    headers: HeaderMap,
    Body(code): Body<LoginCode>,
) -> Answer<Login> {
    let login = access::redeem_login_code(cloud.journal(), from, code).await?;
    Visit::new(Some(from), &headers).note(&cloud, &login.caller, &login.secret);
    Ok(Json(login))
}

/// [`crate::origin`] has made sure that it is this server's.
fn origin(headers: &HeaderMap) -> Option<&str> {
    headers.get(ORIGIN)?.to_str().ok()
}

fn with_attempt(step: Step, Secure(secure): Secure) -> (CookieJar, Json<NextStep>) {
    let Some(attempt) = step.cookie else { return (CookieJar::new(), Json(step.next)) };
    let attempt = Cookie::build((ATTEMPT_COOKIE, attempt.expose().to_owned()))
        .path(ATTEMPT_PATH)
        .http_only(true)
        .secure(secure)
        .same_site(SameSite::Lax)
        .max_age(ATTEMPT_LIFETIME.try_into().unwrap_or_default());
    (CookieJar::new().add(attempt), Json(step.next))
}
