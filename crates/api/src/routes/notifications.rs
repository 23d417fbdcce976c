//! Rules, destinations and the delivery log.

use axum::Json;
use roost_cloud::alerting::{save_destination, send_test};
use roost_model::action::Action;
use roost_model::{
    Destination, DestinationName, DestinationSpec, Notification, Outcome, Page, Paging, Rule,
    RuleName, RuleSpec, TestAnswer,
};
use roost_state::alerting;
use utoipa_axum::routes;

use super::Saving;
use crate::error::Answer;
use crate::extract::{Body, Here, Path, Query, Who};
use crate::rights::Routes;
use crate::sorting::Sorted;

pub fn routes() -> Routes {
    Routes::default()
        .allow(Action::Read, routes!(list_rules))
        .allow(Action::Read, routes!(read_rule))
        .allow(Action::ChangeRules, routes!(put_rule))
        .allow(Action::ChangeRules, routes!(delete_rule))
        .allow(Action::ChangeRules, routes!(test_rule))
        .allow(Action::Read, routes!(list_destinations))
        .allow(Action::Read, routes!(read_destination))
        .allow(Action::Read, routes!(put_destination))
        .allow(Action::Read, routes!(delete_destination))
        .allow(Action::TestDestinations, routes!(test_destination))
        .allow(Action::Read, routes!(list_notifications))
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
    Ok(Json(paging.cut(alerting::describe_rules(&cloud.state(), caller.cloud_role()))))
}

/// Read a rule
#[utoipa::path(
    get, path = "/rules/{name}", tag = "notifications",
    params(("name" = RuleName, Path)),
    responses((status = 200, body = Rule))
)]
async fn read_rule(cloud: Here, Who(caller): Who, Path(name): Path<RuleName>) -> Answer<Rule> {
    Ok(Json(alerting::read_rule(&cloud.state(), &name, caller.cloud_role())?))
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
    let answer = cloud
        .decide(&caller, |draft| alerting::put_rule(draft, &caller, &name, spec, saving.create));
    Ok(Json(answer.await?))
}

/// Delete a rule
#[utoipa::path(
    delete, path = "/rules/{name}", tag = "notifications",
    params(("name" = RuleName, Path)),
    responses((status = 200, body = Outcome))
)]
async fn delete_rule(cloud: Here, Who(caller): Who, Path(name): Path<RuleName>) -> Answer<Outcome> {
    Ok(Json(cloud.decide(&caller, |draft| alerting::delete_rule(draft, &name)).await?))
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
    let (lane, transport) = alerting::rule_destination(&cloud.state(), &name)?;
    Ok(Json(send_test(&cloud.node, &caller, lane, &transport).await))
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
    Ok(Json(paging.cut(alerting::list_destinations(&cloud.state(), &caller))))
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
    Ok(Json(alerting::read_destination(&cloud.state(), &caller, &name)?))
}

/// Create or replace a destination
///
/// Any user can keep destinations. Only an operator can join one to a rule, change one that a rule uses, or send a
/// test.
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
    Ok(Json(save_destination(cloud.journal(), &caller, &name, spec, saving.create).await?))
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
    let answer = cloud.decide(&caller, |draft| alerting::delete_destination(draft, &caller, &name));
    Ok(Json(answer.await?))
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
    let (lane, known) = alerting::find_destination(&cloud.state(), &name)?;
    Ok(Json(send_test(&cloud.node, &caller, lane, &known.transport).await))
}

/// List the delivery log, newest first
#[utoipa::path(
    get, path = "/notifications", tag = "notifications",
    params(Sorted<Notification>),
    responses((status = 200, body = Page<Notification>))
)]
async fn list_notifications(
    cloud: Here,
    Who(caller): Who,
    sorted: Sorted<Notification>,
) -> Answer<Page<Notification>> {
    Ok(Json(roost_cloud::alerting::list_notifications(&cloud.node, &caller, sorted.paging).await?))
}
