//! Named secrets, which checks refer to as `${secret:NAME}`.

use axum::Json;
use roost_model::secrets::{NamedSecret, SecretValue};
use roost_model::{Outcome, Page, Paging, SecretName};
use utoipa_axum::routes;

use super::{Routes, Saving};
use crate::error::Answer;
use crate::extract::{Body, Here, Path, Query, Who};

pub fn routes() -> Routes {
    Routes::default().routes(routes!(list_secrets)).routes(routes!(
        read_secret,
        put_secret,
        delete_secret
    ))
}

/// List the named secrets, without their values
#[utoipa::path(
    get, path = "/secrets", tag = "checks",
    params(Paging),
    responses((status = 200, body = Page<NamedSecret>))
)]
async fn list_secrets(
    cloud: Here,
    _: Who,
    Query(paging): Query<Paging>,
) -> Answer<Page<NamedSecret>> {
    Ok(Json(paging.cut(cloud.secrets())))
}

/// Read who set a secret, and which checks use it
#[utoipa::path(
    get, path = "/secrets/{name}", tag = "checks",
    params(("name" = SecretName, Path)),
    responses((status = 200, body = NamedSecret))
)]
async fn read_secret(cloud: Here, _: Who, Path(name): Path<SecretName>) -> Answer<NamedSecret> {
    Ok(Json(cloud.secret(&name)?))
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
    Ok(Json(cloud.put_secret(&caller, &name, value, saving.create).await?))
}

/// Delete a secret that no check uses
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
    Ok(Json(cloud.delete_secret(&caller, &name).await?))
}
