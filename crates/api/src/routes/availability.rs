//! Heartbeats, the master and failovers.

use axum::Json;
use roost_model::{
    BandQuery, Bands, Failover, FailoverReport, Handover, Heartbeat, Master, Page, Paging, Term,
    Window,
};
use utoipa_axum::routes;

use super::Routes;
use crate::error::Answer;
use crate::extract::{Body, Here, Path, Query, Who};

pub fn routes() -> Routes {
    Routes::default()
        .routes(routes!(list_heartbeats))
        .routes(routes!(read_bands))
        .routes(routes!(read_master))
        .routes(routes!(list_terms))
        .routes(routes!(hand_over))
        .routes(routes!(list_failovers))
        .routes(routes!(read_failover))
}

/// List each server's heartbeats, as the answering server has observed them
#[utoipa::path(
    get, path = "/heartbeats", tag = "availability",
    params(Paging),
    responses((status = 200, body = Page<Heartbeat>))
)]
async fn list_heartbeats(
    cloud: Here,
    _: Who,
    Query(paging): Query<Paging>,
) -> Answer<Page<Heartbeat>> {
    Ok(Json(cloud.heartbeats(paging)))
}

/// Read each server's modes over the last hour, day or week
#[utoipa::path(
    get, path = "/bands", tag = "availability",
    params(BandQuery),
    responses((status = 200, body = Bands))
)]
async fn read_bands(cloud: Here, _: Who, Query(query): Query<BandQuery>) -> Answer<Bands> {
    Ok(Json(cloud.bands(query.window.unwrap_or(Window::Hour)).await?))
}

/// Read who holds the lease, and who could
#[utoipa::path(
    get, path = "/master", tag = "availability",
    responses((status = 200, body = Master))
)]
async fn read_master(cloud: Here, _: Who) -> Answer<Master> {
    Ok(Json(cloud.master()))
}

/// List the terms, newest first
#[utoipa::path(
    get, path = "/master/history", tag = "availability",
    params(Paging),
    responses((status = 200, body = Page<Term>))
)]
async fn list_terms(cloud: Here, _: Who, Query(paging): Query<Paging>) -> Answer<Page<Term>> {
    Ok(Json(cloud.terms(paging).await?))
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
    Ok(Json(cloud.hand_over(&caller, handover).await?))
}

/// List the failovers, newest first
#[utoipa::path(
    get, path = "/failovers", tag = "availability",
    params(Paging),
    responses((status = 200, body = Page<Failover>))
)]
async fn list_failovers(
    cloud: Here,
    _: Who,
    Query(paging): Query<Paging>,
) -> Answer<Page<Failover>> {
    Ok(Json(cloud.failovers(paging).await?))
}

/// Read a failover with its explanation
#[utoipa::path(
    get, path = "/failovers/{id}", tag = "availability",
    params(("id" = i64, Path)),
    responses((status = 200, body = FailoverReport))
)]
async fn read_failover(cloud: Here, _: Who, Path(id): Path<i64>) -> Answer<FailoverReport> {
    Ok(Json(cloud.failover(id).await?))
}
