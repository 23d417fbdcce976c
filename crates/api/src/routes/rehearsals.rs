//! What-ifs, proven lists and drills.

use axum::Json;
use axum::http::StatusCode;
use roost_model::{
    AgentName, Drill, DrillAgent, Forecast, NewDrill, Page, Paging, Reachability, WhatIf,
    Whereabouts,
};
use utoipa_axum::routes;

use super::Routes;
use crate::error::{Answer, Created};
use crate::extract::{Body, Here, Path, Query, Who};

pub fn routes() -> Routes {
    Routes::default()
        .routes(routes!(what_if))
        .routes(routes!(reachability))
        .routes(routes!(whereabouts))
        .routes(routes!(list_drills, begin_drill))
        .routes(routes!(read_drill))
        .routes(routes!(list_drill_agents))
        .routes(routes!(stop_drill))
}

/// Ask where the agents would land if servers failed
#[utoipa::path(
    get, path = "/what-if", tag = "rehearsals",
    params(WhatIf),
    responses((status = 200, body = Forecast))
)]
async fn what_if(cloud: Here, _: Who, Query(failed): Query<WhatIf>) -> Answer<Forecast> {
    Ok(Json(cloud.what_if(&failed)?))
}

/// List how each group's agents fare with each server
#[utoipa::path(
    get, path = "/reachability", tag = "rehearsals",
    params(Paging),
    responses((status = 200, body = Page<Reachability>))
)]
async fn reachability(
    cloud: Here,
    _: Who,
    Query(paging): Query<Paging>,
) -> Answer<Page<Reachability>> {
    Ok(Json(cloud.reachability(paging)))
}

/// Ask why an agent is on the server that it is
#[utoipa::path(
    get, path = "/agents/{name}/why", tag = "agents",
    params(("name" = AgentName, Path)),
    responses((status = 200, body = Whereabouts))
)]
async fn whereabouts(cloud: Here, _: Who, Path(name): Path<AgentName>) -> Answer<Whereabouts> {
    Ok(Json(cloud.whereabouts(&name)?))
}

/// List the drills, newest first
#[utoipa::path(
    get, path = "/drills", tag = "rehearsals",
    params(Paging),
    responses((status = 200, body = Page<Drill>))
)]
async fn list_drills(cloud: Here, _: Who, Query(paging): Query<Paging>) -> Answer<Page<Drill>> {
    Ok(Json(cloud.drills(paging).await?))
}

/// Begin a drill
///
/// Refused while another runs, and unless forced, if it would strand an agent or overload a server.
#[utoipa::path(
    post, path = "/drills", tag = "rehearsals",
    request_body = NewDrill,
    responses((status = 201, body = Drill))
)]
async fn begin_drill(cloud: Here, Who(caller): Who, Body(new): Body<NewDrill>) -> Created<Drill> {
    Ok((StatusCode::CREATED, Json(cloud.begin_drill(&caller, new).await?)))
}

/// Read a drill, or its receipt
#[utoipa::path(
    get, path = "/drills/{id}", tag = "rehearsals",
    params(("id" = i64, Path)),
    responses((status = 200, body = Drill))
)]
async fn read_drill(cloud: Here, _: Who, Path(id): Path<i64>) -> Answer<Drill> {
    Ok(Json(cloud.drill(id).await?))
}

/// List a drill's agents, with those that did not land as predicted first
#[utoipa::path(
    get, path = "/drills/{id}/agents", tag = "rehearsals",
    params(("id" = i64, Path), Paging),
    responses((status = 200, body = Page<DrillAgent>))
)]
async fn list_drill_agents(
    cloud: Here,
    _: Who,
    Path(id): Path<i64>,
    Query(paging): Query<Paging>,
) -> Answer<Page<DrillAgent>> {
    Ok(Json(cloud.drill_agents(id, paging).await?))
}

/// Bring a drill's server back at once
#[utoipa::path(
    post, path = "/drills/{id}/stop", tag = "rehearsals",
    params(("id" = i64, Path)),
    responses((status = 200, body = Drill))
)]
async fn stop_drill(cloud: Here, Who(caller): Who, Path(id): Path<i64>) -> Answer<Drill> {
    Ok(Json(cloud.stop_drill(&caller, id).await?))
}
