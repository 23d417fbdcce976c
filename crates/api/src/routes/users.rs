//! Users and tokens, which are an admin's to manage.

use axum::Json;
use axum::http::StatusCode;
use roost_model::{
    IssuedInvitation, IssuedToken, NewInvitation, NewToken, NewUser, Page, Paging, Token, User,
    UserName, UserPatch,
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
        .routes(routes!(invite))
        .routes(routes!(list_tokens, create_token))
        .routes(routes!(revoke_token))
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

/// Remove a user, and end their sign-ins
#[utoipa::path(
    delete, path = "/users/{name}", tag = "access",
    params(("name" = UserName, Path)),
    responses((status = 204))
)]
async fn delete_user(
    cloud: Here,
    Who(caller): Who,
    Path(name): Path<UserName>,
) -> Result<StatusCode, ApiError> {
    cloud.ledger().delete_user(&caller, &name).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Make a one-time link that sets a user's password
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

/// Revoke a token
#[utoipa::path(
    delete, path = "/tokens/{id}", tag = "access",
    params(("id" = Uuid, Path)),
    responses((status = 204))
)]
async fn revoke_token(
    cloud: Here,
    Who(caller): Who,
    Path(id): Path<Uuid>,
) -> Result<StatusCode, ApiError> {
    cloud.ledger().revoke_token(&caller, id).await?;
    Ok(StatusCode::NO_CONTENT)
}
