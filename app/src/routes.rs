//! Which page stands at which path.
//!
//! The wasm is cut into parts, which the browser fetches when it first needs them. `frame::map` says which part
//! holds each place's pages, and this file lists the pages of each part. A part is served under the digest of its
//! build, so two builds never mix.

use leptos::children::ToChildren;
use leptos::prelude::*;
use leptos::tachys::view::iterators::StaticVec;
use leptos_router::components::{FlatRoutes, FlatRoutesProps, Router};
use leptos_router::hooks::{use_location, use_params_map};
use leptos_router::{NestedRoute, ParamSegment, StaticSegment};
use wasm_split_helpers::wasm_split;

use crate::frame::{Frame, Spot, places};
use crate::pages::not_found::NotFound;
use crate::pages::{
    access, agents, alerts, availability, checks, commands, drills, events, failovers, federation,
    group, groups, heartbeats, maintenance, master, notifications, overview, reachability, servers,
    sign_in, sign_in_steps, sites, timeline, topology, wall,
};
use crate::parts::{Code, Fetched, Part};
use crate::{url, widgets};

/// Builds the page at a tab's path, or that of the one thing below it which has this key.
type Pages = fn(&str, Option<&str>) -> Option<AnyView>;

#[wasm_split(topology, fallible)]
fn topology_pages() -> Fetched<Pages> {
    Ok(|tab, key| {
        Some(match (tab, key) {
            ("/groups", None) => groups::GroupsPage().into_any(),
            ("/groups", Some(key)) => group::group_page(key.parse().ok()?).into_any(),
            ("/timeline", None) => timeline::TimelinePage().into_any(),
            ("/topology", None) => topology::TopologyPage().into_any(),
            (url::WALL, None) => wall::WallPage().into_any(),
            _ => return None,
        })
    })
}

#[wasm_split(servers, fallible)]
fn server_pages() -> Fetched<Pages> {
    Ok(|tab, key| {
        Some(match (tab, key) {
            ("/servers", None) => servers::ServersPage().into_any(),
            ("/servers", Some(key)) => servers::server_page(key.parse().ok()?).into_any(),
            ("/events", None) => events::EventsPage().into_any(),
            ("/events", Some(key)) => events::event_page(key.parse().ok()?).into_any(),
            ("/failovers", None) => failovers::FailoversPage().into_any(),
            ("/failovers", Some(key)) => failovers::failover_page(key.parse().ok()?).into_any(),
            ("/drills", None) => drills::DrillsPage().into_any(),
            ("/drills", Some(key)) => drills::drill_page(key.parse().ok()?).into_any(),
            ("/heartbeats", None) => heartbeats::HeartbeatsPage().into_any(),
            ("/availability", None) => availability::AvailabilityPage().into_any(),
            ("/master-state", None) => master::MasterPage().into_any(),
            _ => return None,
        })
    })
}

#[wasm_split(monitoring, fallible)]
fn monitoring_pages() -> Fetched<Pages> {
    Ok(|tab, key| {
        Some(match (tab, key) {
            ("/", None) => overview::OverviewPage().into_any(),
            ("/agents", None) => agents::AgentsPage().into_any(),
            ("/agents", Some(key)) => agents::agent_page(key.parse().ok()?).into_any(),
            ("/reachability", None) => reachability::ReachabilityPage().into_any(),
            ("/commands", None) => commands::CommandsPage().into_any(),
            ("/commands", Some(key)) => commands::command_page(key.parse().ok()?).into_any(),
            ("/checks", None) => checks::ChecksPage().into_any(),
            ("/checks", Some(key)) => checks::check_page(key.parse().ok()?).into_any(),
            ("/alerts", None) => alerts::AlertsPage().into_any(),
            ("/alerts", Some(key)) => alerts::alert_page(key.parse().ok()?).into_any(),
            ("/notifications", None) => notifications::NotificationsPage().into_any(),
            ("/maintenance", None) => maintenance::MaintenancePage().into_any(),
            _ => return None,
        })
    })
}

#[wasm_split(setup, fallible)]
fn setup_pages() -> Fetched<Pages> {
    Ok(|tab, key| {
        Some(match (tab, key) {
            ("/users", None) => access::UsersPage().into_any(),
            ("/tokens", None) => access::TokensPage().into_any(),
            ("/sites", None) => sites::SitesPage().into_any(),
            ("/federation", None) => federation::FederationPage().into_any(),
            _ => return None,
        })
    })
}

/// Fetches the part that holds the page at `path`.
pub async fn pages_around(path: &str) -> Fetched<Pages> {
    let on_the_map = Spot::of(path).map(|spot| spot.place.part);
    match on_the_map.or((path == url::WALL).then_some(Part::Topology)) {
        Some(Part::Topology) => topology_pages().await,
        Some(Part::Servers) => server_pages().await,
        Some(Part::Monitoring) => monitoring_pages().await,
        Some(Part::Setup) => setup_pages().await,
        None => Ok(|_, _| None),
    }
}

/// The console, for the path that the request or the browser is at.
#[component]
pub fn App() -> impl IntoView {
    view! {
        <Router>
            <Entrance />
        </Router>
    }
}

/// The open pages and the wall are entered and left by a full load, so this choice is made once.
#[component]
fn Entrance() -> impl IntoView {
    let path = use_location().pathname.get_untracked();
    if path == url::SIGN_IN {
        sign_in::SignInPage().into_any()
    } else if path == roost_model::CALLBACK_PAGE {
        sign_in_steps::CallbackPage().into_any()
    } else if path == roost_model::LOGIN_PAGE {
        sign_in_steps::LoginPage().into_any()
    } else if let Some(secret) = path.strip_prefix(url::WELCOME) {
        view! { <sign_in::WelcomePage secret=secret.to_owned() /> }.into_any()
    } else if path == url::WALL {
        view! { <Frame is_wall=true>{page(url::WALL, Signal::stored(None))}</Frame> }.into_any()
    } else {
        view! { <Frame>{routes()}</Frame> }.into_any()
    }
}

/// Each tab of the map has a route for itself, and one for the things below it.
fn routes() -> impl IntoView {
    let tabs = || places().flat_map(|place| place.tabs).map(|tab| tab.path);
    let view = |tab| {
        move || {
            let params = use_params_map();
            page(tab, Memo::new(move |_| params.read().get("key")).into())
        }
    };
    let own = tabs().map(|tab| NestedRoute::new((StaticSegment(tab),), view(tab)));
    // The router panics on a parameter that follows the root, below which there is nothing anyway.
    let below = tabs()
        .filter(|tab| *tab != "/")
        .map(|tab| NestedRoute::new((StaticSegment(tab), ParamSegment("key")), view(tab)));
    let all = (StaticVec::from(Vec::from_iter(own)), StaticVec::from(Vec::from_iter(below)));
    let all = ToChildren::to_children(|| all);
    FlatRoutes(FlatRoutesProps::builder().fallback(NotFound).children(all).build())
}

/// A page is built anew for each key, so that nothing of one thing shows under another's name.
fn page(tab: &'static str, key: Signal<Option<String>>) -> AnyView {
    let code = Code::of(move || pages_around(tab));
    let view = move || match (code.get(), key.get()) {
        (Code::Coming, _) => widgets::placeholder(),
        (Code::Missing, _) => widgets::failure(
            "This page could not be fetched. Either no server answers, or Roost has been upgraded \
             and the console must be reloaded."
                .to_owned(),
        ),
        (Code::Here(pages), key) => {
            untrack(|| pages(tab, key.as_deref())).unwrap_or_else(|| NotFound().into_any())
        }
    };
    view.into_any()
}
