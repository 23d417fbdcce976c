//! Affinity groups and their members.

use axum::Json;
use axum::http::StatusCode;
use roost_model::{
    Assignment, ChangeOptions, Group, GroupName, GroupNaming, Members, Outcome, Page, Paging,
    Proposed, Regrouping,
};
use utoipa_axum::routes;

use super::Routes;
use crate::error::{Answer, Created};
use crate::extract::{Body, Here, Path, Query, Who};

pub fn routes() -> Routes {
    Routes::default()
        .routes(routes!(list_groups, create_group))
        .routes(routes!(read_group, rename_group, delete_group))
        .routes(routes!(add_members))
        .routes(routes!(regroup))
}

/// List the affinity groups
#[utoipa::path(
    get, path = "/groups", tag = "groups",
    params(Paging),
    responses((status = 200, body = Page<Group>))
)]
async fn list_groups(cloud: Here, _: Who, Query(paging): Query<Paging>) -> Answer<Page<Group>> {
    Ok(Json(cloud.groups(paging)))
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
    Ok((StatusCode::CREATED, Json(cloud.create_group(&caller, &new.name).await?)))
}

/// Read a group
#[utoipa::path(
    get, path = "/groups/{name}", tag = "groups",
    params(("name" = GroupName, Path)),
    responses((status = 200, body = Group))
)]
async fn read_group(cloud: Here, _: Who, Path(name): Path<GroupName>) -> Answer<Group> {
    Ok(Json(cloud.group(&name)?))
}

/// Rename a group
#[utoipa::path(
    patch, path = "/groups/{name}", tag = "groups",
    params(("name" = GroupName, Path)),
    request_body = GroupNaming,
    responses((status = 200, body = Group))
)]
async fn rename_group(
    cloud: Here,
    Who(caller): Who,
    Path(name): Path<GroupName>,
    Body(new): Body<GroupNaming>,
) -> Answer<Group> {
    Ok(Json(cloud.rename_group(&caller, &name, &new.name).await?))
}

/// Delete a group, which leaves its members in none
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
    Ok(Json(cloud.delete_group(&caller, &name, &options).await?))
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
    let assignments = vec![Assignment { group: Some(name), members }];
    Ok(Json(cloud.regroup(&caller, Regrouping { assignments }, &options).await?))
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
    Ok(Json(cloud.regroup(&caller, regrouping, &options).await?))
}
