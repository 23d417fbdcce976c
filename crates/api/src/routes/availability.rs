//! Heartbeats, the master and failovers.

use axum::Json;
use roost_cloud::history;
use roost_model::action::Action;
use roost_model::{
    BandQuery, Bands, Failover, FailoverReport, Handover, Heartbeat, Master, Page, Paging, Term,
    Window,
};
use roost_state::{lease, reports};
use utoipa_axum::routes;

use crate::error::Answer;
use crate::extract::{Body, Here, Path, Query, Who};
use crate::rights::Routes;
use crate::sorting::Sorted;

pub fn routes() -> Routes {
    Routes::default()
        .allow(Action::Read, routes!(list_heartbeats))
        .allow(Action::Read, routes!(read_bands))
        .allow(Action::Read, routes!(read_master))
        .allow(Action::Read, routes!(list_terms))
        .allow(Action::HandOver, routes!(hand_over))
        .allow(Action::Read, routes!(list_failovers))
        .allow(Action::Read, routes!(read_failover))
}

/// List each server's heartbeats, as the answering server has observed them
#[utoipa::path(
    get, path = "/heartbeats", tag = "availability",
    params(Paging),
    responses((status = 200, body = Page<Heartbeat>))
)]
async fn list_heartbeats(cloud: Here, Query(paging): Query<Paging>) -> Answer<Page<Heartbeat>> {
    Ok(Json(roost_cloud::overview::list_heartbeats(&cloud.node, paging)))
}

/// Read each server's modes over the last hour, day or week
#[utoipa::path(
    get, path = "/bands", tag = "availability",
    params(BandQuery),
    responses((status = 200, body = Bands))
)]
async fn read_bands(cloud: Here, Query(query): Query<BandQuery>) -> Answer<Bands> {
    Ok(Json(history::bands(&cloud.node, query.window.unwrap_or(Window::Hour)).await?))
}

/// Read who holds the lease, and who could
#[utoipa::path(
    get, path = "/master", tag = "availability",
    responses((status = 200, body = Master))
)]
async fn read_master(cloud: Here) -> Answer<Master> {
    let has_database = cloud.node.database_lost_at().is_none();
    Ok(Json(reports::read_master(&cloud.state(), &cloud.journal().heartbeats(), has_database)))
}

/// List the terms, newest first
#[utoipa::path(
    get, path = "/master/history", tag = "availability",
    params(Paging),
    responses((status = 200, body = Page<Term>))
)]
async fn list_terms(cloud: Here, Query(paging): Query<Paging>) -> Answer<Page<Term>> {
    Ok(Json(history::list_terms(&cloud.node, paging).await?))
}

/// Hand the lease to a chosen server
#[utoipa::path(
    post, path = "/master/handover", tag = "availability",
    request_body = Handover,
    responses((status = 200, body = Master))
)]
async fn hand_over(
    cloud: Here,
    Who(caller): Who,
    Body(handover): Body<Handover>,
) -> Answer<Master> {
    cloud.decide(&caller, |draft| lease::hand_over(draft, handover)).await?;
    read_master(cloud).await
}

/// List the failovers, newest first
#[utoipa::path(
    get, path = "/failovers", tag = "availability",
    params(Sorted<Failover>),
    responses((status = 200, body = Page<Failover>))
)]
async fn list_failovers(cloud: Here, sorted: Sorted<Failover>) -> Answer<Page<Failover>> {
    Ok(Json(history::list_failovers(&cloud.node, sorted.paging).await?))
}

/// Read a failover with its explanation
#[utoipa::path(
    get, path = "/failovers/{id}", tag = "availability",
    params(("id" = i64, Path)),
    responses((status = 200, body = FailoverReport))
)]
async fn read_failover(cloud: Here, Path(id): Path<i64>) -> Answer<FailoverReport> {
    Ok(Json(history::read_failover(&cloud.node, id).await?))
}
