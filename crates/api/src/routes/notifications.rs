//! Rules, destinations and the delivery log.

use axum::Json;
use roost_model::{
    Destination, DestinationName, DestinationSpec, Notification, Outcome, Page, Paging, Rule,
    RuleName, RuleSpec, TestAnswer,
};
use utoipa_axum::routes;

use super::{Routes, Saving};
use crate::error::Answer;
use crate::extract::{Body, Here, Path, Query, Who};

pub fn routes() -> Routes {
    Routes::default()
        .routes(routes!(list_rules))
        .routes(routes!(read_rule, put_rule, delete_rule))
        .routes(routes!(test_rule))
        .routes(routes!(list_destinations))
        .routes(routes!(read_destination, put_destination, delete_destination))
        .routes(routes!(test_destination))
        .routes(routes!(list_notifications))
}

/// List the notification rules
#[utoipa::path(
    get, path = "/rules", tag = "notifications",
    params(Paging),
    responses((status = 200, body = Page<Rule>))
)]
async fn list_rules(
    cloud: Here,
    Who(caller): Who,
    Query(paging): Query<Paging>,
) -> Answer<Page<Rule>> {
    Ok(Json(paging.cut(cloud.rules(&caller))))
}

/// Read a rule
#[utoipa::path(
    get, path = "/rules/{name}", tag = "notifications",
    params(("name" = RuleName, Path)),
    responses((status = 200, body = Rule))
)]
async fn read_rule(cloud: Here, Who(caller): Who, Path(name): Path<RuleName>) -> Answer<Rule> {
    Ok(Json(cloud.rule(&caller, &name)?))
}

/// Create or replace a rule
#[utoipa::path(
    put, path = "/rules/{name}", tag = "notifications",
    params(("name" = RuleName, Path), Saving),
    request_body = RuleSpec,
    responses((status = 200, body = Rule))
)]
async fn put_rule(
    cloud: Here,
    Who(caller): Who,
    Path(name): Path<RuleName>,
    Query(saving): Query<Saving>,
    Body(spec): Body<RuleSpec>,
) -> Answer<Rule> {
    Ok(Json(cloud.put_rule(&caller, &name, spec, saving.create).await?))
}

/// Delete a rule
#[utoipa::path(
    delete, path = "/rules/{name}", tag = "notifications",
    params(("name" = RuleName, Path)),
    responses((status = 200, body = Outcome))
)]
async fn delete_rule(cloud: Here, Who(caller): Who, Path(name): Path<RuleName>) -> Answer<Outcome> {
    Ok(Json(cloud.delete_rule(&caller, &name).await?))
}

/// Send a test to a rule's destination
#[utoipa::path(
    post, path = "/rules/{name}/test", tag = "notifications",
    params(("name" = RuleName, Path)),
    responses((status = 200, body = TestAnswer))
)]
async fn test_rule(
    cloud: Here,
    Who(caller): Who,
    Path(name): Path<RuleName>,
) -> Answer<TestAnswer> {
    Ok(Json(cloud.test_rule(&caller, &name).await?))
}

/// List the destinations: a viewer's own, and for other roles all
#[utoipa::path(
    get, path = "/destinations", tag = "notifications",
    params(Paging),
    responses((status = 200, body = Page<Destination>))
)]
async fn list_destinations(
    cloud: Here,
    Who(caller): Who,
    Query(paging): Query<Paging>,
) -> Answer<Page<Destination>> {
    Ok(Json(paging.cut(cloud.destinations(&caller))))
}

/// Read a destination, without its secrets
#[utoipa::path(
    get, path = "/destinations/{name}", tag = "notifications",
    params(("name" = DestinationName, Path)),
    responses((status = 200, body = Destination))
)]
async fn read_destination(
    cloud: Here,
    Who(caller): Who,
    Path(name): Path<DestinationName>,
) -> Answer<Destination> {
    Ok(Json(cloud.destination(&caller, &name)?))
}

/// Create or replace a destination
#[utoipa::path(
    put, path = "/destinations/{name}", tag = "notifications",
    params(("name" = DestinationName, Path), Saving),
    request_body = DestinationSpec,
    responses((status = 200, body = Destination))
)]
async fn put_destination(
    cloud: Here,
    Who(caller): Who,
    Path(name): Path<DestinationName>,
    Query(saving): Query<Saving>,
    Body(spec): Body<DestinationSpec>,
) -> Answer<Destination> {
    Ok(Json(cloud.put_destination(&caller, &name, spec, saving.create).await?))
}

/// Delete a destination that no rule uses
#[utoipa::path(
    delete, path = "/destinations/{name}", tag = "notifications",
    params(("name" = DestinationName, Path)),
    responses((status = 200, body = Outcome))
)]
async fn delete_destination(
    cloud: Here,
    Who(caller): Who,
    Path(name): Path<DestinationName>,
) -> Answer<Outcome> {
    Ok(Json(cloud.delete_destination(&caller, &name).await?))
}

/// Send a test to a destination
#[utoipa::path(
    post, path = "/destinations/{name}/test", tag = "notifications",
    params(("name" = DestinationName, Path)),
    responses((status = 200, body = TestAnswer))
)]
async fn test_destination(
    cloud: Here,
    Who(caller): Who,
    Path(name): Path<DestinationName>,
) -> Answer<TestAnswer> {
    Ok(Json(cloud.test_destination(&caller, &name).await?))
}

/// List the delivery log, newest first
#[utoipa::path(
    get, path = "/notifications", tag = "notifications",
    params(Paging),
    responses((status = 200, body = Page<Notification>))
)]
async fn list_notifications(
    cloud: Here,
    Who(caller): Who,
    Query(paging): Query<Paging>,
) -> Answer<Page<Notification>> {
    Ok(Json(cloud.notifications(&caller, paging).await?))
}
