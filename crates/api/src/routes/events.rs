//! Partition events.

use axum::Json;
use roost_model::{Change, Event, EventQuery, Outcome, Page, Paging, Purge};
use utoipa_axum::routes;

use super::Routes;
use crate::error::Answer;
use crate::extract::{Here, Path, Query, Who};

pub fn routes() -> Routes {
    Routes::default()
        .routes(routes!(list_events, purge_events))
        .routes(routes!(read_event))
        .routes(routes!(list_changes))
}

/// List or search the partition events, newest first
#[utoipa::path(
    get, path = "/events", tag = "events",
    params(EventQuery, Paging),
    responses((status = 200, body = Page<Event>))
)]
async fn list_events(
    cloud: Here,
    _: Who,
    Query(query): Query<EventQuery>,
    Query(paging): Query<Paging>,
) -> Answer<Page<Event>> {
    Ok(Json(cloud.events(&query, paging).await?))
}

/// Purge partition events
///
/// No failover list changes.
#[utoipa::path(
    delete, path = "/events", tag = "events",
    params(Purge),
    responses((status = 200, body = Outcome))
)]
async fn purge_events(
    cloud: Here,
    Who(caller): Who,
    Query(query): Query<Purge>,
) -> Answer<Outcome> {
    Ok(Json(cloud.purge_events(&caller, query).await?))
}

/// Read a partition event
#[utoipa::path(
    get, path = "/events/{id}", tag = "events",
    params(("id" = i64, Path)),
    responses((status = 200, body = Event))
)]
async fn read_event(cloud: Here, _: Who, Path(id): Path<i64>) -> Answer<Event> {
    Ok(Json(cloud.event(id).await?))
}

/// List all that an event changed
#[utoipa::path(
    get, path = "/events/{id}/changes", tag = "events",
    params(("id" = i64, Path), Paging),
    responses((status = 200, body = Page<Change>))
)]
async fn list_changes(
    cloud: Here,
    _: Who,
    Path(id): Path<i64>,
    Query(paging): Query<Paging>,
) -> Answer<Page<Change>> {
    Ok(Json(cloud.changes(id, paging).await?))
}
