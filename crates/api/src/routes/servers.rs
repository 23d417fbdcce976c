//! Servers and their modes.

use axum::Json;
use roost_model::{
    ChangeOptions, DrainRequest, Outcome, Page, Paging, Proposed, Server, ServerName, ServerPatch,
};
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

/// Change a server's mode, endpoint, weight or capacity
///
/// Maintenance for the last normal server is refused unless forced.
#[utoipa::path(
    patch, path = "/servers/{name}", tag = "servers",
    params(("name" = ServerName, Path), ChangeOptions),
    request_body = ServerPatch,
    responses((status = 200, body = Proposed<Server>))
)]
async fn patch_server(
    cloud: Here,
    Who(caller): Who,
    Path(name): Path<ServerName>,
    Query(options): Query<ChangeOptions>,
    Body(patch): Body<ServerPatch>,
) -> Answer<Proposed<Server>> {
    Ok(Json(cloud.patch_server(&caller, &name, patch, &options).await?))
}

/// Remove a server
///
/// Refused while it is normal.
#[utoipa::path(
    delete, path = "/servers/{name}", tag = "servers",
    params(("name" = ServerName, Path), ChangeOptions),
    responses((status = 200, body = Proposed<Outcome>))
)]
async fn remove_server(
    cloud: Here,
    Who(caller): Who,
    Path(name): Path<ServerName>,
    Query(options): Query<ChangeOptions>,
) -> Answer<Proposed<Outcome>> {
    Ok(Json(cloud.remove_server(&caller, &name, &options).await?))
}

/// Move a server's agents away at a pace, then enter maintenance
#[utoipa::path(
    post, path = "/servers/{name}/drain", tag = "servers",
    params(("name" = ServerName, Path), ChangeOptions),
    request_body = DrainRequest,
    responses((status = 200, body = Proposed<Server>))
)]
async fn drain_server(
    cloud: Here,
    Who(caller): Who,
    Path(name): Path<ServerName>,
    Query(options): Query<ChangeOptions>,
    Body(request): Body<DrainRequest>,
) -> Answer<Proposed<Server>> {
    Ok(Json(cloud.drain_server(&caller, &name, request, &options).await?))
}
