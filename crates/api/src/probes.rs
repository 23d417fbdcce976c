//! What load balancers ask, with no token.

use axum::http::StatusCode;

use crate::extract::Here;

pub async fn livez(cloud: Here) -> String {
    format!("{} is running\n", cloud.name())
}

pub async fn readyz(cloud: Here) -> (StatusCode, String) {
    match cloud.readiness() {
        Ok(()) => (StatusCode::OK, format!("{} accepts agents\n", cloud.name())),
        Err(refused) => (StatusCode::SERVICE_UNAVAILABLE, refused.message + "\n"),
    }
}

pub async fn master(cloud: Here) -> (StatusCode, String) {
    match cloud.acting_epoch() {
        Some(epoch) => {
            (StatusCode::OK, format!("{} is the master, in epoch {epoch}\n", cloud.name()))
        }
        None => {
            (StatusCode::SERVICE_UNAVAILABLE, format!("{} is not acting as master\n", cloud.name()))
        }
    }
}
