//! One server: its facts, its agents and its history.

use leptos::prelude::*;
use roost_model::{Agent, Page, Server, ServerName};

use super::absence::Absence;
use super::work::Work;
use super::workers::Workers;
use crate::actions::servers::ServerActions;
use crate::tables::timeline::Slice;
use crate::tables::{Listing, agents, nothing, servers as cells};
use crate::url::PageState;
use crate::widgets::{
    Card, Loaded, PageHeader, clock_offset, fact, link_or, master_tag, more, muted, name, paged,
    server_badges, span_ms,
};
use crate::{api, url};

pub fn server_page(name: ServerName) -> impl IntoView {
    let server = api::polled::<Server>(move || format!("servers/{name}"));
    view! { <Loaded query=server children=detail /> }
}

fn detail(server: Signal<Server>) -> impl IntoView {
    let name = server.read_untracked().name.clone();
    let search = format!("server:{name}");
    let cloud = api::query::<Page<Server>>(|| "servers?limit=1000".into());
    let servers = Signal::derive(move || cloud.with(|page| page.items.clone()).unwrap_or_default());
    let badges = move || server.with(|it| (server_badges(it), it.master.then(master_tag)));

    view! {
        <PageHeader title=name.to_string() named=true badges>
            <ServerActions server servers />
        </PageHeader>
        <Absence server />
        <div class="card">{move || facts(server.get())}</div>
        <Work server />
        <Connected search=search.clone() />
        <Slice search with_bands=true />
        <Workers server=name />
    }
}

fn facts(server: Server) -> impl IntoView {
    let capacity = server.capacity.map_or_else(|| muted("no limit"), IntoAny::into_any);
    let secure_port = match server.endpoint.secure_port {
        0 => muted("off"),
        port => name(port),
    };
    view! {
        <dl class="facts">
            {fact("Endpoint", name(server.endpoint.authority()))} {fact("Secure port", secure_port)}
            {server.second_endpoint.as_ref().map(|it| fact("Second address", name(it.dialled())))}
            {fact("Host", name(&server.host))}
            {fact("Group", link_or(server.group.as_ref(), "none"))}
            {fact("Weight", server.weight.get())}
            {fact("Capacity", capacity)} {fact("Version", server.version.clone())}
            {fact("Agents connected", cells::connected(server.clone()))}
            {fact("Agents assigned", cells::assigned(server.clone()))}
            {fact("Last heartbeat", cells::last_heartbeat(server.clone()))}
            {fact("Lease", span_ms(server.lease_ms))}
            {fact("Clock", clock_offset(server.clock_offset_ms))}
            {fact("Database connections", format!("at most {}", server.connection_cap))}
        </dl>
    }
}

#[component]
fn Connected(search: String) -> impl IntoView {
    let state = PageState::current();
    let all = url::agents(&search);
    let connected = api::query::<Page<Agent>>(move || paged(&agents::path(&search, state), state));
    view! {
        <Card title="Connected agents" aside=move || more("Search and select", &all)>
            <Listing
                label="Connected agents"
                query=connected
                key=agents::key
                columns=agents::columns
                paged=true
                empty=nothing("No agent is connected to this server now.")
            />
        </Card>
    }
}
