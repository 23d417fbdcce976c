//! Serves the console: its pages, rendered here for the first paint, and its embedded assets.

mod assets;
mod manual;
mod pages;
mod request_id;

use std::sync::Arc;

use axum::Router;
use axum::http::HeaderValue;
use axum::http::header::{CACHE_CONTROL, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS};
use axum::middleware::{from_fn, from_fn_with_state};
use axum::routing::get;
use roost_cloud::Cloud;
use tower_http::compression::CompressionLayer;
use tower_http::set_header::SetResponseHeaderLayer;

/// The whole of a server's HTTP: `api`, and the console for every other path.
pub fn around(api: Router, cloud: &Arc<Cloud>) -> Router {
    let _set_already = any_spawner::Executor::init_tokio();
    let header =
        |name, value| SetResponseHeaderLayer::if_not_present(name, HeaderValue::from_static(value));
    api.clone()
        .route("/assets/build", get(async || assets::BUILD.as_str()))
        .route("/assets/{*name}", get(assets::serve))
        .route(roost_model::OWN_ALERTS_PAGE, get(manual::own_alerts))
        .fallback_service(get(pages::render).with_state(api))
        .layer(from_fn_with_state(Arc::clone(cloud), roost_api::refuse_other_hosts))
        .layer(from_fn(request_id::tag))
        .layer(header(CACHE_CONTROL, "no-store"))
        .layer(header(X_CONTENT_TYPE_OPTIONS, "nosniff"))
        .layer(header(REFERRER_POLICY, "same-origin"))
        .layer(CompressionLayer::new())
}
