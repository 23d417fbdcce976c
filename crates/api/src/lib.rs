//! The JSON API, the agent link and the live feed, over HTTP.
//!
//! Handlers only translate: every decision is [`roost_cloud`]'s.

mod dry_run;
mod error;
mod export;
mod extract;
mod link;
mod live;
mod openapi;
mod origin;
mod probes;
mod prometheus;
mod routes;

use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, OriginalUri};
use axum::http::Method;
use axum::routing::get;
use axum::{Json, Router, middleware};
use roost_cloud::Cloud;
use roost_model::Problem;

pub use self::error::ApiError;
pub use self::extract::OverTls;
pub use self::openapi::document;
pub use self::origin::refuse_other_hosts;

/// Where the API is.
pub const PREFIX: &str = "/api/v1";
/// The largest request body, in bytes: enough to name every agent of a very large fleet.
const LARGEST_BODY: usize = roost_model::LARGEST_FILE;

/// Everything that a server answers, except the console's pages. The agent link needs the router to be
/// served with `ConnectInfo<SocketAddr>`.
pub fn router(cloud: Arc<Cloud>) -> Router {
    let description = Arc::new(document());
    let previewable = Arc::new(dry_run::Previewable::of(&description));
    let export = middleware::from_fn_with_state(Arc::clone(&description), export::lists_as_csv);
    let api = Router::from(routes::all())
        .route("/openapi.json", get(async || Json(description)))
        .fallback(no_route)
        .method_not_allowed_fallback(wrong_method)
        .layer(export)
        .layer(middleware::from_fn_with_state(previewable, dry_run::refuse_elsewhere))
        .layer(DefaultBodyLimit::max(LARGEST_BODY))
        .layer(middleware::from_fn(origin::refuse_other_sites));
    Router::new()
        .nest(PREFIX, api)
        .route(roost_link::PATH, get(link::accept))
        .route("/metrics", get(prometheus::scrape))
        .route("/livez", get(probes::livez))
        .route("/readyz", get(probes::readyz))
        .route("/master", get(probes::master))
        .with_state(cloud)
}

async fn no_route(OriginalUri(uri): OriginalUri) -> ApiError {
    Problem::not_found(format!(
        "There is no route {}; {PREFIX}/openapi.json lists them.",
        uri.path()
    ))
    .into()
}

async fn wrong_method(method: Method, OriginalUri(uri): OriginalUri) -> ApiError {
    let detail = format!("{} does not take {method}.", uri.path());
    Problem::new(405, "wrong-method", "Method not allowed", detail).into()
}
