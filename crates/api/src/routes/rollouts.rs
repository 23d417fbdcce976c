//! Rolling restarts, and the versions that run.

use axum::Json;
use axum::http::StatusCode;
use roost_model::action::Action;
use roost_model::{NewRollout, Page, Paging, Rollout, RolloutPatch, VersionCount};
use roost_state::{reports, rollouts};
use utoipa_axum::routes;

use crate::error::{Answer, Created};
use crate::extract::{Body, Here, Path, Query, Who};
use crate::rights::Routes;
use crate::sorting::Sorted;

pub fn routes() -> Routes {
    Routes::default()
        .allow(Action::Read, routes!(list_rollouts))
        .allow(Action::Rollout, routes!(begin_rollout))
        .allow(Action::Read, routes!(read_rollout))
        .allow(Action::Rollout, routes!(patch_rollout))
        .allow(Action::Rollout, routes!(end_rollout))
        .allow(Action::Read, routes!(list_versions))
}

/// List the rollouts, newest first
#[utoipa::path(
    get, path = "/rollouts", tag = "rollouts",
    params(Sorted<Rollout>),
    responses((status = 200, body = Page<Rollout>))
)]
async fn list_rollouts(cloud: Here, sorted: Sorted<Rollout>) -> Answer<Page<Rollout>> {
    let read = roost_cloud::rollouts::list_rollouts(&cloud.node, sorted.to_read()).await?;
    Ok(Json(sorted.finish(read)))
}

/// Begin a rolling restart
///
/// An empty object begins a rollout of every server. Read the rollout until its `state` is `done`, and restart the
/// server that `waiting_for` names. It names that server until the new process has joined, so restart each server
/// only once.
///
/// The request is refused while a drill or another rollout runs, and if one of the servers is down or in
/// maintenance.
#[utoipa::path(
    post, path = "/rollouts", tag = "rollouts",
    request_body = NewRollout,
    responses((status = 201, body = Rollout))
)]
async fn begin_rollout(
    cloud: Here,
    Who(caller): Who,
    Body(new): Body<NewRollout>,
) -> Created<Rollout> {
    let rollout = cloud.decide(&caller, |draft| rollouts::begin_rollout(draft, &new)).await?;
    Ok((StatusCode::CREATED, Json(rollout)))
}

/// Read a rollout
#[utoipa::path(
    get, path = "/rollouts/{id}", tag = "rollouts",
    params(("id" = i64, Path)),
    responses((status = 200, body = Rollout))
)]
async fn read_rollout(cloud: Here, Path(id): Path<i64>) -> Answer<Rollout> {
    Ok(Json(roost_cloud::rollouts::read_rollout(&cloud.node, id).await?))
}

/// Pause a rollout, or resume one that is paused or halted
#[utoipa::path(
    patch, path = "/rollouts/{id}", tag = "rollouts",
    params(("id" = i64, Path)),
    request_body = RolloutPatch,
    responses((status = 200, body = Rollout))
)]
async fn patch_rollout(
    cloud: Here,
    Who(caller): Who,
    Path(id): Path<i64>,
    Body(patch): Body<RolloutPatch>,
) -> Answer<Rollout> {
    Ok(Json(cloud.decide(&caller, |draft| rollouts::patch_rollout(draft, id, patch)).await?))
}

/// End a rollout early
///
/// The server whose turn it is goes back into service, if it is running.
#[utoipa::path(
    post, path = "/rollouts/{id}/end", tag = "rollouts",
    params(("id" = i64, Path)),
    responses((status = 200, body = Rollout))
)]
async fn end_rollout(cloud: Here, Who(caller): Who, Path(id): Path<i64>) -> Answer<Rollout> {
    Ok(Json(cloud.decide(&caller, |draft| rollouts::end_rollout(draft, id)).await?))
}

/// List the versions that servers and agents run
#[utoipa::path(
    get, path = "/versions", tag = "rollouts",
    params(Paging),
    responses((status = 200, body = Page<VersionCount>))
)]
async fn list_versions(cloud: Here, Query(paging): Query<Paging>) -> Answer<Page<VersionCount>> {
    Ok(Json(paging.cut(reports::list_versions(&cloud.state()))))
}
