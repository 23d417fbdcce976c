//! Partition events.

use axum::Json;
use roost_cloud::history;
use roost_model::action::Action;
use roost_model::{Event, EventQuery, FieldChange, Outcome, Page, Purge};
use utoipa_axum::routes;

use crate::error::Answer;
use crate::extract::{Here, Path, Query, Who};
use crate::rights::Routes;
use crate::sorting::Sorted;

pub fn routes() -> Routes {
    Routes::default()
        .allow(Action::Read, routes!(list_events))
        .allow(Action::PurgeEvents, routes!(purge_events))
        .allow(Action::Read, routes!(read_event))
        .allow(Action::Read, routes!(list_changes))
}

/// List or search the partition events, newest first
#[utoipa::path(
    get, path = "/events", tag = "events",
    params(EventQuery, Sorted<Event>),
    responses((status = 200, body = Page<Event>))
)]
async fn list_events(
    cloud: Here,
    Query(query): Query<EventQuery>,
    sorted: Sorted<Event>,
) -> Answer<Page<Event>> {
    Ok(Json(history::list_events(&cloud.node, &query, sorted.paging).await?))
}

/// Purge partition events
///
/// No failover list changes, and the audit trail stays for its retention.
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
    Ok(Json(history::purge_events(&cloud.node, &caller, query).await?))
}

/// Read a partition event
#[utoipa::path(
    get, path = "/events/{id}", tag = "events",
    params(("id" = i64, Path)),
    responses((status = 200, body = Event))
)]
async fn read_event(cloud: Here, Path(id): Path<i64>) -> Answer<Event> {
    Ok(Json(history::read_event(&cloud.node, id).await?))
}

/// List all that an event changed
#[utoipa::path(
    get, path = "/events/{id}/changes", tag = "events",
    params(("id" = i64, Path), Sorted<FieldChange>),
    responses((status = 200, body = Page<FieldChange>))
)]
async fn list_changes(
    cloud: Here,
    Path(id): Path<i64>,
    sorted: Sorted<FieldChange>,
) -> Answer<Page<FieldChange>> {
    Ok(Json(history::event_changes(&cloud.node, id, sorted.paging).await?))
}
