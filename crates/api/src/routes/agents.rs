//! Agents, their moves, and those that were refused.

use std::sync::Arc;

use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use roost_cloud::history;
use roost_cloud::links::list_refused;
use roost_model::action::Action;
use roost_model::{
    Agent, AgentAdmission, AgentEdit, AgentName, AgentPatch, AgentQuery, AgentRemoval,
    ChangeOptions, LabelCount, Move, MoveQuery, Outcome, Page, Paging, Proposed, RefusedAgent,
};
use roost_state::rows::AgentRow;
use roost_state::{agent_edits, agents, reports};
use utoipa_axum::routes;

use crate::blocking::aside;
use crate::error::{Answer, ApiError};
use crate::export::{Export, in_batches, stream_csv};
use crate::extract::{Body, Here, Path, Query, Who};
use crate::indexing::SharedIndex;
use crate::rights::Routes;
use crate::sorting::Sorted;

pub fn routes() -> Routes {
    Routes::default()
        .allow(Action::Read, routes!(list_agents))
        .allow(Action::Read, routes!(read_agent))
        .allow(Action::EditAgents, routes!(patch_agent))
        .allow(Action::EditAgents, routes!(edit_agents))
        .allow(Action::RemoveAgents, routes!(remove_agent))
        .allow(Action::RemoveAgents, routes!(remove_agents))
        .allow(Action::Read, routes!(list_refused_agents))
        .allow(Action::AdmitAgents, routes!(admit_agents))
        .allow(Action::Read, routes!(list_labels))
        .allow(Action::Read, routes!(list_moves))
}

/// List or search the agents
#[utoipa::path(
    get, path = "/agents", tag = "agents",
    params(AgentQuery, Paging),
    responses((status = 200, body = Page<Agent>))
)]
async fn list_agents(
    cloud: Here,
    Extension(index): Extension<SharedIndex>,
    export: Option<Extension<Export>>,
    Query(query): Query<AgentQuery>,
    Query(paging): Query<Paging>,
) -> Result<Response, ApiError> {
    let paging = if export.is_some() { Paging::EVERYTHING } else { paging };
    // Searches take turns, so however many come, they use one core.
    let mut index = index.lock_owned().await;
    let (state, now) = (cloud.state(), cloud.now());
    let (rows, state) =
        aside(move || Ok((index.find(&state, &query, paging, now)?, state))).await?;
    let describe = move |row: Arc<AgentRow>| reports::describe_agent(&state, &row, now);
    match export {
        Some(Extension(export)) => {
            stream_csv(export, in_batches(rows.items.into_iter().map(describe))).await
        }
        None => Ok(Json(rows.map(describe)).into_response()),
    }
}

/// Read an agent
#[utoipa::path(
    get, path = "/agents/{name}", tag = "agents",
    params(("name" = AgentName, Path)),
    responses((status = 200, body = Agent))
)]
async fn read_agent(cloud: Here, Path(name): Path<AgentName>) -> Answer<Agent> {
    Ok(Json(reports::read_agent(&cloud.state(), &name, cloud.now())?))
}

/// Change an agent's labels, or its pin to a group
#[utoipa::path(
    patch, path = "/agents/{name}", tag = "agents",
    params(("name" = AgentName, Path), ChangeOptions),
    request_body = AgentPatch,
    responses((status = 200, body = Proposed<Agent>))
)]
async fn patch_agent(
    cloud: Here,
    Who(caller): Who,
    Path(name): Path<AgentName>,
    Query(options): Query<ChangeOptions>,
    Body(patch): Body<AgentPatch>,
) -> Answer<Proposed<Agent>> {
    let answer =
        cloud.propose(&caller, &options, |draft| agent_edits::patch_agent(draft, &name, &patch));
    Ok(Json(answer.await?))
}

/// Change the labels or the pins of many agents, by name or by search, all or none
#[utoipa::path(
    post, path = "/agent-edits", tag = "agents",
    params(ChangeOptions),
    request_body = AgentEdit,
    responses((status = 200, body = Proposed<Outcome>))
)]
async fn edit_agents(
    cloud: Here,
    Who(caller): Who,
    Query(options): Query<ChangeOptions>,
    Body(edit): Body<AgentEdit>,
) -> Answer<Proposed<Outcome>> {
    Ok(Json(
        cloud.propose(&caller, &options, |draft| agent_edits::edit_agents(draft, &edit)).await?,
    ))
}

/// Revoke an agent and free its name
#[utoipa::path(
    delete, path = "/agents/{name}", tag = "agents",
    params(("name" = AgentName, Path), ChangeOptions),
    responses((status = 200, body = Proposed<Outcome>))
)]
async fn remove_agent(
    cloud: Here,
    Who(caller): Who,
    Path(name): Path<AgentName>,
    Query(options): Query<ChangeOptions>,
) -> Answer<Proposed<Outcome>> {
    let answer = cloud.propose(&caller, &options, |draft| {
        agents::remove_agents(draft, std::slice::from_ref(&name))
    });
    Ok(Json(answer.await?))
}

/// Revoke many agents, by name or by search, all or none
#[utoipa::path(
    post, path = "/agent-removals", tag = "agents",
    params(ChangeOptions),
    request_body = AgentRemoval,
    responses((status = 200, body = Proposed<Outcome>))
)]
async fn remove_agents(
    cloud: Here,
    Who(caller): Who,
    Query(options): Query<ChangeOptions>,
    Body(removal): Body<AgentRemoval>,
) -> Answer<Proposed<Outcome>> {
    let answer = cloud.propose(&caller, &options, |draft| agents::remove_chosen(draft, &removal));
    Ok(Json(answer.await?))
}

/// List the agents that were refused in the last week
#[utoipa::path(
    get, path = "/refused-agents", tag = "agents",
    params(Sorted<RefusedAgent>),
    responses((status = 200, body = Page<RefusedAgent>))
)]
async fn list_refused_agents(
    cloud: Here,
    sorted: Sorted<RefusedAgent>,
) -> Answer<Page<RefusedAgent>> {
    let refused = list_refused(&cloud.node).await?;
    Ok(Json(sorted.finish(reports::list_refused_agents(
        &cloud.state(),
        refused,
        sorted.to_read(),
        cloud.now(),
    ))))
}

/// Admit refused agents, all or none
#[utoipa::path(
    post, path = "/agent-admissions", tag = "agents",
    request_body = AgentAdmission,
    responses((status = 200, body = Outcome))
)]
async fn admit_agents(
    cloud: Here,
    Who(caller): Who,
    Body(admission): Body<AgentAdmission>,
) -> Answer<Outcome> {
    let refused = list_refused(&cloud.node).await?;
    let answer =
        cloud.journal().plan(&caller, |draft| agents::admit_agents(draft, &admission, &refused));
    Ok(Json(answer.await?))
}

/// List the labels in use
#[utoipa::path(
    get, path = "/labels", tag = "agents",
    params(Paging),
    responses((status = 200, body = Page<LabelCount>))
)]
async fn list_labels(cloud: Here, Query(paging): Query<Paging>) -> Answer<Page<LabelCount>> {
    Ok(Json(reports::list_labels(&cloud.state(), paging)))
}

/// List agents' arrivals at servers, newest first
#[utoipa::path(
    get, path = "/moves", tag = "agents",
    params(MoveQuery, Sorted<Move>),
    responses((status = 200, body = Page<Move>))
)]
async fn list_moves(
    cloud: Here,
    Query(query): Query<MoveQuery>,
    sorted: Sorted<Move>,
) -> Answer<Page<Move>> {
    Ok(Json(history::list_moves(&cloud.node, &query, sorted.paging).await?))
}
