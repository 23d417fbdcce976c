//! The callers that this site trusts, the requests that brokers hand in, and calls to other sites.

use axum::Json;
use axum::response::Response;
use roost_cloud::{Relayed, federation};
use roost_model::action::Action;
use roost_model::{
    AnswerStep, CallerName, Federation, Network, NetworkQuery, NewCommand, Outcome, Page, Paging,
    Roundup, SearchQuery, Sightings, Trust, TrustedCaller,
};
use utoipa_axum::routes;

use super::Saving;
use super::commands::lines;
use crate::error::{Answer, ApiError};
use crate::extract::{Body, Here, Path, Query, Who};
use crate::rights::Routes;

pub fn routes() -> Routes {
    Routes::default()
        .allow(Action::ManageCallers, routes!(list_callers))
        .allow(Action::ManageCallers, routes!(put_caller))
        .allow(Action::ManageCallers, routes!(delete_caller))
        .allow(Action::Read, routes!(relay))
        .allow(Action::Read, routes!(read_federation))
        .allow(Action::Read, routes!(list_networks))
        .allow(Action::Read, routes!(search_networks))
        .allow(Action::CallNetworks, routes!(call_networks))
}

/// List the callers that this site trusts
#[utoipa::path(
    get, path = "/callers", tag = "federation",
    params(Paging),
    responses((status = 200, body = Page<TrustedCaller>))
)]
async fn list_callers(cloud: Here, Query(paging): Query<Paging>) -> Answer<Page<TrustedCaller>> {
    Ok(Json(federation::list_callers(&cloud.node, paging).await?))
}

/// Trust a caller, or replace its key and role
///
/// The change counts at once on every server.
#[utoipa::path(
    put, path = "/callers/{name}", tag = "federation",
    params(("name" = CallerName, Path), Saving),
    request_body = Trust,
    responses((status = 200, body = TrustedCaller))
)]
async fn put_caller(
    cloud: Here,
    Who(caller): Who,
    Path(name): Path<CallerName>,
    Query(saving): Query<Saving>,
    Body(trust): Body<Trust>,
) -> Answer<TrustedCaller> {
    Ok(Json(federation::trust_caller(&cloud.node, &caller, name, trust, saving.create).await?))
}

/// Stop trusting a caller
#[utoipa::path(
    delete, path = "/callers/{name}", tag = "federation",
    params(("name" = CallerName, Path)),
    responses((status = 200, body = Outcome))
)]
async fn delete_caller(
    cloud: Here,
    Who(caller): Who,
    Path(name): Path<CallerName>,
) -> Answer<Outcome> {
    Ok(Json(federation::distrust_caller(&cloud.node, &caller, &name).await?))
}

/// Hand in a caller's signed request, as a broker does
///
/// A viewer's token is enough: what may be done depends on the signature alone. Each line of the
/// answer is one `AnswerStep`.
#[utoipa::path(
    post, path = "/federation/relay", tag = "federation",
    request_body = Relayed,
    responses((status = 200, body = AnswerStep, content_type = "application/x-ndjson"))
)]
async fn relay(cloud: Here, Body(relayed): Body<Relayed>) -> Result<Response, ApiError> {
    Ok(lines(federation::answer_caller(&cloud, relayed).await?))
}

/// Read how this server is set up to call other sites
#[utoipa::path(get, path = "/federation", tag = "federation", responses((status = 200, body = Federation)))]
async fn read_federation(cloud: Here) -> Json<Federation> {
    Json(federation::describe_federation(&cloud.node))
}

/// Ask the networks how they stand
#[utoipa::path(
    get, path = "/federation/networks", tag = "federation",
    params(NetworkQuery, Paging),
    responses((status = 200, body = Page<Network>))
)]
async fn list_networks(
    cloud: Here,
    Who(caller): Who,
    Query(which): Query<NetworkQuery>,
    Query(paging): Query<Paging>,
) -> Answer<Page<Network>> {
    Ok(Json(paging.cut(federation::list_networks(&cloud.node, &caller, &which).await?)))
}

/// Search the networks for agents
#[utoipa::path(
    get, path = "/federation/agents", tag = "federation",
    params(NetworkQuery, SearchQuery, Paging),
    responses((status = 200, body = Page<Sightings>))
)]
async fn search_networks(
    cloud: Here,
    Who(caller): Who,
    Query(which): Query<NetworkQuery>,
    Query(SearchQuery { q }): Query<SearchQuery>,
    Query(paging): Query<Paging>,
) -> Answer<Page<Sightings>> {
    Ok(Json(paging.cut(
        federation::search_networks(&cloud.node, &caller, &which, &q.unwrap_or_default()).await?,
    )))
}

/// Send a command to the networks, and wait for its replies
///
/// The console gives agents 10 s to answer.
#[utoipa::path(
    post, path = "/federation/commands", tag = "federation",
    params(NetworkQuery),
    request_body = NewCommand,
    responses((status = 200, body = Roundup))
)]
async fn call_networks(
    cloud: Here,
    Who(caller): Who,
    Query(which): Query<NetworkQuery>,
    Body(command): Body<NewCommand>,
) -> Answer<Roundup> {
    Ok(Json(federation::call_networks(&cloud.node, &caller, &which, command).await?))
}
