//! Keeps other sites' pages from acting with a visitor's sign-in cookie.

use axum::extract::Request;
use axum::http::header::{AUTHORIZATION, HOST, ORIGIN, UPGRADE};
use axum::http::uri::Authority;
use axum::middleware::Next;
use axum::response::Response;
use roost_model::Problem;
use roost_model::words::excerpt;

use crate::ApiError;
use crate::extract::Here;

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

/// A page whose own name has been pointed at this server passes for one of its pages, and only the Host
/// header tells. Whoever sends a token, or no credential at all to a probe or the agent link, gains nothing so.
pub async fn refuse_other_hosts(
    cloud: Here,
    request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    let is_exempt = request.headers().contains_key(AUTHORIZATION)
        || [roost_link::PATH, "/livez", "/readyz", "/master"].contains(&request.uri().path());
    let given = request.headers().get(HOST).map(|host| host.to_str().unwrap_or_default());
    let is_ours = |given: &str| {
        let host = given.parse::<Authority>().ok().and_then(|at| at.host().parse().ok());
        host.is_some_and(|host| cloud.node.answers_to(&host))
    };
    match given {
        Some(given) if !is_exempt && !is_ours(given) => {
            let detail = format!(
                "This server is not known as {}. If it should be, start it with --console-host and that name.",
                excerpt(given, 80)
            );
            Err(Problem::new(421, "unknown-host", "Unknown host name", detail).into())
        }
        _ => Ok(next.run(request).await),
    }
}
