//! Rebalances, and the pace of those and of drains.

use axum::Json;
use roost_model::action::Action;
use roost_model::{ChangeOptions, Outcome, PacePatch, Proposed, Rebalance, Server, ServerName};
use roost_state::{groups, pacing, progress};
use utoipa_axum::routes;

use super::servers::describe_server;
use crate::error::Answer;
use crate::extract::{Body, Here, Path, Query, Who};
use crate::rights::Routes;

pub fn routes() -> Routes {
    Routes::default()
        .allow(Action::ChangeMode, routes!(pace_drain))
        .allow(Action::ChangeMode, routes!(cancel_drain))
        .allow(Action::Read, routes!(read_rebalance))
        .allow(Action::Rebalance, routes!(rebalance))
        .allow(Action::Rebalance, routes!(pace_rebalance))
        .allow(Action::Rebalance, routes!(cancel_rebalance))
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
    cloud.decide(&caller, |draft| pacing::pace_drain(draft, &name, patch)).await?;
    Ok(Json(describe_server(&cloud, &name)?))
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
    cloud.decide(&caller, |draft| pacing::cancel_drain(draft, &name)).await?;
    Ok(Json(describe_server(&cloud, &name)?))
}

/// Read the rebalance that is under way, or null
#[utoipa::path(
    get, path = "/rebalance", tag = "cloud",
    responses((status = 200, body = Option<Rebalance>))
)]
async fn read_rebalance(cloud: Here) -> Answer<Option<Rebalance>> {
    Ok(Json(progress::describe_rebalance(&cloud.state(), cloud.now())))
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
    Ok(Json(cloud.propose(&caller, &options, groups::rebalance).await?))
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
    Ok(Json(cloud.decide(&caller, |draft| pacing::pace_rebalance(draft, patch)).await?))
}

/// Cancel the rebalance
///
/// Each agent that has yet to be moved gets its present server as its primary.
#[utoipa::path(
    delete, path = "/rebalance", tag = "cloud",
    responses((status = 200, body = Outcome))
)]
async fn cancel_rebalance(cloud: Here, Who(caller): Who) -> Answer<Outcome> {
    Ok(Json(cloud.decide(&caller, pacing::cancel_rebalance).await?))
}
