//! Gives each request an id, which its answer and all that is logged for it carry.

use axum::extract::Request;
use axum::http::{HeaderName, HeaderValue};
use axum::middleware::Next;
use axum::response::Response;
use tracing::Instrument;
use uuid::Uuid;

const HEADER: HeaderName = HeaderName::from_static("x-request-id");

/// A proxy's own id is kept, so that its log and ours can be read side by side.
pub async fn tag(request: Request, next: Next) -> Response {
    let is_word =
        |id: &&str| (1..=64).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_graphic());
    let given = request.headers().get(HEADER).and_then(|id| id.to_str().ok()).filter(is_word);
    let id = given.map_or_else(|| Uuid::new_v4().simple().to_string(), str::to_owned);
    let span = tracing::info_span!("request", %id);
    let mut response = next.run(request).instrument(span.clone()).await;
    // The path is left out: that of a one-time link is a secret.
    span.in_scope(|| tracing::debug!(status = response.status().as_u16(), "answered"));
    response.headers_mut().extend(HeaderValue::try_from(id).map(|id| (HEADER, id)));
    response
}
