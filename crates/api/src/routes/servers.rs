//! Servers and their modes.

use axum::Json;
use roost_model::{DrainRequest, Outcome, Page, Paging, Server, ServerName, ServerPatch};
use utoipa_axum::routes;

use super::Routes;
use crate::error::Answer;
use crate::extract::{Body, Here, Path, Query, Who};

pub fn routes() -> Routes {
    Routes::default()
        .routes(routes!(list_servers))
        .routes(routes!(read_server, patch_server, remove_server))
        .routes(routes!(drain_server))
}

/// List the servers
#[utoipa::path(
    get, path = "/servers", tag = "servers",
    params(Paging),
    responses((status = 200, body = Page<Server>))
)]
async fn list_servers(cloud: Here, _: Who, Query(paging): Query<Paging>) -> Answer<Page<Server>> {
    Ok(Json(cloud.servers(paging)))
}

/// Read a server
#[utoipa::path(
    get, path = "/servers/{name}", tag = "servers",
    params(("name" = ServerName, Path)),
    responses((status = 200, body = Server))
)]
async fn read_server(cloud: Here, _: Who, Path(name): Path<ServerName>) -> Answer<Server> {
    Ok(Json(cloud.server(&name)?))
}

/// Change a server's mode, endpoint or weight
///
/// Maintenance for the last normal server is refused unless forced.
#[utoipa::path(
    patch, path = "/servers/{name}", tag = "servers",
    params(("name" = ServerName, Path)),
    request_body = ServerPatch,
    responses((status = 200, body = Server))
)]
async fn patch_server(
    cloud: Here,
    Who(caller): Who,
    Path(name): Path<ServerName>,
    Body(patch): Body<ServerPatch>,
) -> Answer<Server> {
    Ok(Json(cloud.patch_server(&caller, &name, patch).await?))
}

/// Remove a server
///
/// Refused while it is normal.
#[utoipa::path(
    delete, path = "/servers/{name}", tag = "servers",
    params(("name" = ServerName, Path)),
    responses((status = 200, body = Outcome))
)]
async fn remove_server(
    cloud: Here,
    Who(caller): Who,
    Path(name): Path<ServerName>,
) -> Answer<Outcome> {
    Ok(Json(cloud.remove_server(&caller, &name).await?))
}

/// Move a server's agents away at a pace, then enter maintenance
#[utoipa::path(
    post, path = "/servers/{name}/drain", tag = "servers",
    params(("name" = ServerName, Path)),
    request_body = DrainRequest,
    responses((status = 200, body = Server))
)]
async fn drain_server(
    cloud: Here,
    Who(caller): Who,
    Path(name): Path<ServerName>,
    Body(request): Body<DrainRequest>,
) -> Answer<Server> {
    Ok(Json(cloud.drain_server(&caller, &name, request).await?))
}
