//! Users, one-time links and tokens, which are an admin's to manage.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use roost_model::{
    Dependents, IssuedInvitation, IssuedToken, NewInvitation, NewToken, NewUser, Page, Paging,
    PendingInvitation, Token, User, UserName, UserPatch,
};
use utoipa_axum::routes;
use uuid::Uuid;

use super::Routes;
use crate::error::{Answer, ApiError, Created};
use crate::extract::{Body, Here, Path, Query, Who};

pub fn routes() -> Routes {
    Routes::default()
        .routes(routes!(list_users, create_user))
        .routes(routes!(patch_user, delete_user))
        .routes(routes!(user_dependents))
        .routes(routes!(reset_password))
        .routes(routes!(list_invitations, invite))
        .routes(routes!(list_tokens, create_token))
        .routes(routes!(revoke_token))
        .routes(routes!(token_dependents))
}

/// List the users
#[utoipa::path(
    get, path = "/users", tag = "access",
    params(Paging),
    responses((status = 200, body = Page<User>))
)]
async fn list_users(
    cloud: Here,
    Who(caller): Who,
    Query(paging): Query<Paging>,
) -> Answer<Page<User>> {
    Ok(Json(cloud.ledger().users(&caller, paging)?))
}

/// Add a user
#[utoipa::path(
    post, path = "/users", tag = "access",
    request_body = NewUser,
    responses((status = 201, body = User))
)]
async fn create_user(cloud: Here, Who(caller): Who, Body(new): Body<NewUser>) -> Created<User> {
    Ok((StatusCode::CREATED, Json(cloud.ledger().create_user(&caller, new).await?)))
}

/// Change a user's role or password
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
    Ok(Json(cloud.ledger().patch_user(&caller, &name, patch).await?))
}

/// List the tokens and one-time links that would end with a user
#[utoipa::path(
    get, path = "/users/{name}/dependents", tag = "access",
    params(("name" = UserName, Path)),
    responses((status = 200, body = Dependents))
)]
async fn user_dependents(
    cloud: Here,
    Who(caller): Who,
    Path(name): Path<UserName>,
) -> Answer<Dependents> {
    Ok(Json(cloud.ledger().user_dependents(&caller, &name)?))
}

/// Remove a user, and end their sign-ins, tokens and one-time links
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
    Ok(ended(cloud.ledger().delete_user(&caller, &name).await?))
}

/// Make a one-time link that resets a user's password
///
/// Whoever holds the link gets that user's account. The old password works until the link is used.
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
    Ok((StatusCode::CREATED, Json(cloud.ledger().reset_password(&caller, &name).await?)))
}

/// List the one-time links that can still be used, newest first
#[utoipa::path(
    get, path = "/invitations", tag = "access",
    params(Paging),
    responses((status = 200, body = Page<PendingInvitation>))
)]
async fn list_invitations(
    cloud: Here,
    Who(caller): Who,
    Query(paging): Query<Paging>,
) -> Answer<Page<PendingInvitation>> {
    Ok(Json(cloud.ledger().invitations(&caller, paging)?))
}

/// Make a one-time link for a new user
///
/// A name that a user already has is refused. An earlier link for the same name ends.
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
    Ok((StatusCode::CREATED, Json(cloud.ledger().invite(&caller, new).await?)))
}

/// List the tokens, newest first
#[utoipa::path(
    get, path = "/tokens", tag = "access",
    params(Paging),
    responses((status = 200, body = Page<Token>))
)]
async fn list_tokens(
    cloud: Here,
    Who(caller): Who,
    Query(paging): Query<Paging>,
) -> Answer<Page<Token>> {
    Ok(Json(cloud.ledger().tokens(&caller, paging)?))
}

/// Make a token
///
/// Its secret is in this answer and nowhere else.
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
    Ok((StatusCode::CREATED, Json(cloud.ledger().create_token(&caller, new).await?)))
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
    Ok(Json(cloud.ledger().token_dependents(&caller, id)?))
}

/// Revoke a token, and the tokens and one-time links that it made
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
    Ok(ended(cloud.ledger().revoke_token(&caller, id).await?))
}

fn ended(dependents: Dependents) -> Response {
    match dependents == Dependents::default() {
        true => StatusCode::NO_CONTENT.into_response(),
        false => Json(dependents).into_response(),
    }
}
