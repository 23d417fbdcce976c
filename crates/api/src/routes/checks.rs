//! Checks, their results, and running one now.

use axum::Json;
use axum::http::StatusCode;
use roost_model::{
    AgentName, Check, CheckName, CheckResult, CheckSpec, CheckState, Command, DeliveryLedger,
    MonitorChange, Outcome, Page, Paging, ResultQuery, RunRequest, SearchQuery,
};
use serde_json::{Map, Value};
use utoipa_axum::routes;

use super::{Routes, Saving};
use crate::error::{Answer, Created};
use crate::extract::{Body, Here, Path, Query, Who};

pub fn routes() -> Routes {
    Routes::default()
        .routes(routes!(list_checks))
        .routes(routes!(read_check, put_check, delete_check))
        .routes(routes!(list_check_agents))
        .routes(routes!(list_monitor_changes))
        .routes(routes!(run_check))
        .routes(routes!(list_agent_checks))
        .routes(routes!(list_results))
        .routes(routes!(read_ledger))
}

/// List or search the checks
#[utoipa::path(
    get, path = "/checks", tag = "checks",
    params(SearchQuery, Paging),
    responses((status = 200, body = Page<Check>))
)]
async fn list_checks(
    cloud: Here,
    Who(caller): Who,
    Query(query): Query<SearchQuery>,
    Query(paging): Query<Paging>,
) -> Answer<Page<Check>> {
    Ok(Json(paging.cut(cloud.search_checks(&query, caller.role).await?)))
}

/// Read a check
#[utoipa::path(
    get, path = "/checks/{name}", tag = "checks",
    params(("name" = CheckName, Path)),
    responses((status = 200, body = Check))
)]
async fn read_check(cloud: Here, Who(caller): Who, Path(name): Path<CheckName>) -> Answer<Check> {
    Ok(Json(cloud.check(&name, caller.role).await?))
}

/// Create a check, or replace its definition
///
/// A bad definition is refused with each field's fault in `errors`.
#[utoipa::path(
    put, path = "/checks/{name}", tag = "checks",
    params(("name" = CheckName, Path), Saving),
    request_body = CheckSpec,
    responses((status = 200, body = Check))
)]
async fn put_check(
    cloud: Here,
    Who(caller): Who,
    Path(name): Path<CheckName>,
    Query(saving): Query<Saving>,
    Body(definition): Body<Map<String, Value>>,
) -> Answer<Check> {
    Ok(Json(cloud.put_check(&caller, &name, definition, saving.create).await?))
}

/// Delete a check
///
/// Its results stay until the retention purges them.
#[utoipa::path(
    delete, path = "/checks/{name}", tag = "checks",
    params(("name" = CheckName, Path)),
    responses((status = 200, body = Outcome))
)]
async fn delete_check(
    cloud: Here,
    Who(caller): Who,
    Path(name): Path<CheckName>,
) -> Answer<Outcome> {
    Ok(Json(cloud.delete_check(&caller, &name).await?))
}

/// List how a check stands on each of its agents, worst first
#[utoipa::path(
    get, path = "/checks/{name}/agents", tag = "checks",
    params(("name" = CheckName, Path), Paging),
    responses((status = 200, body = Page<CheckState>))
)]
async fn list_check_agents(
    cloud: Here,
    _: Who,
    Path(name): Path<CheckName>,
    Query(paging): Query<Paging>,
) -> Answer<Page<CheckState>> {
    Ok(Json(paging.cut(cloud.check_states(None, Some(&name)).await?)))
}

/// List a monitor's moves and changes of status, newest first
#[utoipa::path(
    get, path = "/checks/{name}/history", tag = "checks",
    params(("name" = CheckName, Path), Paging),
    responses((status = 200, body = Page<MonitorChange>))
)]
async fn list_monitor_changes(
    cloud: Here,
    _: Who,
    Path(name): Path<CheckName>,
    Query(paging): Query<Paging>,
) -> Answer<Page<MonitorChange>> {
    Ok(Json(cloud.monitor_history(&name, paging).await?))
}

/// Have a check run now
///
/// The replies come in at `commands/{id}`.
#[utoipa::path(
    post, path = "/checks/{name}/run", tag = "checks",
    params(("name" = CheckName, Path)),
    request_body = RunRequest,
    responses((status = 201, body = Command))
)]
async fn run_check(
    cloud: Here,
    Who(caller): Who,
    Path(name): Path<CheckName>,
    Body(request): Body<RunRequest>,
) -> Created<Command> {
    Ok((StatusCode::CREATED, Json(cloud.run_check(&caller, &name, request).await?)))
}

/// List how each of an agent's checks stands, worst first
#[utoipa::path(
    get, path = "/agents/{name}/checks", tag = "checks",
    params(("name" = AgentName, Path), Paging),
    responses((status = 200, body = Page<CheckState>))
)]
async fn list_agent_checks(
    cloud: Here,
    _: Who,
    Path(name): Path<AgentName>,
    Query(paging): Query<Paging>,
) -> Answer<Page<CheckState>> {
    Ok(Json(paging.cut(cloud.check_states(Some(&name), None).await?)))
}

/// List an agent's results, newest first
#[utoipa::path(
    get, path = "/agents/{name}/results", tag = "checks",
    params(("name" = AgentName, Path), ResultQuery, Paging),
    responses((status = 200, body = Page<CheckResult>))
)]
async fn list_results(
    cloud: Here,
    _: Who,
    Path(name): Path<AgentName>,
    Query(query): Query<ResultQuery>,
    Query(paging): Query<Paging>,
) -> Answer<Page<CheckResult>> {
    Ok(Json(cloud.results(&name, &query, paging).await?))
}

/// Read what became of an agent's results
#[utoipa::path(
    get, path = "/agents/{name}/ledger", tag = "checks",
    params(("name" = AgentName, Path)),
    responses((status = 200, body = DeliveryLedger))
)]
async fn read_ledger(cloud: Here, _: Who, Path(name): Path<AgentName>) -> Answer<DeliveryLedger> {
    Ok(Json(cloud.delivery_ledger(&name).await?))
}
