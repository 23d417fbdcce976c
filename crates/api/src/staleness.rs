//! Dates every answer of a server that has lost its database.

use std::sync::Arc;

use axum::extract::State;
use axum::http::HeaderValue;
use axum::response::Response;
use roost_cloud::Cloud;
use roost_model::DATABASE_LOST_HEADER;

pub async fn mark(State(cloud): State<Arc<Cloud>>, mut response: Response) -> Response {
    let lost_at = cloud.node.database_lost_at();
    if let Some(value) = lost_at.and_then(|at| HeaderValue::try_from(at.to_string()).ok()) {
        response.headers_mut().insert(DATABASE_LOST_HEADER, value);
    }
    response
}
