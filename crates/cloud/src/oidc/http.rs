//! Requests to the provider. They follow no redirect, and leave this host only over TLS.

use std::time::Duration;

use futures::future::BoxFuture;
use openidconnect::http::Method;
use openidconnect::http::header::CONTENT_TYPE;
use openidconnect::{AsyncHttpClient, HttpRequest, HttpResponse};
use roost_model::Problem;
use url::{Host, Url};

const DEADLINE: Duration = Duration::from_secs(7);

/// Whether nobody on the network can read or change what goes to this URL.
pub fn is_protected(url: &Url) -> bool {
    match (url.scheme(), url.host()) {
        ("https", Some(_)) => true,
        ("http", Some(Host::Domain(name))) => name == "localhost",
        ("http", Some(Host::Ipv4(ip))) => ip.is_loopback(),
        ("http", Some(Host::Ipv6(ip))) => ip.is_loopback(),
        _ => false,
    }
}

pub fn check_protected(url: &Url) -> Result<(), Problem> {
    is_protected(url).then_some(()).ok_or_else(|| {
        Problem::unavailable(format!("it names {url}, which is not an https:// address"))
    })
}

#[derive(Debug)]
pub struct Http;

impl<'c> AsyncHttpClient<'c> for Http {
    type Error = Problem;
    type Future = BoxFuture<'static, Result<HttpResponse, Problem>>;

    fn call(&'c self, request: HttpRequest) -> Self::Future {
        Box::pin(send(request))
    }
}

pub async fn send(request: HttpRequest) -> Result<HttpResponse, Problem> {
    let (parts, body) = request.into_parts();
    let url = Url::parse(&parts.uri.to_string()).map_err(Problem::unavailable)?;
    check_protected(&url)?;
    let mut headers = Vec::new();
    for (name, value) in &parts.headers {
        headers.push((name.as_str(), value.to_str().map_err(Problem::unavailable)?.to_owned()));
    }
    let body = (parts.method == Method::POST).then_some(body);
    let document =
        tokio::time::timeout(DEADLINE, roost_probe::fetch_document(&url, &headers, body))
            .await
            .map_err(|_| Problem::unavailable("it did not answer in time"))?
            .map_err(Problem::unavailable)?;
    let mut response = openidconnect::http::Response::builder().status(document.status.as_u16());
    if let Some(content_type) = document.content_type {
        response = response.header(CONTENT_TYPE, content_type);
    }
    response.body(document.body).map_err(Problem::unavailable)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_http_is_only_for_this_host() {
        let judge = |url: &str| is_protected(&url.parse().unwrap());
        for url in ["https://id.example.com", "http://127.0.0.1:9", "http://localhost/realm"] {
            assert!(judge(url), "{url}");
        }
        for url in ["http://id.example.com", "http://localhost.example.com", "javascript:void(0)"] {
            assert!(!judge(url), "{url}");
        }
    }
}
