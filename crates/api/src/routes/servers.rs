//! Servers and their modes.

use axum::Json;
use roost_cloud::Cloud;
use roost_model::action::Action;
use roost_model::{
    ChangeOptions, DrainRequest, Outcome, Page, Paging, Problem, Proposed, Server, ServerName,
    ServerPatch,
};
use roost_state::{reports, servers};
use utoipa_axum::routes;

use crate::error::Answer;
use crate::extract::{Body, Here, Path, Query, Who};
use crate::rights::Routes;

pub fn routes() -> Routes {
    Routes::default()
        .allow(Action::Read, routes!(list_servers))
        .allow(Action::Read, routes!(read_server))
        .allow(Action::EditServer, routes!(patch_server))
        .allow(Action::RemoveServer, routes!(remove_server))
        .allow(Action::ChangeMode, routes!(drain_server))
}

/// List the servers
#[utoipa::path(
    get, path = "/servers", tag = "servers",
    params(Paging),
    responses((status = 200, body = Page<Server>))
)]
async fn list_servers(cloud: Here, Query(paging): Query<Paging>) -> Answer<Page<Server>> {
    Ok(Json(paging.cut(reports::describe_servers(
        &cloud.state(),
        cloud.now(),
        &cloud.journal().heartbeats(),
    ))))
}

/// Read a server
#[utoipa::path(
    get, path = "/servers/{name}", tag = "servers",
    params(("name" = ServerName, Path)),
    responses((status = 200, body = Server))
)]
async fn read_server(cloud: Here, Path(name): Path<ServerName>) -> Answer<Server> {
    Ok(Json(describe_server(&cloud, &name)?))
}

/// Change a server's mode, endpoint, weight or capacity
///
/// Unless `force` is set, this refuses to put the last normal server into maintenance, and to end the maintenance
/// of a server that is not running.
///
/// Agents test an edited endpoint at once and keep their working link, so a typing error strands no agent. The
/// overview lists the agents that cannot reach it. The edit holds until the server's `--address` or `--port`
/// changes.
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
    let proposed = cloud
        .propose(&caller, &options, |draft| servers::patch_server(draft, &name, &patch))
        .await?;
    Ok(Json(proposed.try_map(|()| describe_server(&cloud, &name))?))
}

/// Remove a server
///
/// The server must be down or in maintenance. If it is running, it exits and says why. It can join again only with
/// `--rejoin`.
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
    Ok(Json(cloud.propose(&caller, &options, |draft| servers::remove_server(draft, &name)).await?))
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
    let proposed = cloud
        .propose(&caller, &options, |draft| {
            servers::drain_server(draft, &name, &request, options.per_minute)
        })
        .await?;
    Ok(Json(proposed.try_map(|()| describe_server(&cloud, &name))?))
}

pub(super) fn describe_server(cloud: &Cloud, name: &ServerName) -> Result<Server, Problem> {
    reports::read_server(&cloud.state(), name, cloud.now(), &cloud.journal().heartbeats())
}
