//! A site's URL, and the client with which its requests are passed on.

use axum::body::Body;
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;
use serde::Serialize;

#[derive(Clone, Copy, Serialize)]
pub struct Front {
    pub name: &'static str,
    pub port: u16,
}

pub type Http = Client<HttpConnector, Body>;

/// A new connection for each request: a refused one then proves that the request was not delivered.
pub fn http() -> Http {
    let mut connector = HttpConnector::new();
    connector.set_nodelay(true);
    Client::builder(TokioExecutor::new()).pool_max_idle_per_host(0).build(connector)
}
