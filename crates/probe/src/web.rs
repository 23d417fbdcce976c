//! One HTTP request on a connection of its own, with no retry, redirect or proxy. Its errors name only
//! the host and port, since the rest of a URL can be a secret.

use http_body_util::{BodyExt, Full};
use hyper::body::Bytes;
use hyper::header::{ACCEPT, CONNECTION, HOST, USER_AGENT};
use hyper::{Method, Request, StatusCode};
use hyper_util::rt::TokioIo;
use roost_model::VERSION;
use tokio::io::{AsyncRead, AsyncWrite};
use url::{Position, Url};

use crate::{tcp, tls};

/// No more of a body is read.
const LONGEST_BODY: usize = 1024 * 1024;

#[derive(Debug)]
pub struct Answer {
    pub status: StatusCode,
    pub body: Vec<u8>,
    /// Over TLS, the days until the server's certificate expires.
    pub certificate_days: Option<f64>,
}

/// Reads a URL that [`fetch`] can use. The fault reads on from the name of what holds it.
pub fn web_url(text: &str) -> Result<Url, &'static str> {
    match Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https")) {
        None => Err("must be a URL that starts with http:// or https://"),
        Some(url) if !url.username().is_empty() || url.password().is_some() => {
            Err("must hold no user or password")
        }
        Some(url) => Ok(url),
    }
}

/// A GET, or with a `body` a POST. The caller sets the deadline.
pub async fn fetch(
    url: &Url,
    headers: &[(&str, String)],
    body: Option<Vec<u8>>,
) -> Result<Answer, String> {
    let (host, port) =
        url.host_str().zip(url.port_or_known_default()).ok_or("the URL names no host")?;
    let request = Request::builder()
        .method(if body.is_some() { Method::POST } else { Method::GET })
        .uri(&url[Position::BeforePath..Position::AfterQuery])
        .header(HOST, &url[Position::BeforeHost..Position::AfterPort])
        .header(USER_AGENT, format!("roost/{VERSION}"))
        .header(ACCEPT, "*/*")
        .header(CONNECTION, "close");
    let request =
        headers.iter().fold(request, |request, (name, value)| request.header(*name, value));
    let request =
        request.body(Full::from(body.unwrap_or_default())).map_err(|error| error.to_string())?;

    let stream = tcp::connect(&format!("{host}:{port}")).await?;
    let (answer, certificate_days) = if url.scheme() == "https" {
        let (stream, days_left) = tls::secure(stream, host).await?;
        (exchange(stream, request).await, days_left)
    } else {
        (exchange(stream, request).await, None)
    };
    let (status, body) =
        answer.map_err(|error| format!("no HTTP answer from {host}:{port}: {error}"))?;
    Ok(Answer { status, body, certificate_days })
}

async fn exchange(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    request: Request<Full<Bytes>>,
) -> hyper::Result<(StatusCode, Vec<u8>)> {
    let (mut sender, connection) =
        hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
    let asked = async {
        let mut response = sender.send_request(request).await?;
        let mut body = Vec::new();
        while body.len() < LONGEST_BODY
            && let Some(frame) = response.frame().await
        {
            body.extend_from_slice(frame?.data_ref().map_or(&[], |data| data));
        }
        Ok((response.status(), body))
    };
    // The connection is driven here and not on a task of its own, so a timeout closes it. Its errors
    // reach the exchange.
    let driven = async {
        let _ = connection.await;
        std::future::pending().await
    };
    tokio::select! {
        answer = asked => answer,
        never = driven => never,
    }
}
