//! Affinity groups and their members.

use axum::Json;
use axum::http::StatusCode;
use roost_model::action::Action;
use roost_model::{
    Assignment, ChangeOptions, Group, GroupName, GroupNaming, GroupPatch, Members, Outcome, Page,
    Paging, Proposed, Regrouping, Reversal,
};
use roost_state::{group_rules, groups, reports, reversal};
use utoipa_axum::routes;

use crate::error::{Answer, Created};
use crate::extract::{Body, Here, Path, Query, Who};
use crate::rights::Routes;

pub fn routes() -> Routes {
    Routes::default()
        .allow(Action::Read, routes!(list_groups))
        .allow(Action::NameGroups, routes!(create_group))
        .allow(Action::Read, routes!(read_group))
        .allow(Action::ChangeGroups, routes!(patch_group))
        .allow(Action::NameGroups, routes!(delete_group))
        .allow(Action::ChangeGroups, routes!(add_members))
        .allow(Action::ChangeGroups, routes!(regroup))
        .allow(Action::ChangeGroups, routes!(reverse))
}

/// List the affinity groups
#[utoipa::path(
    get, path = "/groups", tag = "groups",
    params(Paging),
    responses((status = 200, body = Page<Group>))
)]
async fn list_groups(cloud: Here, Query(paging): Query<Paging>) -> Answer<Page<Group>> {
    Ok(Json(paging.cut(reports::describe_groups(&cloud.state()))))
}

/// Create a group
#[utoipa::path(
    post, path = "/groups", tag = "groups",
    request_body = GroupNaming,
    responses((status = 201, body = Group))
)]
async fn create_group(
    cloud: Here,
    Who(caller): Who,
    Body(new): Body<GroupNaming>,
) -> Created<Group> {
    let answer = cloud.decide(&caller, |draft| groups::create_group(draft, &new.name));
    Ok((StatusCode::CREATED, Json(answer.await?)))
}

/// Read a group
#[utoipa::path(
    get, path = "/groups/{name}", tag = "groups",
    params(("name" = GroupName, Path)),
    responses((status = 200, body = Group))
)]
async fn read_group(cloud: Here, Path(name): Path<GroupName>) -> Answer<Group> {
    Ok(Json(reports::describe_group(&cloud.state(), &name)?))
}

/// Rename a group, or change its rule
#[utoipa::path(
    patch, path = "/groups/{name}", tag = "groups",
    params(("name" = GroupName, Path), ChangeOptions),
    request_body = GroupPatch,
    responses((status = 200, body = Proposed<Group>))
)]
async fn patch_group(
    cloud: Here,
    Who(caller): Who,
    Path(name): Path<GroupName>,
    Query(options): Query<ChangeOptions>,
    Body(patch): Body<GroupPatch>,
) -> Answer<Proposed<Group>> {
    let answer =
        cloud.propose(&caller, &options, |draft| group_rules::patch_group(draft, &name, &patch));
    Ok(Json(answer.await?))
}

/// Delete a group, which leaves its members in none unless a rule places them
#[utoipa::path(
    delete, path = "/groups/{name}", tag = "groups",
    params(("name" = GroupName, Path), ChangeOptions),
    responses((status = 200, body = Proposed<Outcome>))
)]
async fn delete_group(
    cloud: Here,
    Who(caller): Who,
    Path(name): Path<GroupName>,
    Query(options): Query<ChangeOptions>,
) -> Answer<Proposed<Outcome>> {
    Ok(Json(cloud.propose(&caller, &options, |draft| groups::delete_group(draft, &name)).await?))
}

/// Move agents and servers into a group
#[utoipa::path(
    post, path = "/groups/{name}/members", tag = "groups",
    params(("name" = GroupName, Path), ChangeOptions),
    request_body = Members,
    responses((status = 200, body = Proposed<Outcome>))
)]
async fn add_members(
    cloud: Here,
    Who(caller): Who,
    Path(name): Path<GroupName>,
    Query(options): Query<ChangeOptions>,
    Body(members): Body<Members>,
) -> Answer<Proposed<Outcome>> {
    let assignments = [Assignment { group: Some(name), members }];
    Ok(Json(cloud.propose(&caller, &options, |draft| groups::regroup(draft, &assignments)).await?))
}

/// Move agents and servers into several groups, or out of any
#[utoipa::path(
    post, path = "/memberships", tag = "groups",
    params(ChangeOptions),
    request_body = Regrouping,
    responses((status = 200, body = Proposed<Outcome>))
)]
async fn regroup(
    cloud: Here,
    Who(caller): Who,
    Query(options): Query<ChangeOptions>,
    Body(regrouping): Body<Regrouping>,
) -> Answer<Proposed<Outcome>> {
    let answer =
        cloud.propose(&caller, &options, |draft| groups::regroup(draft, &regrouping.assignments));
    Ok(Json(answer.await?))
}

/// Take a change of membership back
///
/// The body is the `reversal` of that change's answer. Members that have since been removed or moved again are skipped.
#[utoipa::path(
    post, path = "/membership-reversals", tag = "groups",
    params(ChangeOptions),
    request_body = Reversal,
    responses((status = 200, body = Proposed<Outcome>))
)]
async fn reverse(
    cloud: Here,
    Who(caller): Who,
    Query(options): Query<ChangeOptions>,
    Body(change): Body<Reversal>,
) -> Answer<Proposed<Outcome>> {
    Ok(Json(cloud.propose(&caller, &options, |draft| reversal::reverse(draft, &change)).await?))
}
