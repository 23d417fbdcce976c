//! Signs each request in and passes it to a running server, so that the page outlives any kill.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use axum::body::{Body, Bytes, to_bytes};
use axum::extract::{Request, State};
use axum::http::header::{
    ACCEPT, ACCEPT_ENCODING, AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE, HOST, ORIGIN,
    TRANSFER_ENCODING,
};
use axum::http::request::Parts;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderName, StatusCode};
use axum::middleware::Next;
use axum::response::{Html, IntoResponse, Response};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use roost_api::ApiError;
use roost_model::Problem;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::controls::SCRIPT_TAG;
use super::front::Http;
use super::sites::Site;

/// Above the API's own limit, so that the refusal of a large body is the product's.
const LARGEST_BODY: usize = 16 * 1024 * 1024;
/// How long a server gets to answer a read, before the next is tried.
const PATIENCE: Duration = Duration::from_secs(5);

/// Every request here gets an admin's rights. The Host check stops a site whose name has been pointed at
/// this machine, and the Origin check a site that merely knows the port.
pub async fn admit_only_this_machine(request: Request, next: Next) -> Result<Response, ApiError> {
    let host = header(request.headers(), HOST).unwrap_or_default();
    let is_local = host
        .parse::<Authority>()
        .is_ok_and(|at| ["127.0.0.1", "localhost", "[::1]"].contains(&at.host()));
    let is_own_page = header(request.headers(), ORIGIN)
        .is_none_or(|origin| origin.strip_prefix("http://") == Some(host));
    if !(is_local && is_own_page) {
        return Err(Problem::forbidden(
            "The demo answers only its own pages, at 127.0.0.1 or localhost.",
        )
        .into());
    }
    Ok(next.run(request).await)
}

pub async fn pass_on(
    State(site): State<Arc<Site>>,
    request: Request,
) -> Result<Response, ApiError> {
    // Peers pull through this URL, so it is where their link can be cut.
    if site.world.is_cut() && request.uri().path() == "/api/v1/feed" {
        return Err(Problem::unavailable("The link is cut, in the demo's controls.").into());
    }
    let (mut parts, body) = request.into_parts();
    let body = to_bytes(body, LARGEST_BODY).await.map_err(Problem::invalid)?;
    let upgrade = parts.extensions.remove::<OnUpgrade>();
    parts.headers.remove(ACCEPT_ENCODING);
    if let Ok(bearer) = format!("Bearer {}", site.token.expose()).try_into() {
        parts.headers.entry(AUTHORIZATION).or_insert(bearer);
    }

    let is_read = parts.method.is_safe();
    for (server, usable) in site.servers.usable() {
        let patience = if is_read { PATIENCE } else { Duration::from_secs(30) };
        let exchange = timeout(patience, exchange(&site.http, server.port, &parts, body.clone()));
        match usable.run_until_cancelled(exchange).await {
            Some(Ok(Ok(mut response))) => {
                site.servers.favour(server);
                if let Some(upgrade) =
                    upgrade.filter(|_| response.status() == StatusCode::SWITCHING_PROTOCOLS)
                {
                    tokio::spawn(tunnel(upgrade, hyper::upgrade::on(&mut response), usable));
                }
                return Ok(response);
            }
            Some(Ok(Err(error))) if is_refused(&error) => {}
            _ if is_read => {}
            _ => {
                let detail = format!(
                    "{} went away before it answered; the change may have been made.",
                    server.name
                );
                return Err(Problem::unavailable(detail).into());
            }
        }
    }
    if header(&parts.headers, ACCEPT).is_some_and(|accept| accept.contains("text/html")) {
        let page = with_controls(include_str!("no-server.html"));
        return Ok((StatusCode::SERVICE_UNAVAILABLE, Html(page)).into_response());
    }
    Err(Problem::unavailable("No server is running. Start one from the demo's controls.").into())
}

/// Reads the whole answer, so that a server which dies halfway counts as one that did not answer.
async fn exchange(http: &Http, port: u16, parts: &Parts, body: Bytes) -> Result<Response> {
    let mut request = Request::from_parts(parts.clone(), Body::from(body));
    let path = parts.uri.path_and_query().map_or("/", |path| path.as_str());
    *request.uri_mut() = format!("http://127.0.0.1:{port}{path}").parse()?;

    let (mut parts, body) = http.request(request).await?.into_parts();
    let mut body = to_bytes(Body::new(body), usize::MAX).await?;
    parts.headers.remove(CONTENT_LENGTH);
    parts.headers.remove(TRANSFER_ENCODING);
    if header(&parts.headers, CONTENT_TYPE).is_some_and(|kind| kind.starts_with("text/html")) {
        body = with_controls(std::str::from_utf8(&body)?).into();
    }
    Ok(Response::from_parts(parts, body.into()))
}

async fn tunnel(browser: OnUpgrade, server: OnUpgrade, usable: CancellationToken) -> Result<()> {
    let (browser, server) = tokio::try_join!(browser, server)?;
    let (mut browser, mut server) = (TokioIo::new(browser), TokioIo::new(server));
    usable.run_until_cancelled(tokio::io::copy_bidirectional(&mut browser, &mut server)).await;
    Ok(())
}

fn is_refused(error: &anyhow::Error) -> bool {
    error.downcast_ref().is_some_and(hyper_util::client::legacy::Error::is_connect)
}

fn with_controls(page: &str) -> String {
    page.replacen("</head>", &format!("{SCRIPT_TAG}</head>"), 1)
}

fn header(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}
