//! Tells the record of last uses who has come, from where and with what.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{SET_COOKIE, USER_AGENT};
use axum::http::{HeaderMap, HeaderValue};
use axum::middleware::Next;
use axum::response::Response;
use axum_extra::extract::cookie::Cookie;
use roost_cloud::Cloud;
use roost_cloud::access::authenticate;
use roost_model::words::one_line;
use roost_model::{Caller, Secret};

use crate::address::ClientAddress;
use crate::extract::SIGN_IN_COOKIE;

/// Most browsers also name those that they descend from, so the first that matches counts.
const BROWSERS: [(&str, &str); 8] = [
    ("Edg/", "Edge"),
    ("EdgA/", "Edge"),
    ("OPR/", "Opera"),
    ("Firefox/", "Firefox"),
    ("FxiOS/", "Firefox"),
    ("Chrome/", "Chrome"),
    ("CriOS/", "Chrome"),
    ("Safari/", "Safari"),
];
const SYSTEMS: [(&str, &str); 7] = [
    ("Android", "Android"),
    ("iPhone", "iOS"),
    ("iPad", "iOS"),
    ("CrOS", "ChromeOS"),
    ("Windows", "Windows"),
    ("Macintosh", "macOS"),
    ("Linux", "Linux"),
];

/// What a request says of its sender.
pub struct Visit {
    pub from: Option<IpAddr>,
    user_agent: Option<HeaderValue>,
}

impl Visit {
    pub fn of(request: &Request) -> Self {
        Self::new(request.extensions().get::<ClientAddress>().map(|from| from.0), request.headers())
    }

    pub fn new(from: Option<IpAddr>, headers: &HeaderMap) -> Self {
        Self { from, user_agent: headers.get(USER_AGENT).cloned() }
    }

    pub fn note(&self, cloud: &Cloud, caller: &Caller, secret: &Secret) {
        let Some(from) = self.from else { return };
        let client = self.user_agent.as_ref().and_then(|it| name_client(it.to_str().ok()?));
        cloud.last_uses.note(caller, secret, from, client.as_deref(), cloud.now());
    }
}

/// An answer that sets the cookie is its session's first use, whichever way its user signed in.
pub async fn note_sign_ins(
    State(cloud): State<Arc<Cloud>>,
    request: Request,
    next: Next,
) -> Response {
    let visit = Visit::of(&request);
    let response = next.run(request).await;
    let issued = response.headers().get_all(SET_COOKIE).iter().find_map(secret_in);
    if let Some(secret) = issued
        && let Ok(caller) = authenticate(cloud.journal(), &secret).await
    {
        visit.note(&cloud, &caller, &secret);
    }
    response
}

fn secret_in(header: &HeaderValue) -> Option<Secret> {
    let cookie = Cookie::parse(header.to_str().ok()?).ok()?;
    let is_issued = cookie.name() == SIGN_IN_COOKIE && !cookie.value().is_empty();
    is_issued.then(|| Secret::from(cookie.value()))
}

/// "Firefox on Linux" for a browser, and otherwise the program's own first word.
fn name_client(user_agent: &str) -> Option<String> {
    let find = |known: &[(&'static str, &'static str)]| {
        known.iter().find(|(mark, _)| user_agent.contains(*mark)).map(|(_, name)| *name)
    };
    match (find(&BROWSERS), find(&SYSTEMS)) {
        (Some(browser), Some(system)) => Some(format!("{browser} on {system}")),
        (Some(browser), None) => Some(browser.to_owned()),
        (None, _) => user_agent.split_whitespace().next().map(|word| one_line(word, 40)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_client_is_named_in_a_few_words() {
        for (user_agent, name) in [
            ("Mozilla/5.0 (X11; Linux x86_64) Gecko/20100101 Firefox/140.0", "Firefox on Linux"),
            (
                "Mozilla/5.0 (Windows NT 10.0) Chrome/140.0 Safari/537.36 Edg/140.0",
                "Edge on Windows",
            ),
            ("Mozilla/5.0 (Linux; Android 10) Chrome/140.0 Safari/537.36", "Chrome on Android"),
            ("Mozilla/5.0 (iPhone; like Mac OS X) Version/18.0 Safari/604.1", "Safari on iOS"),
            ("curl/8.14.1 (more)", "curl/8.14.1"),
        ] {
            assert_eq!(name_client(user_agent).as_deref(), Some(name));
        }
        assert_eq!(name_client(" "), None);
        assert_eq!(name_client(&"x".repeat(9_000)).unwrap().chars().count(), 40);
    }
}
