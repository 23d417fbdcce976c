//! Keeps other sites' pages from acting with a visitor's sign-in cookie.

use axum::extract::Request;
use axum::http::header::{HOST, ORIGIN, UPGRADE};
use axum::middleware::Next;
use axum::response::Response;
use roost_model::Problem;

use crate::ApiError;

/// Browsers name the page's origin on every write and every WebSocket; other clients name none.
pub async fn refuse_other_sites(request: Request, next: Next) -> Result<Response, ApiError> {
    let headers = request.headers();
    let header = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    let acts = !request.method().is_safe() || header(UPGRADE).is_some();
    let is_own =
        |origin: &str| origin.split_once("://").map(|(_, authority)| authority) == header(HOST);
    match header(ORIGIN) {
        Some(origin) if acts && !is_own(origin) => Err(Problem::forbidden(format!(
            "This request comes from a page of {origin}, which is not this server. If a proxy is in \
             front of it, have that pass the Host header on unchanged."
        ))
        .into()),
        _ => Ok(next.run(request).await),
    }
}
