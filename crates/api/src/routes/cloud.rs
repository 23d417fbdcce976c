//! The cloud as a whole.

use axum::Json;
use roost_model::{CloudSettings, DatabaseSize, Overview, SettingsPatch, Status, Topology};
use utoipa_axum::routes;

use super::Routes;
use crate::error::Answer;
use crate::extract::{Body, Here, Who};

pub fn routes() -> Routes {
    Routes::default()
        .routes(routes!(status))
        .routes(routes!(overview))
        .routes(routes!(topology))
        .routes(routes!(database))
        .routes(routes!(read_settings, patch_settings))
        .routes(routes!(crate::live::live))
}

/// Read what the answering server knows of itself
#[utoipa::path(get, path = "/status", tag = "cloud", responses((status = 200, body = Status)))]
async fn status(cloud: Here, _: Who) -> Answer<Status> {
    Ok(Json(cloud.status()))
}

/// Ask whether the cloud is healthy
#[utoipa::path(get, path = "/overview", tag = "cloud", responses((status = 200, body = Overview)))]
async fn overview(cloud: Here, _: Who) -> Answer<Overview> {
    Ok(Json(cloud.overview().await))
}

/// Read every group, server and agent at once
#[utoipa::path(get, path = "/topology", tag = "cloud", responses((status = 200, body = Topology)))]
async fn topology(cloud: Here, _: Who) -> Answer<Topology> {
    Ok(Json(cloud.topology()))
}

/// Read how large the database is, and how fast it grows
#[utoipa::path(get, path = "/database", tag = "cloud", responses((status = 200, body = DatabaseSize)))]
async fn database(cloud: Here, _: Who) -> Answer<DatabaseSize> {
    Ok(Json(cloud.database_size().await?))
}

/// Read the cloud's settings
#[utoipa::path(get, path = "/settings", tag = "cloud", responses((status = 200, body = CloudSettings)))]
async fn read_settings(cloud: Here, _: Who) -> Answer<CloudSettings> {
    Ok(Json(cloud.cloud_settings()))
}

/// Change some of the cloud's settings
///
/// A shorter retention deletes what is older within a minute.
#[utoipa::path(
    patch, path = "/settings", tag = "cloud",
    request_body = SettingsPatch,
    responses((status = 200, body = CloudSettings))
)]
async fn patch_settings(
    cloud: Here,
    Who(caller): Who,
    Body(patch): Body<SettingsPatch>,
) -> Answer<CloudSettings> {
    Ok(Json(cloud.patch_settings(&caller, patch).await?))
}
