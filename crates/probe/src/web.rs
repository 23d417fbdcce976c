//! One HTTP request on a connection of its own, with no retry or redirect. Its errors name only
//! the host and port, since the rest of a URL can be a secret.

mod fault;
mod reply;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use reqwest::header::{
    CONNECTION, CONTENT_LENGTH, CONTENT_TYPE, HeaderMap, HeaderValue, RETRY_AFTER,
};
use reqwest::{Client, Method, RequestBuilder, StatusCode, redirect, retry};
use roost_model::VERSION;
use tokio::time::timeout;
use url::Url;

pub use self::reply::{BodyFault, Reply};
use crate::proxy::Proxy;
use crate::resolve;
use crate::tls::{Trusted, Verifier};

/// For [`fetch`] the status is the answer, and the start of the body only helps to explain it.
const EXCERPT: usize = 4 * 1024;
const EXCERPT_PATIENCE: Duration = Duration::from_secs(1);
const LONGEST_DOCUMENT: usize = 1024 * 1024;
const CONNECT_PATIENCE: Duration = Duration::from_secs(10);
/// curl reads any number, and a page that sets many cookies has more than hyper's 100.
const MOST_HEADERS: usize = 2_000;

#[derive(Debug)]
pub struct Answer {
    pub status: StatusCode,
    /// As much of its first 4 KiB as came within a second.
    pub body: Vec<u8>,
    /// How long the server asks to be left alone.
    pub retry_after: Option<Duration>,
}

/// A GET, or with a `body` a POST, through this process's proxy if it has one. The caller sets the deadline.
pub async fn fetch(
    url: &Url,
    headers: &[(&str, String)],
    body: Option<Vec<u8>>,
) -> Result<Answer, String> {
    let mut reply = ask(url, headers, body).await?;
    let _it_may_break_off_or_never_end = timeout(EXCERPT_PATIENCE, reply.read(EXCERPT)).await;
    let retry_after = reply.header(RETRY_AFTER).and_then(|it| wait_for(&it, SystemTime::now()));
    Ok(Answer { status: reply.status(), retry_after, body: reply.body().to_vec() })
}

/// An answer whose whole body counts.
#[derive(Debug)]
pub struct Document {
    pub status: StatusCode,
    pub content_type: Option<String>,
    pub body: Vec<u8>,
}

/// As [`fetch`], with a body of up to 1 MiB.
pub async fn fetch_document(
    url: &Url,
    headers: &[(&str, String)],
    body: Option<Vec<u8>>,
) -> Result<Document, String> {
    let mut reply = ask(url, headers, body).await?;
    reply.read(LONGEST_DOCUMENT + 1).await.map_err(|fault| fault.to_string())?;
    if reply.body().len() > LONGEST_DOCUMENT {
        return Err("the answer is longer than 1 MiB".to_owned());
    }
    let content_type = reply.header(CONTENT_TYPE).map(String::from);
    Ok(Document { status: reply.status(), content_type, body: reply.body().to_vec() })
}

async fn ask(
    url: &Url,
    headers: &[(&str, String)],
    body: Option<Vec<u8>>,
) -> Result<Reply, String> {
    let request = Request {
        method: if body.is_some() { Method::POST } else { Method::GET },
        url: url.clone(),
        headers: headers.iter().map(|(name, value)| (*name, value.as_str())).collect(),
        // Receivers have always been sent lower case, and a careless one depends on it.
        capitalizes_headers: false,
        credentials: None,
        body,
        trusted: Trusted::system(),
        proxy: Proxy::to(&url.origin().ascii_serialization()),
    };
    let proxy = request.proxy.as_ref().map(Proxy::authority);
    let addresses =
        resolve::addresses(&proxy.clone().unwrap_or_else(|| request.authority())).await?;
    let reply = request.send(&addresses, CONNECT_PATIENCE).await?;
    if let (Some(proxy), StatusCode::PROXY_AUTHENTICATION_REQUIRED) = (proxy, reply.status()) {
        return Err(format!("the proxy {proxy} demands a valid user and password"));
    }
    Ok(reply)
}

/// Reads `Retry-After`, which is a number of seconds or a date.
fn wait_for(value: &str, now: SystemTime) -> Option<Duration> {
    let until = |date: SystemTime| date.duration_since(now).unwrap_or_default();
    // No sum of a time and 32 bits of seconds overflows.
    let seconds = value.parse::<u64>().map(|it| Duration::from_secs(it.min(u32::MAX.into())));
    seconds.ok().or_else(|| httpdate::parse_http_date(value).ok().map(until))
}

pub struct Request<'a> {
    pub method: Method,
    pub url: Url,
    pub headers: Vec<(&'a str, &'a str)>,
    /// Whether to write `Content-Length`, as curl does and some small servers need, or `content-length`.
    pub capitalizes_headers: bool,
    /// A user and a password, for basic authentication.
    pub credentials: Option<(&'a str, &'a str)>,
    pub body: Option<Vec<u8>>,
    pub trusted: Trusted,
    /// With one, the addresses to send to are the proxy's.
    pub proxy: Option<Proxy>,
}

impl Request<'_> {
    /// `host:port`.
    pub fn authority(&self) -> String {
        format!("{}:{}", self.host(), self.url.port_or_known_default().unwrap_or_default())
    }

    /// Returns when the status and the headers have come. The `addresses` share the `patience` for
    /// connecting, so a silent one leaves time for the next.
    pub async fn send(self, addresses: &[SocketAddr], patience: Duration) -> Result<Reply, String> {
        let (first_host, authority) = match &self.proxy {
            Some(proxy) => (
                proxy.host(),
                format!("{} through the proxy {}", self.authority(), proxy.authority()),
            ),
            None => (self.host(), self.authority()),
        };
        let verifier = Arc::new(Verifier::new(self.trusted.clone()));
        let client = Client::builder()
            .tls_backend_preconfigured(verifier.config().map_err(|error| error.to_string())?)
            .resolve_to_addrs(first_host, addresses)
            .connect_timeout(patience)
            .no_proxy()
            .redirect(redirect::Policy::none())
            .retry(retry::never())
            .user_agent(format!("roost/{VERSION}"))
            .default_headers(HeaderMap::from_iter([(
                CONNECTION,
                HeaderValue::from_static("close"),
            )]))
            // Small servers write HTTP loosely, and are tested only against curl and browsers.
            .http1_allow_obsolete_multiline_headers_in_responses(true)
            .http1_allow_spaces_after_header_name_in_responses(true)
            .http1_ignore_invalid_headers_in_responses(true)
            .http1_max_headers(MOST_HEADERS);
        let client =
            if self.capitalizes_headers { client.http1_title_case_headers() } else { client };
        let sending = async {
            let client = match &self.proxy {
                Some(proxy) => client.proxy(proxy.for_client()?),
                None => client,
            };
            self.on(&client.build()?).send().await
        };
        let response = sending.await.map_err(|error| fault::explain(error, &authority))?;
        Ok(Reply::new(response, verifier.expiry()))
    }

    fn host(&self) -> &str {
        self.url.host_str().unwrap_or_default()
    }

    fn on(self, client: &Client) -> RequestBuilder {
        let mut request = client.request(self.method, self.url);
        for (name, value) in self.headers {
            request = request.header(name, value.trim().as_bytes());
        }
        if let Some((user, password)) = self.credentials {
            request = request.basic_auth(user, Some(password));
        }
        match self.body {
            Some(body) => request.header(CONTENT_LENGTH, body.len()).body(body),
            None => request,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let now = httpdate::parse_http_date("Fri, 01 Jan 2027 00:00:00 GMT").unwrap();
        let values =
            ["120", "Fri, 01 Jan 2027 00:01:30 GMT", "Thu, 31 Dec 2026 00:00:00 GMT", "-1", "soon"];
        assert_eq!(
            values.map(|value| wait_for(value, now).map(|wait| wait.as_secs())),
            [Some(120), Some(90), Some(0), None, None]
        );
    }
}
