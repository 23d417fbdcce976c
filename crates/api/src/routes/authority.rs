//! The cloud's own certificate authority, and its rotation.

use axum::Json;
use roost_cloud::access::{self, manage};
use roost_model::action::Action;
use roost_model::{AgentBehind, Authorities, Outcome, Page, Token};
use roost_state::authority;
use utoipa_axum::routes;

use crate::error::Answer;
use crate::extract::{Here, Query, Who};
use crate::rights::Routes;
use crate::sorting::Sorted;

pub fn routes() -> Routes {
    Routes::default()
        .allow(Action::Read, routes!(read_authorities))
        .allow(Action::Read, routes!(list_agents_behind))
        .allow(Action::ManageAccess, routes!(list_tokens_behind))
        .allow(Action::RotateAuthority, routes!(begin_authority_rotation))
        .allow(Action::RotateAuthority, routes!(cancel_authority_rotation))
        .allow(Action::RotateAuthority, routes!(retire_authority))
        .allow(Action::RotateAuthority, routes!(forget_retired_authorities))
}

/// Read the cloud's certificate authorities, and how a rotation stands
#[utoipa::path(
    get, path = "/authority", tag = "access",
    responses((status = 200, body = Authorities))
)]
async fn read_authorities(cloud: Here) -> Answer<Authorities> {
    Ok(Json(access::authorities(cloud.journal()).await?))
}

/// List the agents that have not learned the newest authority
#[utoipa::path(
    get, path = "/authority/agents", tag = "access",
    params(Sorted<AgentBehind>),
    responses((status = 200, body = Page<AgentBehind>))
)]
async fn list_agents_behind(cloud: Here, sorted: Sorted<AgentBehind>) -> Answer<Page<AgentBehind>> {
    Ok(Json(sorted.cut(authority::agents_behind(&cloud.state()))))
}

/// List the unexpired tokens that name an earlier authority
#[utoipa::path(
    get, path = "/authority/tokens", tag = "access",
    params(Sorted<Token>),
    responses((status = 200, body = Page<Token>))
)]
async fn list_tokens_behind(cloud: Here, sorted: Sorted<Token>) -> Answer<Page<Token>> {
    Ok(Json(sorted.cut(authority::tokens_behind(&cloud.state(), cloud.journal().now()))))
}

/// Make a new authority, and have agents trust both
///
/// Servers keep their certificates for now. This is refused while the servers run different versions.
#[utoipa::path(
    post, path = "/authority/rotation", tag = "access",
    responses((status = 200, body = Outcome))
)]
async fn begin_authority_rotation(cloud: Here, Who(caller): Who) -> Answer<Outcome> {
    Ok(Json(access::begin_rotation(cloud.journal(), &caller).await?))
}

/// Cancel the rotation, and delete the new authority
#[utoipa::path(
    delete, path = "/authority/rotation", tag = "access",
    responses((status = 200, body = Outcome))
)]
async fn cancel_authority_rotation(cloud: Here, Who(caller): Who) -> Answer<Outcome> {
    Ok(Json(manage(cloud.journal(), &caller, authority::cancel).await?))
}

/// Have servers use the new authority, and delete the old one's key
///
/// Agents and tokens that know only the old authority go on working, through its endorsement of the new one.
/// Browsers and proxies must have been given the new one's certificate.
#[utoipa::path(
    post, path = "/authority/retirement", tag = "access",
    responses((status = 200, body = Outcome))
)]
async fn retire_authority(cloud: Here, Who(caller): Who) -> Answer<Outcome> {
    Ok(Json(access::retire_authority(cloud.journal(), &caller).await?))
}

#[derive(serde::Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
struct Forgetting {
    /// Do it even if agents or tokens depend on them.
    #[serde(default)]
    #[param(required = false)]
    force: bool,
}

/// Have servers stop showing the retired authorities
///
/// While an agent or an unexpired token depends on one of them, this is refused unless you force it.
#[utoipa::path(
    delete, path = "/authority/retired", tag = "access",
    params(Forgetting),
    responses((status = 200, body = Outcome))
)]
async fn forget_retired_authorities(
    cloud: Here,
    Who(caller): Who,
    Query(forgetting): Query<Forgetting>,
) -> Answer<Outcome> {
    let answer =
        manage(cloud.journal(), &caller, |draft| authority::forget(draft, forgetting.force));
    Ok(Json(answer.await?))
}
