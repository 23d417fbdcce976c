//! Addresses: of things, of searches, and of the state that a page keeps in its query string.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::str::FromStr;
use std::time::Duration;

use leptos::prelude::*;
use leptos_router::hooks::{use_location, use_url};
use leptos_router::location::Url;
use roost_model::{AgentName, AlertId, CheckName, GroupName, PeerName, ServerName, Time};

/// The root of the public API.
pub const API: &str = "/api/v1";
pub const ALERTS: &str = "/alerts";
pub const WALL: &str = "/wall";
pub const SIGN_IN: &str = "/sign-in";
/// A one-time link is this, and then its secret.
pub const WELCOME: &str = "/welcome/";

/// Whether anyone may see the page at `path`, without signing in.
pub fn is_open(path: &str) -> bool {
    path == SIGN_IN || path == roost_model::CALLBACK_PAGE || path.starts_with(WELCOME)
}

/// `path` with those of `params` that are not empty, after any that it has.
pub fn with_query<'a>(path: &str, params: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    let given = params.into_iter().filter(|(_, value)| !value.is_empty());
    let separator = if path.contains('?') { '&' } else { '?' };
    match form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish() {
        query if query.is_empty() => path.to_owned(),
        query => format!("{path}{separator}{query}"),
    }
}

/// The page of the agents that `search` finds.
pub fn agents(search: impl Display) -> String {
    with_query("/agents", [("q", &*search.to_string())])
}

/// The page of the events that `search` finds.
pub fn events(search: impl Display) -> String {
    with_query("/events", [("q", &*search.to_string())])
}

/// The page of the alerts that `search` finds.
pub fn alerts(search: impl Display) -> String {
    with_query("/alerts", [("q", &*search.to_string())])
}

pub fn alert(id: AlertId) -> String {
    format!("{ALERTS}/{id}")
}

pub fn incident(id: AlertId) -> String {
    alerts(format_args!("incident:{id}"))
}

pub fn event(id: i64) -> String {
    format!("/events/{id}")
}

pub fn failover(id: i64) -> String {
    format!("/failovers/{id}")
}

/// The topology, with the servers in `failed` supposed to have.
pub fn what_if(failed: impl Display) -> String {
    with_query("/topology", [("what-if", "on"), ("failed", &*failed.to_string())])
}

/// The topology as it was, with a slider that is fine enough to follow a failover.
pub fn replay(at: Time) -> String {
    with_query("/topology", [("at", &*at.to_string()), ("span", "10")])
}

/// The timeline of the minutes before and after a moment.
pub fn timeline_around(at: Time) -> String {
    let margin = Duration::from_mins(5);
    with_query(
        "/timeline",
        [("from", &*(at - margin).to_string()), ("to", &(at + margin).to_string())],
    )
}

/// A time as the API writes one, and so as it stands in an address.
pub fn exact_time(text: &str) -> Option<Time> {
    serde_json::from_value(text.into()).ok()
}

pub fn drill(id: i64) -> String {
    format!("/drills/{id}")
}

/// Every page of the list at an API path, as a file.
pub fn csv(list: &str) -> String {
    with_query(&format!("{API}/{list}"), [("format", "csv")])
}

/// A name that has a page.
pub trait Linked: Display {
    fn href(&self) -> String;
}

impl Linked for ServerName {
    fn href(&self) -> String {
        format!("/servers/{self}")
    }
}

impl Linked for AgentName {
    fn href(&self) -> String {
        format!("/agents/{self}")
    }
}

impl Linked for CheckName {
    fn href(&self) -> String {
        format!("/checks/{self}")
    }
}

impl Linked for PeerName {
    fn href(&self) -> String {
        "/sites".to_owned()
    }
}

impl Linked for GroupName {
    fn href(&self) -> String {
        format!("/groups/{self}")
    }
}

/// The present page's query string, which holds its search, order and position.
#[derive(Clone, Copy)]
pub struct PageState {
    path: StoredValue<String>,
    url: ReadSignal<Url>,
    params: Memo<BTreeMap<String, String>>,
}

impl PageState {
    pub fn current() -> Self {
        let location = use_location();
        let path = StoredValue::new(location.pathname.get_untracked());
        // Not the router's own map, which decodes twice and so mangles a search with a percent sign.
        let params = Memo::new(move |last: Option<&BTreeMap<_, _>>| match last {
            // The page is being left, and the query string is the next page's.
            Some(last) if location.pathname.get() != path.get_value() => last.clone(),
            _ => form_urlencoded::parse(location.search.read().as_bytes()).into_owned().collect(),
        });
        Self { path, url: use_url(), params }
    }

    /// A closure that reads a memo after another that is derived from it can miss a change of the first. So
    /// each reader also follows the signal behind this one.
    fn with_params<T>(self, look: impl FnOnce(&BTreeMap<String, String>) -> T) -> T {
        self.url.track();
        self.params.with(look)
    }

    pub fn text(self, key: &str) -> String {
        self.parsed(key).unwrap_or_default()
    }

    pub fn parsed<T: FromStr>(self, key: &str) -> Option<T> {
        self.with_params(|params| params.get(key).cloned())?.parse().ok()
    }

    /// This page with `changes`, of which an empty one removes its key. Unless they say otherwise,
    /// the list starts again from its first page.
    pub fn href_with(self, changes: &[(&str, &str)]) -> String {
        let present = self.with_params(BTreeMap::clone);
        let mut params: BTreeMap<_, _> = present.iter().map(|(k, v)| (&**k, &**v)).collect();
        params.remove("offset");
        params.extend(changes.iter().copied());
        with_query(&self.path.read_value(), params)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn empty_parameters_are_left_out_and_the_rest_are_escaped() {
        assert_eq!(with_query("agents", [("q", "")]), "agents");
        assert_eq!(with_query("agents", [("q", "a=b &"), ("sort", "")]), "agents?q=a%3Db+%26");
        assert_eq!(with_query("moves?agent=a", [("sort", "at")]), "moves?agent=a&sort=at");
    }
}
