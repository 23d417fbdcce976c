//! Rebalances, and the pace of those and of drains.

use axum::Json;
use roost_model::{ChangeOptions, Outcome, PacePatch, Proposed, Rebalance, Server, ServerName};
use utoipa_axum::routes;

use super::Routes;
use crate::error::Answer;
use crate::extract::{Body, Here, Path, Query, Who};

pub fn routes() -> Routes {
    Routes::default().routes(routes!(pace_drain, cancel_drain)).routes(routes!(
        read_rebalance,
        rebalance,
        pace_rebalance,
        cancel_rebalance
    ))
}

/// Pause or resume a drain, or set its rate
#[utoipa::path(
    patch, path = "/servers/{name}/drain", tag = "servers",
    params(("name" = ServerName, Path)),
    request_body = PacePatch,
    responses((status = 200, body = Server))
)]
async fn pace_drain(
    cloud: Here,
    Who(caller): Who,
    Path(name): Path<ServerName>,
    Body(patch): Body<PacePatch>,
) -> Answer<Server> {
    Ok(Json(cloud.pace_drain(&caller, &name, patch).await?))
}

/// Cancel a drain
///
/// The agents that have left come home.
#[utoipa::path(
    delete, path = "/servers/{name}/drain", tag = "servers",
    params(("name" = ServerName, Path)),
    responses((status = 200, body = Server))
)]
async fn cancel_drain(
    cloud: Here,
    Who(caller): Who,
    Path(name): Path<ServerName>,
) -> Answer<Server> {
    Ok(Json(cloud.cancel_drain(&caller, &name).await?))
}

/// Read the rebalance that is under way, or null
#[utoipa::path(
    get, path = "/rebalance", tag = "cloud",
    responses((status = 200, body = Option<Rebalance>))
)]
async fn read_rebalance(cloud: Here, _: Who) -> Answer<Option<Rebalance>> {
    Ok(Json(cloud.running_rebalance()))
}

/// Plan every failover list again
#[utoipa::path(
    post, path = "/rebalance", tag = "cloud",
    params(ChangeOptions),
    responses((status = 200, body = Proposed<Outcome>))
)]
async fn rebalance(
    cloud: Here,
    Who(caller): Who,
    Query(options): Query<ChangeOptions>,
) -> Answer<Proposed<Outcome>> {
    Ok(Json(cloud.rebalance(&caller, &options).await?))
}

/// Pause or resume the rebalance, or set its rate
#[utoipa::path(
    patch, path = "/rebalance", tag = "cloud",
    request_body = PacePatch,
    responses((status = 200, body = Rebalance))
)]
async fn pace_rebalance(
    cloud: Here,
    Who(caller): Who,
    Body(patch): Body<PacePatch>,
) -> Answer<Rebalance> {
    Ok(Json(cloud.pace_rebalance(&caller, patch).await?))
}

/// Cancel the rebalance
///
/// Each agent that has yet to be moved gets its present server as its primary.
#[utoipa::path(
    delete, path = "/rebalance", tag = "cloud",
    responses((status = 200, body = Outcome))
)]
async fn cancel_rebalance(cloud: Here, Who(caller): Who) -> Answer<Outcome> {
    Ok(Json(cloud.cancel_rebalance(&caller).await?))
}
