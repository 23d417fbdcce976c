//! Alerts, and the maintenance windows that silence them.

use axum::Json;
use roost_cloud::alerting::search_alerts;
use roost_model::action::Action;
use roost_model::{Alert, MaintenanceWindow, Outcome, Page, SearchQuery, WindowName, WindowSpec};
use roost_state::alerting;
use utoipa_axum::routes;

use super::Saving;
use crate::error::Answer;
use crate::extract::{Body, Here, Path, Query, Who};
use crate::rights::Routes;
use crate::sorting::Sorted;

pub fn routes() -> Routes {
    Routes::default()
        .allow(Action::Read, routes!(list_alerts))
        .allow(Action::Read, routes!(list_windows))
        .allow(Action::Read, routes!(read_window))
        .allow(Action::ChangeWindows, routes!(put_window))
        .allow(Action::ChangeWindows, routes!(delete_window))
}

/// List or search the alerts: the open and then the last 2,000 resolved, each newest first
#[utoipa::path(
    get, path = "/alerts", tag = "alerts",
    params(SearchQuery, Sorted<Alert>),
    responses((status = 200, body = Page<Alert>))
)]
async fn list_alerts(
    cloud: Here,
    Query(query): Query<SearchQuery>,
    sorted: Sorted<Alert>,
) -> Answer<Page<Alert>> {
    Ok(Json(sorted.finish(
        search_alerts(&cloud.node, &cloud.unstored_alert, &query, sorted.to_read()).await?,
    )))
}

/// List the maintenance windows, soonest first
#[utoipa::path(
    get, path = "/windows", tag = "alerts",
    params(Sorted<MaintenanceWindow>),
    responses((status = 200, body = Page<MaintenanceWindow>))
)]
async fn list_windows(
    cloud: Here,
    sorted: Sorted<MaintenanceWindow>,
) -> Answer<Page<MaintenanceWindow>> {
    Ok(Json(sorted.cut(alerting::list_windows(&cloud.state(), cloud.now()))))
}

/// Read a maintenance window
#[utoipa::path(
    get, path = "/windows/{name}", tag = "alerts",
    params(("name" = WindowName, Path)),
    responses((status = 200, body = MaintenanceWindow))
)]
async fn read_window(cloud: Here, Path(name): Path<WindowName>) -> Answer<MaintenanceWindow> {
    Ok(Json(alerting::read_window(&cloud.state(), &name, cloud.now())?))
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
    let answer =
        cloud.decide(&caller, |draft| alerting::put_window(draft, &name, spec, saving.create));
    Ok(Json(answer.await?))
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
    Ok(Json(cloud.decide(&caller, |draft| alerting::delete_window(draft, &name)).await?))
}
