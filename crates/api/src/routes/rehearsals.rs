//! What-ifs, proven lists and drills.

use axum::Json;
use axum::http::StatusCode;
use roost_cloud::drills;
use roost_model::action::Action;
use roost_model::{
    AgentName, Drill, DrillAgent, Forecast, NewDrill, Page, Paging, Reachability, Scenario,
    ScenarioForecast, WhatIf, Whereabouts,
};
use roost_state::{Commit, Draft, groups, rehearsal, reports};
use utoipa_axum::routes;

use crate::error::{Answer, Created};
use crate::extract::{Body, Here, Path, Query, Who};
use crate::rights::Routes;
use crate::sorting::Sorted;

pub fn routes() -> Routes {
    Routes::default()
        .allow(Action::Read, routes!(what_if))
        .allow(Action::ChangeGroups, routes!(what_if_regrouped))
        .allow(Action::Read, routes!(reachability))
        .allow(Action::Read, routes!(whereabouts))
        .allow(Action::Read, routes!(list_drills))
        .allow(Action::Drill, routes!(begin_drill))
        .allow(Action::Read, routes!(read_drill))
        .allow(Action::Read, routes!(list_drill_agents))
        .allow(Action::Drill, routes!(stop_drill))
}

/// Ask where the agents would land if servers failed
///
/// The topology's **What if** shows the same forecast, and keeps the chosen servers and groups in its URL.
#[utoipa::path(
    get, path = "/what-if", tag = "rehearsals",
    params(WhatIf),
    responses((status = 200, body = Forecast))
)]
async fn what_if(cloud: Here, Query(failed): Query<WhatIf>) -> Answer<Forecast> {
    Ok(Json(rehearsal::what_if(&cloud.state(), &failed)?))
}

/// Ask where the agents would land if members changed group, and servers then failed
///
/// It changes nothing.
///
/// On the topology, a drag builds such a scenario while **What if** is on. **Apply** makes its moves real after the
/// usual preview, and **As it is** discards them.
#[utoipa::path(
    post, path = "/what-if", tag = "rehearsals",
    request_body = Scenario,
    responses((status = 200, body = ScenarioForecast))
)]
async fn what_if_regrouped(
    cloud: Here,
    Who(caller): Who,
    Body(Scenario { assignments, failed }): Body<Scenario>,
) -> Answer<ScenarioForecast> {
    let regroup = |draft: &mut Draft| groups::regroup(draft, &assignments);
    let forecast = |commit: &Commit| rehearsal::what_if_after(commit, &failed);
    Ok(Json(cloud.journal().rehearse(&caller, regroup, forecast).await??))
}

/// List which servers each group's agents can reach
#[utoipa::path(
    get, path = "/reachability", tag = "rehearsals",
    params(Paging),
    responses((status = 200, body = Page<Reachability>))
)]
async fn reachability(cloud: Here, Query(paging): Query<Paging>) -> Answer<Page<Reachability>> {
    Ok(Json(reports::reachability(&cloud.state(), paging)))
}

/// Ask why an agent is on its current server
#[utoipa::path(
    get, path = "/agents/{name}/why", tag = "agents",
    params(("name" = AgentName, Path)),
    responses((status = 200, body = Whereabouts))
)]
async fn whereabouts(cloud: Here, Path(name): Path<AgentName>) -> Answer<Whereabouts> {
    Ok(Json(reports::whereabouts(
        &cloud.state(),
        &name,
        cloud.now(),
        &cloud.journal().heartbeats(),
    )?))
}

/// List the drills, newest first
#[utoipa::path(
    get, path = "/drills", tag = "rehearsals",
    params(Sorted<Drill>),
    responses((status = 200, body = Page<Drill>))
)]
async fn list_drills(cloud: Here, sorted: Sorted<Drill>) -> Answer<Page<Drill>> {
    Ok(Json(sorted.finish(drills::list_drills(&cloud.node, sorted.to_read()).await?)))
}

/// Begin a drill
///
/// It is refused while another drill runs. Unless `force` is set, it is also refused if it would strand an agent or
/// overload a server.
#[utoipa::path(
    post, path = "/drills", tag = "rehearsals",
    request_body = NewDrill,
    responses((status = 201, body = Drill))
)]
async fn begin_drill(cloud: Here, Who(caller): Who, Body(new): Body<NewDrill>) -> Created<Drill> {
    Ok((StatusCode::CREATED, Json(drills::begin(&cloud.node, &caller, new).await?)))
}

/// Read a drill, or its receipt
#[utoipa::path(
    get, path = "/drills/{id}", tag = "rehearsals",
    params(("id" = i64, Path)),
    responses((status = 200, body = Drill))
)]
async fn read_drill(cloud: Here, Path(id): Path<i64>) -> Answer<Drill> {
    Ok(Json(drills::read_drill(&cloud.node, id).await?))
}

/// List a drill's agents, with those that did not land as predicted first
#[utoipa::path(
    get, path = "/drills/{id}/agents", tag = "rehearsals",
    params(("id" = i64, Path), Sorted<DrillAgent>),
    responses((status = 200, body = Page<DrillAgent>))
)]
async fn list_drill_agents(
    cloud: Here,
    Path(id): Path<i64>,
    sorted: Sorted<DrillAgent>,
) -> Answer<Page<DrillAgent>> {
    Ok(Json(sorted.finish(drills::drill_agents(&cloud.node, id, sorted.to_read()).await?)))
}

/// Bring a drill's server back at once
#[utoipa::path(
    post, path = "/drills/{id}/stop", tag = "rehearsals",
    params(("id" = i64, Path)),
    responses((status = 200, body = Drill))
)]
async fn stop_drill(cloud: Here, Who(caller): Who, Path(id): Path<i64>) -> Answer<Drill> {
    cloud.decide(&caller, |draft| rehearsal::stop_drill(draft, id)).await?;
    read_drill(cloud, Path(id)).await
}
