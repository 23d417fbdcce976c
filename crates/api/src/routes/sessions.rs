//! Sessions. Users see and end their own, and admins anyone's.

use axum::Json;
use roost_cloud::access::{list_sessions, manage};
use roost_model::action::Action;
use roost_model::{Outcome, Page, Paging, Session, UserName};
use roost_state::rows::SecretHash;
use roost_state::sessions::{Holder, end_other_sessions, end_session};
use utoipa_axum::routes;
use uuid::Uuid;

use crate::error::Answer;
use crate::extract::{Credential, Here, Path, Query, Who};
use crate::rights::Routes;

pub fn routes() -> Routes {
    Routes::default()
        .allow(Action::Read, routes!(list_own_sessions))
        .allow(Action::Read, routes!(end_own_sessions))
        .allow(Action::Read, routes!(end_own_session))
        .allow(Action::ManageAccess, routes!(list_user_sessions))
        .allow(Action::ManageAccess, routes!(end_user_sessions))
        .allow(Action::ManageAccess, routes!(end_user_session))
}

/// List your own sessions
///
/// The session that makes the request comes first, and the others follow, newest first. A token has no sessions.
#[utoipa::path(
    get, path = "/me/sessions", tag = "access",
    params(Paging),
    responses((status = 200, body = Page<Session>))
)]
async fn list_own_sessions(
    cloud: Here,
    Who(caller): Who,
    Credential(own): Credential,
    Query(paging): Query<Paging>,
) -> Answer<Page<Session>> {
    let holder = Holder::Caller(caller.user);
    let sessions = list_sessions(cloud.journal(), &cloud.last_uses, holder, &own).await?;
    Ok(Json(paging.cut(sessions)))
}

/// End all your sessions but this one
#[utoipa::path(
    delete, path = "/me/sessions", tag = "access",
    responses((status = 200, body = Outcome))
)]
async fn end_own_sessions(
    cloud: Here,
    Who(caller): Who,
    Credential(own): Credential,
) -> Answer<Outcome> {
    let (holder, own) = (Holder::Caller(caller.user), SecretHash::of(&own));
    Ok(Json(cloud.decide(&caller, |draft| end_other_sessions(draft, holder, own)).await?))
}

/// End one of your own sessions
#[utoipa::path(
    delete, path = "/me/sessions/{id}", tag = "access",
    params(("id" = Uuid, Path)),
    responses((status = 200, body = Outcome))
)]
async fn end_own_session(cloud: Here, Who(caller): Who, Path(id): Path<Uuid>) -> Answer<Outcome> {
    let holder = Holder::Caller(caller.user);
    Ok(Json(cloud.decide(&caller, |draft| end_session(draft, holder, id)).await?))
}

/// List a user's sessions
#[utoipa::path(
    get, path = "/users/{name}/sessions", tag = "access",
    params(("name" = UserName, Path), Paging),
    responses((status = 200, body = Page<Session>))
)]
async fn list_user_sessions(
    cloud: Here,
    Credential(own): Credential,
    Path(name): Path<UserName>,
    Query(paging): Query<Paging>,
) -> Answer<Page<Session>> {
    let holder = Holder::Named(&name);
    let sessions = list_sessions(cloud.journal(), &cloud.last_uses, holder, &own).await?;
    Ok(Json(paging.cut(sessions)))
}

/// End all of a user's sessions
///
/// The session that makes the request is kept. The user's tokens keep working, and the user can sign in again.
#[utoipa::path(
    delete, path = "/users/{name}/sessions", tag = "access",
    params(("name" = UserName, Path)),
    responses((status = 200, body = Outcome))
)]
async fn end_user_sessions(
    cloud: Here,
    Who(caller): Who,
    Credential(own): Credential,
    Path(name): Path<UserName>,
) -> Answer<Outcome> {
    let (holder, own) = (Holder::Named(&name), SecretHash::of(&own));
    let answer = manage(cloud.journal(), &caller, |draft| end_other_sessions(draft, holder, own));
    Ok(Json(answer.await?))
}

/// End one of a user's sessions
#[utoipa::path(
    delete, path = "/users/{name}/sessions/{id}", tag = "access",
    params(("name" = UserName, Path), ("id" = Uuid, Path)),
    responses((status = 200, body = Outcome))
)]
async fn end_user_session(
    cloud: Here,
    Who(caller): Who,
    Path((name, id)): Path<(UserName, Uuid)>,
) -> Answer<Outcome> {
    let holder = Holder::Named(&name);
    let answer = manage(cloud.journal(), &caller, |draft| end_session(draft, holder, id));
    Ok(Json(answer.await?))
}
