//! Signing in and out, and the cookie that carries a session.

use std::time::Duration;

use axum::http::StatusCode;
use axum::{Extension, Json};
use axum_extra::extract::CookieJar;
use axum_extra::extract::cookie::{Cookie, SameSite};
use roost_cloud::access;
use roost_model::action::{self, Action};
use roost_model::{
    Caller, EventKind, Invitation, PasswordChange, Problem, Secret, SignIn, TokenSignIn,
};
use roost_state::access::{SIGN_IN_LIFETIME, SignedIn};
use roost_state::rows::SecretHash;
use utoipa_axum::routes;

use crate::ClientAddress;
use crate::error::{Answer, ApiError};
use crate::extract::{Body, Credential, Here, Path, SIGN_IN_COOKIE, Secure, Who};
use crate::rights::Routes;

/// Browsers keep no cookie for longer.
const LONGEST_COOKIE: Duration = Duration::from_hours(400 * 24);

pub fn routes() -> Routes {
    Routes::default()
        .allow(Action::Read, routes!(me))
        .allow(Action::Read, routes!(change_password))
        .public(routes!(sign_in))
        .public(routes!(sign_in_with_token))
        .allow(Action::Read, routes!(sign_out))
        .public(routes!(read_invitation))
        .public(routes!(accept_invitation))
        .allow(Action::ManageAccess, routes!(revoke_invitation))
}

/// Ask who the caller is
#[utoipa::path(get, path = "/me", tag = "access", responses((status = 200, body = Caller)))]
async fn me(Who(caller): Who) -> Json<Caller> {
    Json(caller)
}

/// Change your own password
///
/// It ends your other sessions, and keeps this one.
#[utoipa::path(
    post, path = "/me/password", tag = "access",
    request_body = PasswordChange,
    responses((status = 204))
)]
async fn change_password(
    cloud: Here,
    Who(caller): Who,
    Credential(secret): Credential,
    from: Extension<ClientAddress>,
    Body(change): Body<PasswordChange>,
) -> Result<StatusCode, ApiError> {
    access::change_password(
        cloud.journal(),
        &cloud.sign_in_tries,
        from.network(),
        &caller,
        &secret,
        change,
    )
    .await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Sign in with a password
///
/// The answer sets a cookie that every server of the cloud accepts. It is `HttpOnly` and `SameSite=Lax`, and `Secure`
/// whenever the browser uses TLS.
///
/// All servers together accept 10 wrong passwords a minute for each name from one address, and an IPv6 address counts
/// as its /64. Each server checks one password at a time, with users taking turns. A name that no user has gets the
/// same answers and costs no hashing. A server stores at most 120 tries of such names a minute, and counts further
/// ones only for itself.
#[utoipa::path(
    post, path = "/sign-in", tag = "access",
    security(()),
    request_body = SignIn,
    responses((status = 200, body = Caller))
)]
async fn sign_in(
    cloud: Here,
    Extension(from): Extension<ClientAddress>,
    secure: Secure,
    Body(sign_in): Body<SignIn>,
) -> Result<(CookieJar, Json<Caller>), ApiError> {
    access::check_passwords_are_on(&cloud.node)?;
    Ok(with_cookie(
        access::sign_in(cloud.journal(), &cloud.sign_in_tries, from.network(), from.0, sign_in)
            .await?,
        secure,
    ))
}

/// Sign a browser in with a viewer's token
///
/// This is for `/wall` on a screen that nobody attends. A token of any other role is refused. The cookie works until
/// the token expires or is revoked, but for at most 400 days, because browsers keep no cookie for longer.
///
/// Give the screen an address that leads to every server, so that it carries on when one fails. The wall reloads
/// itself after an upgrade, and after a minute in which it could not read the server's answers, but only while a
/// server answers.
#[utoipa::path(
    post, path = "/sign-in/token", tag = "access",
    security(()),
    request_body = TokenSignIn,
    responses((status = 200, body = Caller))
)]
async fn sign_in_with_token(
    cloud: Here,
    Extension(ClientAddress(from)): Extension<ClientAddress>,
    secure: Secure,
    Body(TokenSignIn { token }): Body<TokenSignIn>,
) -> Result<(CookieJar, Json<Caller>), ApiError> {
    let caller = access::authenticate(cloud.journal(), &token).await?;
    caller.token.ok_or_else(|| Problem::unauthenticated("That is not a token."))?;
    action::leave_unattended(caller.role)?;
    let caller = Caller { origin: Some(from.to_string()), ..caller };
    let summary = format!("A browser signed in with the token {}.", caller.name);
    cloud.decide(&caller, |draft| Ok(draft.outcome(EventKind::SignedIn, summary))).await?;
    Ok((cookie(&token, LONGEST_COOKIE, secure), Json(caller)))
}

/// End this session, on every server
#[utoipa::path(post, path = "/sign-out", tag = "access", responses((status = 204)))]
async fn sign_out(
    cloud: Here,
    Who(caller): Who,
    Credential(secret): Credential,
    cookies: CookieJar,
) -> Result<(CookieJar, StatusCode), ApiError> {
    cloud
        .decide(&caller, |draft| roost_state::access::sign_out(draft, SecretHash::of(&secret)))
        .await?;
    Ok((cookies.remove(Cookie::build(SIGN_IN_COOKIE).path("/")), StatusCode::NO_CONTENT))
}

/// Read what a one-time link is for
#[utoipa::path(
    get, path = "/invitations/{secret}", tag = "access",
    security(()),
    params(("secret" = String, Path)),
    responses((status = 200, body = Invitation))
)]
async fn read_invitation(cloud: Here, Path(secret): Path<Secret>) -> Answer<Invitation> {
    access::check_link_is_usable(&cloud.node, &secret).await?;
    Ok(Json(access::read_invitation(cloud.journal(), &secret).await?))
}

/// Use a one-time link: set the user's password, and sign in
#[utoipa::path(
    post, path = "/invitations/{secret}", tag = "access",
    security(()),
    params(("secret" = String, Path)),
    request_body = SignIn,
    responses((status = 200, body = Caller))
)]
async fn accept_invitation(
    cloud: Here,
    Extension(ClientAddress(from)): Extension<ClientAddress>,
    secure: Secure,
    Path(secret): Path<Secret>,
    Body(sign_in): Body<SignIn>,
) -> Result<(CookieJar, Json<Caller>), ApiError> {
    access::check_link_is_usable(&cloud.node, &secret).await?;
    Ok(with_cookie(
        access::accept_invitation(cloud.journal(), &secret, from, sign_in).await?,
        secure,
    ))
}

/// Revoke a one-time link
#[utoipa::path(
    delete, path = "/invitations/{secret}", tag = "access",
    params(("secret" = String, Path, description = "The link's `id`, as listed, or its secret")),
    responses((status = 204))
)]
async fn revoke_invitation(
    cloud: Here,
    Who(caller): Who,
    Path(key): Path<Secret>,
) -> Result<StatusCode, ApiError> {
    access::manage(cloud.journal(), &caller, |draft| {
        roost_state::access::revoke_invitation(draft, &key)
    })
    .await?;
    Ok(StatusCode::NO_CONTENT)
}

fn with_cookie(SignedIn { caller, secret }: SignedIn, secure: Secure) -> (CookieJar, Json<Caller>) {
    (cookie(&secret, SIGN_IN_LIFETIME, secure), Json(caller))
}

pub(super) fn cookie(secret: &Secret, lifetime: Duration, Secure(secure): Secure) -> CookieJar {
    let cookie = Cookie::build((SIGN_IN_COOKIE, secret.expose().to_owned()))
        .path("/")
        .http_only(true)
        .secure(secure)
        .same_site(SameSite::Lax)
        .max_age(lifetime.try_into().unwrap_or_default());
    CookieJar::new().add(cookie)
}
