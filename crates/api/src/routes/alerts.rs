//! Alerts, and the maintenance windows that silence them.

use axum::Json;
use roost_model::{
    Alert, MaintenanceWindow, Outcome, Page, Paging, SearchQuery, WindowName, WindowSpec,
};
use utoipa_axum::routes;
use uuid::Uuid;

use super::{Routes, Saving};
use crate::error::Answer;
use crate::extract::{Body, Here, Path, Query, Who};

pub fn routes() -> Routes {
    Routes::default()
        .routes(routes!(list_alerts))
        .routes(routes!(acknowledge))
        .routes(routes!(list_windows))
        .routes(routes!(read_window, put_window, delete_window))
}

/// List or search the alerts: the open and then the last 2,000 resolved, each newest first
#[utoipa::path(
    get, path = "/alerts", tag = "alerts",
    params(SearchQuery, Paging),
    responses((status = 200, body = Page<Alert>))
)]
async fn list_alerts(
    cloud: Here,
    _: Who,
    Query(query): Query<SearchQuery>,
    Query(paging): Query<Paging>,
) -> Answer<Page<Alert>> {
    Ok(Json(cloud.alerts(&query, paging).await?))
}

/// Take an open alert on
#[utoipa::path(
    post, path = "/alerts/{id}/acknowledge", tag = "alerts",
    params(("id" = Uuid, Path)),
    responses((status = 200, body = Alert))
)]
async fn acknowledge(cloud: Here, Who(caller): Who, Path(id): Path<Uuid>) -> Answer<Alert> {
    Ok(Json(cloud.acknowledge(&caller, id).await?))
}

/// List the maintenance windows, soonest first
#[utoipa::path(
    get, path = "/windows", tag = "alerts",
    params(Paging),
    responses((status = 200, body = Page<MaintenanceWindow>))
)]
async fn list_windows(
    cloud: Here,
    _: Who,
    Query(paging): Query<Paging>,
) -> Answer<Page<MaintenanceWindow>> {
    Ok(Json(paging.cut(cloud.windows())))
}

/// Read a maintenance window
#[utoipa::path(
    get, path = "/windows/{name}", tag = "alerts",
    params(("name" = WindowName, Path)),
    responses((status = 200, body = MaintenanceWindow))
)]
async fn read_window(
    cloud: Here,
    _: Who,
    Path(name): Path<WindowName>,
) -> Answer<MaintenanceWindow> {
    Ok(Json(cloud.window(&name)?))
}

/// Create or replace a maintenance window
#[utoipa::path(
    put, path = "/windows/{name}", tag = "alerts",
    params(("name" = WindowName, Path), Saving),
    request_body = WindowSpec,
    responses((status = 200, body = MaintenanceWindow))
)]
async fn put_window(
    cloud: Here,
    Who(caller): Who,
    Path(name): Path<WindowName>,
    Query(saving): Query<Saving>,
    Body(spec): Body<WindowSpec>,
) -> Answer<MaintenanceWindow> {
    Ok(Json(cloud.put_window(&caller, &name, spec, saving.create).await?))
}

/// Delete a maintenance window, which ends it if it is running
#[utoipa::path(
    delete, path = "/windows/{name}", tag = "alerts",
    params(("name" = WindowName, Path)),
    responses((status = 200, body = Outcome))
)]
async fn delete_window(
    cloud: Here,
    Who(caller): Who,
    Path(name): Path<WindowName>,
) -> Answer<Outcome> {
    Ok(Json(cloud.delete_window(&caller, &name).await?))
}
