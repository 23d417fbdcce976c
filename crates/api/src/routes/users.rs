//! Users, one-time links and tokens, which are an admin's to manage.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use futures::future::OptionFuture;
use roost_cloud::access::{check_passwords_are_on, hash_password, issue_token, manage};
use roost_model::action::Action;
use roost_model::{
    Dependents, IssuedInvitation, IssuedToken, NewInvitation, NewToken, NewUser, Page, Paging,
    PendingInvitation, Token, User, UserName, UserPatch,
};
use roost_state::access;
use utoipa_axum::routes;
use uuid::Uuid;

use crate::error::{Answer, ApiError, Created};
use crate::extract::{Body, Here, Path, Query, Who};
use crate::rights::Routes;
use crate::sorting::Sorted;

pub fn routes() -> Routes {
    Routes::default()
        .allow(Action::ManageAccess, routes!(list_users))
        .allow(Action::ManageAccess, routes!(create_user))
        .allow(Action::ManageAccess, routes!(patch_user))
        .allow(Action::ManageAccess, routes!(delete_user))
        .allow(Action::ManageAccess, routes!(user_dependents))
        .allow(Action::ManageAccess, routes!(reset_password))
        .allow(Action::ManageAccess, routes!(list_invitations))
        .allow(Action::ManageAccess, routes!(invite))
        .allow(Action::ManageAccess, routes!(list_tokens))
        .allow(Action::ManageAccess, routes!(create_token))
        .allow(Action::ManageAccess, routes!(revoke_token))
        .allow(Action::ManageAccess, routes!(token_dependents))
}

/// List the users
#[utoipa::path(
    get, path = "/users", tag = "access",
    params(Sorted<User>),
    responses((status = 200, body = Page<User>))
)]
async fn list_users(cloud: Here, sorted: Sorted<User>) -> Answer<Page<User>> {
    let users = roost_cloud::access::list_users(cloud.journal(), &cloud.last_uses).await?;
    Ok(Json(sorted.cut(users)))
}

/// Add a user
#[utoipa::path(
    post, path = "/users", tag = "access",
    request_body = NewUser,
    responses((status = 201, body = User))
)]
async fn create_user(cloud: Here, Who(caller): Who, Body(new): Body<NewUser>) -> Created<User> {
    check_passwords_are_on(&cloud.node)?;
    let hash = hash_password(&new.password).await?;
    let answer = manage(cloud.journal(), &caller, |draft| access::create_user(draft, &new, hash));
    Ok((StatusCode::CREATED, Json(answer.await?)))
}

/// Change a user's role or password
///
/// A new role applies at once, also in an open console. A new password ends all of the user's sessions, except the
/// one from which they changed it themselves.
#[utoipa::path(
    patch, path = "/users/{name}", tag = "access",
    params(("name" = UserName, Path)),
    request_body = UserPatch,
    responses((status = 200, body = User))
)]
async fn patch_user(
    cloud: Here,
    Who(caller): Who,
    Path(name): Path<UserName>,
    Body(patch): Body<UserPatch>,
) -> Answer<User> {
    if patch.password.is_some() {
        check_passwords_are_on(&cloud.node)?;
    }
    let hash = OptionFuture::from(patch.password.as_ref().map(hash_password)).await.transpose()?;
    let answer =
        manage(cloud.journal(), &caller, |draft| access::patch_user(draft, &name, &patch, hash));
    Ok(Json(answer.await?))
}

/// List the tokens and one-time links that would end with a user
#[utoipa::path(
    get, path = "/users/{name}/dependents", tag = "access",
    params(("name" = UserName, Path)),
    responses((status = 200, body = Dependents))
)]
async fn user_dependents(cloud: Here, Path(name): Path<UserName>) -> Answer<Dependents> {
    Ok(Json(access::user_dependents(&cloud.state(), &name, cloud.now())?))
}

/// Remove a user, and end their sessions, tokens and one-time links
///
/// The answer is 200 with the `tokens` and one-time links (`invitations`) that ended too, or 204 if there were none.
#[utoipa::path(
    delete, path = "/users/{name}", tag = "access",
    params(("name" = UserName, Path)),
    responses(
        (status = 200, body = Dependents, description = "These tokens and links ended too"),
        (status = 204, description = "No token or link depended on the user")
    )
)]
async fn delete_user(
    cloud: Here,
    Who(caller): Who,
    Path(name): Path<UserName>,
) -> Result<Response, ApiError> {
    Ok(ended(manage(cloud.journal(), &caller, |draft| access::delete_user(draft, &name)).await?))
}

/// Make a one-time link that resets a user's password
///
/// Whoever holds the link gets that user's account. The old password works until the link is used.
///
/// The link lasts as long as one for a new user. It also ends if this user is removed or disabled, or gets another
/// role, other groups or another password.
#[utoipa::path(
    post, path = "/users/{name}/password-reset", tag = "access",
    params(("name" = UserName, Path)),
    responses((status = 201, body = IssuedInvitation))
)]
async fn reset_password(
    cloud: Here,
    Who(caller): Who,
    Path(name): Path<UserName>,
) -> Created<IssuedInvitation> {
    check_passwords_are_on(&cloud.node)?;
    let answer =
        manage(cloud.journal(), &caller, |draft| access::reset_password(draft, &caller, &name));
    Ok((StatusCode::CREATED, Json(answer.await?)))
}

/// List the one-time links that can still be used, newest first
#[utoipa::path(
    get, path = "/invitations", tag = "access",
    params(Paging),
    responses((status = 200, body = Page<PendingInvitation>))
)]
async fn list_invitations(
    cloud: Here,
    Query(paging): Query<Paging>,
) -> Answer<Page<PendingInvitation>> {
    Ok(Json(access::list_invitations(&cloud.state(), paging, cloud.now())))
}

/// Make a one-time link for a new user
///
/// A name that a user already has is refused, in any letter case.
///
/// A link works once, for 24 hours. It ends sooner if a newer link is made for the same name, or a user of that name
/// is added. It also ends if the admin who made it is removed, disabled or demoted, or the token that made it is
/// revoked.
#[utoipa::path(
    post, path = "/invitations", tag = "access",
    request_body = NewInvitation,
    responses((status = 201, body = IssuedInvitation))
)]
async fn invite(
    cloud: Here,
    Who(caller): Who,
    Body(new): Body<NewInvitation>,
) -> Created<IssuedInvitation> {
    check_passwords_are_on(&cloud.node)?;
    let answer = manage(cloud.journal(), &caller, |draft| access::invite(draft, &caller, new));
    Ok((StatusCode::CREATED, Json(answer.await?)))
}

/// List the tokens, newest first
#[utoipa::path(
    get, path = "/tokens", tag = "access",
    params(Sorted<Token>),
    responses((status = 200, body = Page<Token>))
)]
async fn list_tokens(cloud: Here, sorted: Sorted<Token>) -> Answer<Page<Token>> {
    let tokens = roost_cloud::access::list_tokens(cloud.journal(), &cloud.last_uses).await?;
    Ok(Json(sorted.cut(tokens)))
}

/// Make a token
///
/// Its secret is in this answer and nowhere else. An agent token lasts 30 days, and any other 90 days, unless you
/// give `expires_at` or `"never_expires": true`. Agents that have enrolled need no token, but a peer site or a broker
/// stops working when its token expires.
///
/// | A token that is made | Belongs to | And ends when |
/// |---|---|---|
/// | By a user who has a password | That user | The user is removed, at any site |
/// | By another token | That token's owner | That owner is removed, or that token is revoked |
/// | With `"cloud_owned": true`, or by `roost token create` | The cloud | It is revoked |
///
/// Someone who comes in by single sign-on can make only tokens that belong to the cloud.
///
/// A token never grants more than its owner has now. If an admin becomes a viewer, so do their tokens, and their
/// agent and peer tokens are suspended. All of a user's tokens are suspended while the user is disabled.
#[utoipa::path(
    post, path = "/tokens", tag = "access",
    request_body = NewToken,
    responses((status = 201, body = IssuedToken))
)]
async fn create_token(
    cloud: Here,
    Who(caller): Who,
    Body(new): Body<NewToken>,
) -> Created<IssuedToken> {
    Ok((StatusCode::CREATED, Json(issue_token(cloud.journal(), &caller, new).await?)))
}

/// List the tokens and one-time links that would end with a token
#[utoipa::path(
    get, path = "/tokens/{id}/dependents", tag = "access",
    params(("id" = Uuid, Path)),
    responses((status = 200, body = Dependents))
)]
async fn token_dependents(
    cloud: Here,
    Who(caller): Who,
    Path(id): Path<Uuid>,
) -> Answer<Dependents> {
    Ok(Json(access::token_dependents(&cloud.state(), &caller, id, cloud.now())?))
}

/// Revoke a token, and the tokens and one-time links that it made
///
/// The answer is 200 with the `tokens` and one-time links (`invitations`) that ended too, or 204 if there were none.
/// When a token is revoked by itself, or by a token that it made, nothing else ends, so a script can
/// replace its own token.
#[utoipa::path(
    delete, path = "/tokens/{id}", tag = "access",
    params(("id" = Uuid, Path)),
    responses(
        (status = 200, body = Dependents, description = "These tokens and links ended too"),
        (status = 204, description = "No other token and no link depended on it")
    )
)]
async fn revoke_token(
    cloud: Here,
    Who(caller): Who,
    Path(id): Path<Uuid>,
) -> Result<Response, ApiError> {
    let answer = manage(cloud.journal(), &caller, |draft| access::revoke_token(draft, &caller, id));
    Ok(ended(answer.await?))
}

fn ended(dependents: Dependents) -> Response {
    match dependents == Dependents::default() {
        true => StatusCode::NO_CONTENT.into_response(),
        false => Json(dependents).into_response(),
    }
}
