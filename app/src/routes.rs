//! Which page stands at which path.

use std::str::FromStr;

use leptos::prelude::*;
use leptos_router::components::{FlatRoutes, Route, Router};
use leptos_router::hooks::{use_location, use_params_map};
use leptos_router::path;

use crate::frame::Frame;
use crate::pages::not_found::NotFound;
use crate::pages::{
    access, agents, alerts, checks, commands, drills, events, failovers, federation, groups,
    heartbeats, maintenance, master, notifications, overview, reachability, servers, sign_in,
    sites, topology, wall,
};
use crate::url;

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
    } else if let Some(secret) = path.strip_prefix(url::WELCOME) {
        view! { <sign_in::WelcomePage secret=secret.to_owned() /> }.into_any()
    } else if path == url::WALL {
        view! {
            <Frame is_wall=true>
                <wall::WallPage />
            </Frame>
        }
        .into_any()
    } else {
        view! {
            <Frame>
                <Pages />
            </Frame>
        }
        .into_any()
    }
}

#[component]
fn Pages() -> impl IntoView {
    view! {
        <FlatRoutes fallback=NotFound>
            <Route path=path!("/") view=overview::OverviewPage />
            <Route path=path!("/servers") view=servers::ServersPage />
            <Route path=path!("/servers/:key") view=|| page_of(servers::server_page) />
            <Route path=path!("/agents") view=agents::AgentsPage />
            <Route path=path!("/agents/:key") view=|| page_of(agents::agent_page) />
            <Route path=path!("/groups") view=groups::GroupsPage />
            <Route path=path!("/topology") view=topology::TopologyPage />
            <Route path=path!("/events") view=events::EventsPage />
            <Route path=path!("/events/:key") view=|| page_of(events::event_page) />
            <Route path=path!("/users") view=access::UsersPage />
            <Route path=path!("/tokens") view=access::TokensPage />
            <Route path=path!("/checks") view=checks::ChecksPage />
            <Route path=path!("/checks/:key") view=|| page_of(checks::check_page) />
            <Route path=path!("/commands") view=commands::CommandsPage />
            <Route path=path!("/commands/:key") view=|| page_of(commands::command_page) />
            <Route path=path!("/federation") view=federation::FederationPage />
            <Route path=path!("/alerts") view=alerts::AlertsPage />
            <Route path=path!("/alerts/:key") view=|| page_of(alerts::alert_page) />
            <Route path=path!("/notifications") view=notifications::NotificationsPage />
            <Route path=path!("/maintenance") view=maintenance::MaintenancePage />
            <Route path=path!("/heartbeats") view=heartbeats::HeartbeatsPage />
            <Route path=path!("/master-state") view=master::MasterPage />
            <Route path=path!("/failovers") view=failovers::FailoversPage />
            <Route path=path!("/failovers/:key") view=|| page_of(failovers::failover_page) />
            <Route path=path!("/reachability") view=reachability::ReachabilityPage />
            <Route path=path!("/drills") view=drills::DrillsPage />
            <Route path=path!("/drills/:key") view=|| page_of(drills::drill_page) />
            <Route path=path!("/sites") view=sites::SitesPage />
        </FlatRoutes>
    }
}

/// The page of one thing, built anew for each, so that nothing of one shows under another's name.
fn page_of<K, V>(page: fn(K) -> V) -> impl IntoView
where
    K: FromStr + 'static,
    V: IntoView + 'static,
{
    let params = use_params_map();
    let key = Memo::new(move |_| params.read().get("key"));
    move || match key.get().and_then(|key| key.parse().ok()) {
        Some(key) => untrack(|| page(key)).into_any(),
        None => NotFound().into_any(),
    }
}
