//! The configuration as one document, and membership from a spreadsheet.

use axum::Json;
use roost_model::action::Action;
use roost_model::{Applied, ChangeOptions, Configuration, Outcome, Proposed};
use roost_state::configuration;
use tokio::task::block_in_place;
use utoipa_axum::routes;

use crate::error::Answer;
use crate::extract::{Body, Here, Query, Upload, Who};
use crate::rights::Routes;

pub fn routes() -> Routes {
    Routes::default()
        .allow(Action::Read, routes!(export))
        .allow(Action::ApplyConfiguration, routes!(apply))
        .allow(Action::ChangeGroups, routes!(import))
}

/// Read groups, membership, weights, checks, rules and settings as one document
#[utoipa::path(
    get, path = "/configuration", tag = "configuration",
    responses((status = 200, body = Configuration))
)]
async fn export(cloud: Here, Who(caller): Who) -> Answer<Configuration> {
    Ok(Json(configuration::export_configuration(&cloud.state(), &caller)))
}

/// Make the cloud agree with a document, all or nothing
#[utoipa::path(
    put, path = "/configuration", tag = "configuration",
    params(ChangeOptions),
    request_body = Configuration,
    responses((status = 200, body = Proposed<Applied>))
)]
async fn apply(
    cloud: Here,
    Who(caller): Who,
    Query(options): Query<ChangeOptions>,
    Body(wanted): Body<Configuration>,
) -> Answer<Proposed<Applied>> {
    let answer = cloud.propose(&caller, &options, |draft| {
        configuration::apply_configuration(draft, &caller, &wanted)
    });
    Ok(Json(answer.await?))
}

/// Move agents into groups, from a CSV file with the columns agent and group
///
/// Unknown groups are created. A refusal has an error for each faulty line. `roost import --help` describes the file.
#[utoipa::path(
    post, path = "/imports", tag = "configuration",
    params(ChangeOptions),
    request_body(content = String, content_type = "text/csv"),
    responses((status = 200, body = Proposed<Outcome>))
)]
async fn import(
    cloud: Here,
    Who(caller): Who,
    Query(options): Query<ChangeOptions>,
    Upload(file): Upload,
) -> Answer<Proposed<Outcome>> {
    let sheet = block_in_place(|| configuration::read_sheet(&file))?;
    Ok(Json(cloud.propose(&caller, &options, |draft| configuration::import(draft, &sheet)).await?))
}
