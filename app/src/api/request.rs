//! Requests from the browser.

use std::sync::Arc;
use std::time::Duration;

use gloo_net::http::{Method, RequestBuilder};
use leptos::prelude::location;
use roost_model::Problem;
use serde::Serialize;
use serde::de::DeserializeOwned;
use web_sys::AbortController;

use super::{Answer, answer, decode};
use crate::{browser, url};

const DEADLINE: Duration = Duration::from_secs(20);
const RETRY: Duration = Duration::from_millis(500);
const LONGEST_RETRY: Duration = Duration::from_secs(30);
pub(super) const DRY_RUN: &str = "?dry_run=true";

pub async fn get<T: DeserializeOwned>(path: &str) -> Result<T, Problem> {
    decode(exchange(Method::GET, path, None).await)
}

pub async fn post<T: DeserializeOwned>(path: &str, body: &impl Serialize) -> Result<T, Problem> {
    decode(exchange(Method::POST, path, Some(encode(body)?)).await)
}

pub async fn put<T: DeserializeOwned>(path: &str, body: &impl Serialize) -> Result<T, Problem> {
    decode(exchange(Method::PUT, path, Some(encode(body)?)).await)
}

pub async fn patch<T: DeserializeOwned>(path: &str, body: &impl Serialize) -> Result<T, Problem> {
    decode(exchange(Method::PATCH, path, Some(encode(body)?)).await)
}

pub async fn delete<T: DeserializeOwned>(path: &str) -> Result<T, Problem> {
    decode(exchange(Method::DELETE, path, None).await)
}

#[derive(Clone, PartialEq)]
pub(super) enum Body {
    Json(String),
    Csv(Arc<[u8]>),
}

pub(super) fn encode(body: &impl Serialize) -> Result<Body, Problem> {
    serde_json::to_string(body).map(Body::Json).map_err(Problem::invalid)
}

pub(super) async fn exchange(method: Method, path: &str, body: Option<Body>) -> Answer {
    attempt(method, path, body).await.0
}

/// The answer, and how long to wait before another attempt if it was a failure that may pass.
pub(super) async fn attempt(method: Method, path: &str, body: Option<Body>) -> (Answer, Duration) {
    let silence = if method == Method::GET || path.ends_with(DRY_RUN) {
        "The server did not answer."
    } else {
        "The server did not answer. Check whether the change was made before you try again."
    };
    let Some(Ok((status, retry_after, body))) =
        browser::within(DEADLINE, fetch(method, path, body)).await
    else {
        return (Err(Problem::unavailable(silence)), RETRY);
    };
    if status == 401 {
        leave_to_sign_in();
    }
    (answer(status, body), pause(retry_after.as_deref()))
}

/// Roost gives `Retry-After` in seconds. A proxy may give a date, or so long that the page would seem dead.
fn pause(retry_after: Option<&str>) -> Duration {
    let seconds = retry_after.and_then(|it| it.parse().ok());
    seconds.map_or(RETRY, Duration::from_secs).clamp(RETRY, LONGEST_RETRY)
}

/// Leaves for the sign-in page, which will lead back here.
fn leave_to_sign_in() {
    let path = location().pathname().unwrap_or_default();
    if !url::is_open(&path) {
        let here = path + &location().search().unwrap_or_default();
        browser::load(&url::with_query(url::SIGN_IN, [("next", &*here)]));
    }
}

async fn fetch(
    method: Method,
    path: &str,
    body: Option<Body>,
) -> Result<(u16, Option<String>, String), gloo_net::Error> {
    let abort = AbortController::new().ok().map(AbortOnDrop);
    let request = RequestBuilder::new(&format!("{}/{path}", url::API))
        .method(method)
        .abort_signal(abort.as_ref().map(|abort| abort.0.signal()).as_ref());
    let request = match body {
        Some(Body::Json(json)) => request.header("content-type", "application/json").body(json),
        Some(Body::Csv(file)) => request.header("content-type", "text/csv").body(file.to_vec()),
        None => request.build(),
    };
    let response = request?.send().await?;
    Ok((response.status(), response.headers().get("retry-after"), response.text().await?))
}

/// A browser has six connections to a host; requests left to a frozen server would use them up.
struct AbortOnDrop(AbortController);

impl Drop for AbortOnDrop {
    fn drop(&mut self) {
        self.0.abort();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_retry_waits_as_long_as_the_server_asks() {
        assert_eq!(pause(Some("5")), Duration::from_secs(5));
        assert_eq!(pause(Some("86400")), LONGEST_RETRY);
        for header in [None, Some("0"), Some("Fri, 01 Jan 2027 00:00:00 GMT")] {
            assert_eq!(pause(header), RETRY);
        }
    }
}
