//! What load balancers ask, with no token.

use std::sync::Arc;

use axum::Extension;
use axum::http::StatusCode;

use crate::ConnectionPermit;
use crate::extract::Here;

pub async fn livez(cloud: Here) -> String {
    format!("{} is running\n", cloud.node.name())
}

pub async fn readyz(cloud: Here, permit: Extension<Arc<ConnectionPermit>>) -> (StatusCode, String) {
    let room = permit.room_for_agent().map_err(|full| full.detail);
    match cloud.links.readiness().map_err(|refused| refused.message).and(room) {
        Ok(()) => (StatusCode::OK, format!("{} accepts agents\n", cloud.node.name())),
        Err(why) => (StatusCode::SERVICE_UNAVAILABLE, why + "\n"),
    }
}

pub async fn master(cloud: Here) -> (StatusCode, String) {
    match cloud.node.acting_epoch() {
        Some(epoch) => {
            (StatusCode::OK, format!("{} is the master, in epoch {epoch}\n", cloud.node.name()))
        }
        None => (
            StatusCode::SERVICE_UNAVAILABLE,
            format!("{} is not acting as master\n", cloud.node.name()),
        ),
    }
}
