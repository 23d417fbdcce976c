//! Refuses heavy reads while this server is overloaded, so that links and results keep its CPU.

use std::sync::Arc;

use axum::extract::{MatchedPath, Request, State};
use axum::http::Method;
use axum::http::header::RETRY_AFTER;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use roost_cloud::Cloud;
use roost_model::Problem;

use crate::error::ApiError;

const RETRY_SECONDS: &str = "5";
/// The routes that read history or describe the whole fleet.
const HEAVY: &[&str] = &[
    "/agents/{name}/availability",
    "/agents/{name}/results",
    "/audit.jsonl",
    "/availability",
    "/checks/{name}/agents",
    "/checks/{name}/history",
    "/configuration",
    "/events",
    "/incident-report.html",
    "/incident-report.md",
    "/moves",
    "/reachability",
    "/replay",
    "/timeline",
    "/timeline/bands",
    "/topology",
    "/topology/sets",
    "/what-if",
];

pub async fn refuse_heavy_reads(
    State(cloud): State<Arc<Cloud>>,
    request: Request,
    next: Next,
) -> Response {
    if !(is_heavy(&request) && cloud.node.load.sheds_heavy_reads()) {
        return next.run(request).await;
    }
    let detail = format!(
        "{} is overloaded, and puts its agents and their results before heavy reads such as this one. \
         Try again in {RETRY_SECONDS} s, or ask another server.",
        cloud.node.name()
    );
    let problem = Problem::new(503, "overloaded", "The server is overloaded", detail);
    ([(RETRY_AFTER, RETRY_SECONDS)], ApiError::from(problem)).into_response()
}

fn is_heavy(request: &Request) -> bool {
    let route = request.extensions().get::<MatchedPath>().map_or("", MatchedPath::as_str);
    let is_export =
        request.uri().query().unwrap_or_default().split('&').any(|it| it == "format=csv");
    request.method() == Method::GET
        && (is_export || HEAVY.contains(&route.trim_start_matches(crate::PREFIX)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_heavy_route_exists() {
        let paths = crate::document().paths.paths;
        let exists =
            |route: &str| paths.keys().any(|it| it.trim_start_matches(crate::PREFIX) == route);
        assert_eq!(HEAVY.iter().find(|route| !exists(route)), None);
    }
}
