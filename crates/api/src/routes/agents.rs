//! Agents, their moves, and those that were refused.

use axum::Json;
use roost_model::{
    Agent, AgentAdmission, AgentName, AgentQuery, AgentRemoval, ChangeOptions, LabelCount, Move,
    MoveQuery, Outcome, Page, Paging, Proposed, RefusedAgent,
};
use utoipa_axum::routes;

use super::Routes;
use crate::error::Answer;
use crate::extract::{Body, Here, Path, Query, Who};

pub fn routes() -> Routes {
    Routes::default()
        .routes(routes!(list_agents))
        .routes(routes!(read_agent, remove_agent))
        .routes(routes!(remove_agents))
        .routes(routes!(list_refused_agents))
        .routes(routes!(admit_agents))
        .routes(routes!(list_labels))
        .routes(routes!(list_moves))
}

/// List or search the agents
#[utoipa::path(
    get, path = "/agents", tag = "agents",
    params(AgentQuery, Paging),
    responses((status = 200, body = Page<Agent>))
)]
async fn list_agents(
    cloud: Here,
    _: Who,
    Query(query): Query<AgentQuery>,
    Query(paging): Query<Paging>,
) -> Answer<Page<Agent>> {
    Ok(Json(cloud.agents(&query, paging)?))
}

/// Read an agent
#[utoipa::path(
    get, path = "/agents/{name}", tag = "agents",
    params(("name" = AgentName, Path)),
    responses((status = 200, body = Agent))
)]
async fn read_agent(cloud: Here, _: Who, Path(name): Path<AgentName>) -> Answer<Agent> {
    Ok(Json(cloud.agent(&name)?))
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
    Ok(Json(cloud.remove_agents(&caller, &[name], &options).await?))
}

/// Revoke many agents, all or none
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
    Ok(Json(cloud.remove_agents(&caller, &removal.agents, &options).await?))
}

/// List the agents that were refused in the last week
#[utoipa::path(
    get, path = "/refused-agents", tag = "agents",
    params(Paging),
    responses((status = 200, body = Page<RefusedAgent>))
)]
async fn list_refused_agents(
    cloud: Here,
    _: Who,
    Query(paging): Query<Paging>,
) -> Answer<Page<RefusedAgent>> {
    Ok(Json(cloud.refused_agents(paging).await?))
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
    Ok(Json(cloud.admit_agents(&caller, admission).await?))
}

/// List the labels in use
#[utoipa::path(
    get, path = "/labels", tag = "agents",
    params(Paging),
    responses((status = 200, body = Page<LabelCount>))
)]
async fn list_labels(
    cloud: Here,
    _: Who,
    Query(paging): Query<Paging>,
) -> Answer<Page<LabelCount>> {
    Ok(Json(cloud.labels(paging)))
}

/// List agents' arrivals at servers, newest first
#[utoipa::path(
    get, path = "/moves", tag = "agents",
    params(MoveQuery, Paging),
    responses((status = 200, body = Page<Move>))
)]
async fn list_moves(
    cloud: Here,
    _: Who,
    Query(query): Query<MoveQuery>,
    Query(paging): Query<Paging>,
) -> Answer<Page<Move>> {
    Ok(Json(cloud.moves(&query, paging).await?))
}
