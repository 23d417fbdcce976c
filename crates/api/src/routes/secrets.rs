//! Named secrets, which checks refer to as `${secret:NAME}`.

use axum::Json;
use roost_model::action::Action;
use roost_model::secrets::{NamedSecret, SecretValue};
use roost_model::{Outcome, Page, Paging, SecretName};
use roost_state::secrets;
use utoipa_axum::routes;

use super::Saving;
use crate::error::Answer;
use crate::extract::{Body, Here, Path, Query, Who};
use crate::rights::Routes;

pub fn routes() -> Routes {
    Routes::default()
        .allow(Action::Read, routes!(list_secrets))
        .allow(Action::Read, routes!(read_secret))
        .allow(Action::ChangeSecrets, routes!(put_secret))
        .allow(Action::ChangeSecrets, routes!(delete_secret))
}

/// List the named secrets, without their values
#[utoipa::path(
    get, path = "/secrets", tag = "checks",
    params(Paging),
    responses((status = 200, body = Page<NamedSecret>))
)]
async fn list_secrets(cloud: Here, Query(paging): Query<Paging>) -> Answer<Page<NamedSecret>> {
    Ok(Json(paging.cut(secrets::list_secrets(&cloud.state()))))
}

/// Read who set a secret, and which checks use it
#[utoipa::path(
    get, path = "/secrets/{name}", tag = "checks",
    params(("name" = SecretName, Path)),
    responses((status = 200, body = NamedSecret))
)]
async fn read_secret(cloud: Here, Path(name): Path<SecretName>) -> Answer<NamedSecret> {
    Ok(Json(secrets::read_secret(&cloud.state(), &name)?))
}

/// Create a secret, or replace its value
///
/// A check refers to it as `${secret:NAME}`. No route returns the value.
#[utoipa::path(
    put, path = "/secrets/{name}", tag = "checks",
    params(("name" = SecretName, Path), Saving),
    request_body = SecretValue,
    responses((status = 200, body = NamedSecret))
)]
async fn put_secret(
    cloud: Here,
    Who(caller): Who,
    Path(name): Path<SecretName>,
    Query(saving): Query<Saving>,
    Body(value): Body<SecretValue>,
) -> Answer<NamedSecret> {
    let answer =
        cloud.decide(&caller, |draft| secrets::put_secret(draft, &name, value, saving.create));
    Ok(Json(answer.await?))
}

/// Delete a secret that no check or destination uses
#[utoipa::path(
    delete, path = "/secrets/{name}", tag = "checks",
    params(("name" = SecretName, Path)),
    responses((status = 200, body = Outcome))
)]
async fn delete_secret(
    cloud: Here,
    Who(caller): Who,
    Path(name): Path<SecretName>,
) -> Answer<Outcome> {
    Ok(Json(cloud.decide(&caller, |draft| secrets::delete_secret(draft, &name)).await?))
}
