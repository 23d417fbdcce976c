//! The JSON API, the agent link and the live feed, over HTTP.
//!
//! Handlers only translate: every decision is [`roost_state`]'s.

mod address;
mod blocking;
mod connections;
mod error;
mod export;
mod extract;
mod indexing;
mod link;
mod listings;
mod live;
mod openapi;
mod origin;
mod parameters;
mod probes;
mod prometheus;
mod rights;
mod routes;
mod shedding;
mod sorting;
mod staleness;
mod visits;

use roost_model::action::Action;

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::OriginalUri;
use axum::http::Method;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;
use axum::{Router, middleware};
use roost_cloud::Cloud;
use roost_model::Problem;

pub use self::address::ClientAddress;
pub use self::connections::{ConnectionLimiter, ConnectionPermit, most_agents};
pub use self::error::ApiError;
pub use self::extract::OverTls;
pub use self::openapi::document;
pub use self::origin::refuse_other_hosts;
pub use self::prometheus::GAUGES;

/// Where the API is.
pub const PREFIX: &str = "/api/v1";

/// Everything that a server answers, except the console's pages. A request from the network needs two
/// extensions: its [`ClientAddress`], and its connection's `Arc<ConnectionPermit>`.
pub fn router(cloud: Arc<Cloud>) -> Router {
    let description = Arc::new(document());
    let declared = Arc::new(parameters::Declared::of(&description));
    // Anyone may ask for it, so all answers share one copy.
    let json = serde_json::to_vec(&description).map(Bytes::from).map_err(Problem::unavailable);
    let describe = async || Ok::<_, ApiError>(([(CONTENT_TYPE, "application/json")], json?));
    let export = middleware::from_fn_with_state(Arc::clone(&description), export::lists_as_csv);
    let api = Router::from(routes::all().into_router())
        .route("/openapi.json", get(describe))
        .fallback(no_route)
        .method_not_allowed_fallback(wrong_method)
        .layer(export)
        .layer(middleware::map_response_with_state(Arc::clone(&cloud), staleness::mark))
        .layer(middleware::from_fn_with_state(Arc::clone(&cloud), shedding::refuse_heavy_reads))
        .layer(middleware::from_fn_with_state(declared, parameters::refuse_unknown))
        .layer(middleware::from_fn(origin::refuse_other_sites));
    Router::new()
        .nest(PREFIX, api)
        .route(roost_link::PATH, get(link::accept))
        .route("/metrics", rights::guarded(Action::Read, get(prometheus::scrape)))
        .route("/livez", get(probes::livez))
        .route("/readyz", get(probes::readyz))
        .route("/master", get(probes::master))
        .layer(middleware::from_fn_with_state(Arc::clone(&cloud), visits::note_sign_ins))
        .layer(axum::Extension(live::topology::TopologyFeed::default()))
        .layer(axum::Extension(indexing::following(&cloud)))
        .layer(axum::Extension(listings::Listings::default()))
        .layer(axum::Extension(Arc::clone(&cloud)))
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
