//! The cloud as a whole.

use axum::Json;
use roost_cloud::{checks, history, replay, workers};
use roost_model::action::Action;
use roost_model::{
    AgentSetQuery, AgentSets, ChangePage, ChangeQuery, CloudSettings, DatabaseSize, MomentQuery,
    Overview, Page, Paging, SettingsPatch, Status, Topology, Worker, WorkerQuery,
};
use roost_state::{reports, settings};
use utoipa_axum::routes;

use crate::error::Answer;
use crate::extract::{Body, Here, Query, Who};
use crate::rights::Routes;

pub fn routes() -> Routes {
    Routes::default()
        .allow(Action::Read, routes!(status))
        .allow(Action::Read, routes!(overview))
        .allow(Action::Read, routes!(topology))
        .allow(Action::Read, routes!(agent_sets))
        .allow(Action::Read, routes!(database))
        .allow(Action::Read, routes!(list_workers))
        .allow(Action::Read, routes!(follow_changes))
        .allow(Action::Read, routes!(read_settings))
        .allow(Action::ChangeSettings, routes!(patch_settings))
        .allow(Action::Read, routes!(crate::live::status::live))
        .allow(Action::Read, routes!(crate::live::topology::follow_topology))
}

/// Read what the answering server knows of itself
#[utoipa::path(get, path = "/status", tag = "cloud", responses((status = 200, body = Status)))]
async fn status(cloud: Here) -> Answer<Status> {
    Ok(Json(roost_cloud::overview::status(&cloud.node)))
}

/// Ask whether the cloud is healthy
#[utoipa::path(get, path = "/overview", tag = "cloud", responses((status = 200, body = Overview)))]
async fn overview(cloud: Here) -> Answer<Overview> {
    Ok(Json(roost_cloud::overview::overview(&cloud.node, &cloud.storage, &cloud.contacts).await))
}

/// Read every group, server and agent at once, as they are or as they were
///
/// With `at`, things have the names that they had then, and `uncertainty` lists what the record cannot tell.
/// Heartbeats are not kept, so a running server's `last_heartbeat` is null, and its `clock_offset_ms` and
/// `results_per_second` are 0.
///
/// Replay begins when the first server is upgraded from version 0.1.0, although the timeline also has what that
/// version recorded. A time before the oldest record, or in the future, is refused with 400 and the range that
/// exists.
#[utoipa::path(
    get, path = "/topology", tag = "cloud",
    params(MomentQuery),
    responses((status = 200, body = Topology))
)]
async fn topology(cloud: Here, Query(moment): Query<MomentQuery>) -> Answer<Topology> {
    Ok(Json(match moment.at {
        Some(_) => replay::topology(&cloud.node, &moment).await?,
        None => reports::topology(&cloud.state(), cloud.now(), &cloud.journal().heartbeats()),
    }))
}

/// Name every agent that a search finds, in sets that share a value
#[utoipa::path(
    get, path = "/topology/sets", tag = "cloud",
    params(AgentSetQuery, MomentQuery),
    responses((status = 200, body = AgentSets))
)]
async fn agent_sets(
    cloud: Here,
    Query(query): Query<AgentSetQuery>,
    Query(moment): Query<MomentQuery>,
) -> Answer<AgentSets> {
    Ok(Json(match moment.at {
        Some(_) => replay::list_agent_sets(&cloud.node, &moment, query).await?,
        None => checks::list_agent_sets(&cloud.node, &query).await?,
    }))
}

/// Read how large the database is, and how fast it grows
#[utoipa::path(get, path = "/database", tag = "cloud", responses((status = 200, body = DatabaseSize)))]
async fn database(cloud: Here) -> Answer<DatabaseSize> {
    Ok(Json(history::database_size(&cloud.node).await?))
}

/// Read the cloud's settings
#[utoipa::path(get, path = "/settings", tag = "cloud", responses((status = 200, body = CloudSettings)))]
async fn read_settings(cloud: Here) -> Answer<CloudSettings> {
    Ok(Json(settings::describe_settings(&cloud.state())))
}

/// Change some of the cloud's settings
///
/// A shorter retention deletes what is older within a minute. The audit retention can only be made longer.
#[utoipa::path(
    patch, path = "/settings", tag = "cloud",
    request_body = SettingsPatch,
    responses((status = 200, body = CloudSettings))
)]
async fn patch_settings(
    cloud: Here,
    Who(caller): Who,
    Body(patch): Body<SettingsPatch>,
) -> Answer<CloudSettings> {
    Ok(Json(cloud.decide(&caller, |draft| settings::patch_settings(draft, patch)).await?))
}

/// List a server's background workers, each with the outcome of its last round
#[utoipa::path(
    get, path = "/workers", tag = "cloud",
    params(WorkerQuery, Paging),
    responses((status = 200, body = Page<Worker>))
)]
async fn list_workers(
    cloud: Here,
    Query(query): Query<WorkerQuery>,
    Query(paging): Query<Paging>,
) -> Answer<Page<Worker>> {
    Ok(Json(paging.cut(workers::list_workers(&cloud.node, query.server.as_ref()).await?)))
}

/// Read the changes after a revision, oldest first
///
/// Use this to keep a copy of the cloud current, and pass each answer's `through` as the next `after`. A page holds
/// whole revisions, so it can have more items than `limit`.
///
/// Only admins see changes to users and tokens, and only operators and admins see changes to destinations. No change
/// holds a secret, or names a private search.
///
/// Changes are kept for the cloud's retention. An item of the kind `gap` stands for revisions that are older than
/// that, or that a server of version 0.1.0 made. After a restore your revision can be ahead of the cloud's, and the
/// answer is then 409. In both cases, read the state again.
#[utoipa::path(
    get, path = "/changes", tag = "cloud",
    params(ChangeQuery),
    responses((status = 200, body = ChangePage))
)]
async fn follow_changes(
    cloud: Here,
    Who(caller): Who,
    Query(query): Query<ChangeQuery>,
) -> Answer<ChangePage> {
    Ok(Json(history::changes_after(&cloud.node, &query, caller.cloud_role()).await?))
}
