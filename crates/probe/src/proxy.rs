//! The HTTP proxy through which agents reach servers, and servers send notifications. Checks never use it.
//!
//! Like the variables that it can come from, it is set once for the whole process.

use std::io;
use std::sync::OnceLock;

use hyper::Uri;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use roost_model::{Address, Endpoint, Secret};
use tokio::net::TcpStream;
use tower::ServiceExt;
use url::Url;

static RULES: OnceLock<Matcher> = OnceLock::new();

/// It does not repeat the URL, which may hold a password.
#[derive(Debug, thiserror::Error)]
#[error("give an HTTP proxy's URL, such as http://USER:PASSWORD@proxy.example.com:3128")]
pub struct BadProxy;

/// Chooses this process's proxy: the `given` one, none if that is empty, or else that of the usual variables.
pub fn configure(given: Option<&Secret>) -> Result<(), BadProxy> {
    let rules = rules(given.map(Secret::expose), |name| std::env::var(name).ok())?;
    RULES.get_or_init(|| rules);
    Ok(())
}

fn rules(
    given: Option<&str>,
    environment: impl Fn(&str) -> Option<String>,
) -> Result<Matcher, BadProxy> {
    let variable = |name: &str| {
        let spellings = [name.to_ascii_lowercase(), name.to_owned()];
        spellings.iter().find_map(|name| environment(name).filter(|value| !value.is_empty()))
    };
    let named_by = |name: &str| {
        let url = proxy_url(&variable(name)?);
        url.inspect_err(|error| tracing::warn!("{name} is ignored: {error}")).ok()
    };
    let rules = match given {
        Some("") => Matcher::builder(),
        Some(url) => Matcher::builder().all(proxy_url(url)?),
        None => Matcher::builder()
            .all(named_by("ALL_PROXY").unwrap_or_default())
            .http(named_by("HTTP_PROXY").unwrap_or_default())
            .https(named_by("HTTPS_PROXY").unwrap_or_default()),
    };
    // The matcher takes a star for any name, and curl also for any IP address.
    let exceptions = variable("NO_PROXY").unwrap_or_default();
    Ok(rules.no(if exceptions == "*" { "*,0.0.0.0/0,::/0" } else { exceptions.as_str() }).build())
}

/// The URL with its scheme, and with its password encoded.
fn proxy_url(text: &str) -> Result<String, BadProxy> {
    let scheme = if text.contains("://") { "" } else { "http://" };
    let url = Url::parse(&format!("{scheme}{text}")).map_err(|_| BadProxy)?;
    let is_usable =
        url.scheme() == "http" && url.path() == "/" && url.as_str().parse::<Uri>().is_ok();
    is_usable.then(|| url.into()).ok_or(BadProxy)
}

/// The proxy for one destination.
#[derive(Debug, Clone)]
pub(crate) struct Proxy(Intercept);

impl Proxy {
    /// The proxy that leads to a URL, if this process is to use one.
    pub fn to(url: &str) -> Option<Self> {
        Self::among(RULES.get()?, url)
    }

    fn among(rules: &Matcher, url: &str) -> Option<Self> {
        let is_loopback = |uri: &Uri| {
            uri.host()
                .and_then(|host| host.parse::<Address>().ok())
                .is_some_and(|it| it.is_loopback())
        };
        let destination = url.parse().ok()?;
        let proxy = rules.intercept(&destination)?;
        // A proxy on another host cannot reach this host's loopback.
        (is_loopback(proxy.uri()) || !is_loopback(&destination)).then_some(Self(proxy))
    }

    pub fn host(&self) -> &str {
        self.0.uri().host().unwrap_or_default()
    }

    /// `host:port`.
    pub fn authority(&self) -> String {
        format!("{}:{}", self.host(), self.0.uri().port_u16().unwrap_or(80))
    }

    pub fn for_client(&self) -> reqwest::Result<reqwest::Proxy> {
        let proxy = reqwest::Proxy::all(self.0.uri().to_string())?;
        Ok(match self.0.basic_auth() {
            Some(credentials) => proxy.custom_http_auth(credentials.clone()),
            None => proxy,
        })
    }

    async fn tunnel(&self, destination: Uri) -> io::Result<TcpStream> {
        let mut tunnel = Tunnel::new(self.0.uri().clone(), HttpConnector::new());
        if let Some(credentials) = self.0.basic_auth() {
            tunnel = tunnel.with_auth(credentials.clone());
        }
        let stream = tunnel.oneshot(destination).await.map_err(|error| {
            let proxy = self.authority();
            io::Error::other(match std::error::Error::source(&error) {
                Some(cause) => {
                    let cause = cause.source().unwrap_or(cause);
                    format!("cannot connect through the proxy {proxy}: {cause}")
                }
                None => format!(
                    "the proxy {proxy} opened no tunnel ({error}); check its user and password, that it \
                     allows CONNECT to this port, and that the server runs"
                ),
            })
        })?;
        Ok(stream.into_inner())
    }
}

/// Connects to a server, through a tunnel if this process is to use a proxy for it.
pub async fn connect(endpoint: &Endpoint) -> io::Result<TcpStream> {
    let url = endpoint.url();
    match Proxy::to(&url) {
        Some(proxy) => Box::pin(proxy.tunnel(url.parse().map_err(io::Error::other)?)).await,
        None => TcpStream::connect(endpoint.dialled()).await,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The proxy that is chosen for a URL. `variables` reads `NAME=VALUE NAME=VALUE`.
    fn chosen(given: Option<&str>, variables: &str, url: &str) -> Option<String> {
        let environment = |name: &str| {
            let mut pairs = variables.split(' ').filter_map(|pair| pair.split_once('='));
            pairs.find(|(key, _)| *key == name).map(|(_, value)| value.to_owned())
        };
        Proxy::among(&rules(given, environment).unwrap(), url).map(|proxy| proxy.authority())
    }

    #[test]
    fn the_flag_goes_before_the_variables_and_no_proxy_before_both() {
        let all = "https_proxy=secure:1 HTTP_PROXY=http://plain:2 ALL_PROXY=any:3";
        let cases = [
            (None, all, "https://east-1:7443", Some("secure:1")),
            (None, all, "http://east-1:7080", Some("plain:2")),
            (None, "ALL_PROXY=any", "https://east-1:7443", Some("any:80")),
            (None, "ALL_PROXY=socks5://any:3", "https://east-1:7443", None),
            (Some("http://me:p@ss@flag:4"), all, "https://east-1:7443", Some("flag:4")),
            (Some(""), all, "https://east-1:7443", None),
            (Some("flag:4"), "no_proxy=.example.com", "https://east-1.example.com", None),
            (Some("flag:4"), "NO_PROXY=10.0.0.0/8", "https://10.1.0.2:7443", None),
            (Some("flag:4"), "NO_PROXY=*", "https://10.1.0.2:7443", None),
            (Some("flag:4"), "", "http://127.0.0.1:7080", None),
            (Some("localhost:4"), "", "http://127.0.0.1:7080", Some("localhost:4")),
        ];
        for (given, variables, url, expected) in cases {
            assert_eq!(
                chosen(given, variables, url).as_deref(),
                expected,
                "{given:?} {variables} {url}"
            );
        }
    }

    #[test]
    fn a_flag_that_names_no_http_proxy_is_refused() {
        for given in ["socks5://proxy:1080", "https://proxy", "http://", "proxy:port", "proxy/path"]
        {
            assert!(rules(Some(given), |_| None).is_err(), "{given}");
        }
    }
}
