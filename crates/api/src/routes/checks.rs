//! Checks, their results, and running one now.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use futures::TryStreamExt;
use roost_cloud::checks;
use roost_cloud::commands::read_command;
use roost_model::action::Action;
use roost_model::{
    AgentName, Check, CheckName, CheckResult, CheckSpec, CheckState, Command, DeliveryLedger,
    MonitorChange, Outcome, Page, Paging, Problem, ResultQuery, RunRequest, SearchQuery,
};
use roost_state::commands;
use serde_json::{Map, Value};
use utoipa_axum::routes;

use super::Saving;
use crate::error::{Answer, ApiError, Created};
use crate::export::{Export, stream_csv};
use crate::extract::{Body, Here, Path, Query, Who};
use crate::rights::Routes;
use crate::sorting::Sorted;

pub fn routes() -> Routes {
    Routes::default()
        .allow(Action::Read, routes!(list_checks))
        .allow(Action::Read, routes!(read_check))
        .allow(Action::ChangeChecks, routes!(put_check))
        .allow(Action::ChangeChecks, routes!(delete_check))
        .allow(Action::Read, routes!(list_check_agents))
        .allow(Action::Read, routes!(list_monitor_changes))
        .allow(Action::SendCommands, routes!(run_check))
        .allow(Action::Read, routes!(list_agent_checks))
        .allow(Action::Read, routes!(list_results))
        .allow(Action::Read, routes!(read_ledger))
}

/// List or search the checks
#[utoipa::path(
    get, path = "/checks", tag = "checks",
    params(SearchQuery, Sorted<Check>),
    responses((status = 200, body = Page<Check>))
)]
async fn list_checks(
    cloud: Here,
    Who(caller): Who,
    Query(query): Query<SearchQuery>,
    sorted: Sorted<Check>,
) -> Answer<Page<Check>> {
    let query = query.q.unwrap_or_default();
    Ok(Json(sorted.cut(checks::search_checks(&cloud.node, &cloud.storage, &query, &caller).await?)))
}

/// Read a check
#[utoipa::path(
    get, path = "/checks/{name}", tag = "checks",
    params(("name" = CheckName, Path)),
    responses((status = 200, body = Check))
)]
async fn read_check(cloud: Here, Who(caller): Who, Path(name): Path<CheckName>) -> Answer<Check> {
    Ok(Json(checks::read_check(&cloud.node, &cloud.storage, &name, &caller).await?))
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
    cloud
        .decide(&caller, |draft| {
            roost_state::checks::put_check(draft, &name, definition, saving.create)
        })
        .await?;
    read_check(cloud, Who(caller), Path(name)).await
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
    Ok(Json(cloud.decide(&caller, |draft| roost_state::checks::delete_check(draft, &name)).await?))
}

/// List how a check stands on each of its agents, worst first
#[utoipa::path(
    get, path = "/checks/{name}/agents", tag = "checks",
    params(("name" = CheckName, Path), Sorted<CheckState>),
    responses((status = 200, body = Page<CheckState>))
)]
async fn list_check_agents(
    cloud: Here,
    Path(name): Path<CheckName>,
    sorted: Sorted<CheckState>,
) -> Answer<Page<CheckState>> {
    Ok(Json(sorted.cut(checks::list_check_states(&cloud.node, None, Some(&name)).await?)))
}

/// List a monitor's moves and changes of status, newest first
#[utoipa::path(
    get, path = "/checks/{name}/history", tag = "checks",
    params(("name" = CheckName, Path), Sorted<MonitorChange>),
    responses((status = 200, body = Page<MonitorChange>))
)]
async fn list_monitor_changes(
    cloud: Here,
    Path(name): Path<CheckName>,
    sorted: Sorted<MonitorChange>,
) -> Answer<Page<MonitorChange>> {
    Ok(Json(checks::monitor_history(&cloud.node, &name, sorted.paging).await?))
}

/// Have a check run now
///
/// This sends a command to the check's agents, or to a monitor's owner. The replies come in at `commands/{id}`, and
/// the command expires 10 s after the check's timeout.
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
    let id = cloud.decide(&caller, |draft| commands::run_check(draft, &name, request)).await?;
    Ok((StatusCode::CREATED, Json(read_command(&cloud.node, id).await?)))
}

/// List how each of an agent's checks stands, worst first
#[utoipa::path(
    get, path = "/agents/{name}/checks", tag = "checks",
    params(("name" = AgentName, Path), Paging),
    responses((status = 200, body = Page<CheckState>))
)]
async fn list_agent_checks(
    cloud: Here,
    Path(name): Path<AgentName>,
    Query(paging): Query<Paging>,
) -> Answer<Page<CheckState>> {
    Ok(Json(paging.cut(checks::list_check_states(&cloud.node, Some(&name), None).await?)))
}

/// List an agent's results, newest first
#[utoipa::path(
    get, path = "/agents/{name}/results", tag = "checks",
    params(("name" = AgentName, Path), ResultQuery, Paging),
    responses((status = 200, body = Page<CheckResult>))
)]
async fn list_results(
    cloud: Here,
    Path(name): Path<AgentName>,
    export: Option<Extension<Export>>,
    Query(query): Query<ResultQuery>,
    Query(paging): Query<Paging>,
) -> Result<Response, ApiError> {
    let results = checks::find_results(&cloud.node, &name, &query).await?;
    match export {
        Some(Extension(export)) => stream_csv(export, results.batches().err_into()).await,
        None => Ok(Json(results.page(paging).await.map_err(Problem::from)?).into_response()),
    }
}

/// Read what became of an agent's results
#[utoipa::path(
    get, path = "/agents/{name}/ledger", tag = "checks",
    params(("name" = AgentName, Path)),
    responses((status = 200, body = DeliveryLedger))
)]
async fn read_ledger(cloud: Here, Path(name): Path<AgentName>) -> Answer<DeliveryLedger> {
    Ok(Json(checks::delivery_ledger(&cloud.node, &name).await?))
}
