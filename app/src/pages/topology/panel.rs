//! The side panel: the one thing that is selected, and the feed of moves.

use leptos::prelude::*;
use roost_model::{Agent, Move, Page, Server, ServerName};

use crate::api;
use crate::console::Console;
use crate::pages::agents::failover_list;
use crate::tables::{agents, items, moves, servers as cells};
use crate::url::Linked;
use crate::widgets::{Card, Keyed, Loaded, fact, link, more, name, relative};

#[component]
pub fn AgentPanel(agent: Signal<Option<Agent>>, servers: Signal<Vec<Server>>) -> impl IntoView {
    let panel = move |agent: Agent| {
        let href = agent.name.href();
        let list = failover_list(&agent, &servers.read());
        view! {
            <Card title=agent.name.to_string() aside=move || more("Open", &href)>
                <dl class="facts">
                    {fact("State", agents::badges(&agent))}
                    {fact("Group", agents::group(&agent))}
                </dl>
                {list}
            </Card>
        }
    };
    move || agent.get().map(panel)
}

#[component]
pub fn ServerPanel(selected: ServerName, servers: Signal<Vec<Server>>) -> impl IntoView {
    let as_of = Console::current().as_of;
    let panel = move |server: Server| {
        let href = server.name.href();
        let heartbeat =
            as_of.get().is_none().then(|| fact("Heartbeat", cells::last_heartbeat(server.clone())));
        view! {
            <Card title=server.name.to_string() aside=move || more("Open", &href)>
                <dl class="facts">
                    {fact("Endpoint", name(server.endpoint.dialled()))}
                    {fact("Weight", server.weight.get())}
                    {fact("Connected", cells::connected(server.clone()))}
                    {heartbeat}
                </dl>
            </Card>
        }
    };
    move || servers.get().into_iter().find(|server| server.name == selected).map(panel)
}

#[component]
pub fn MoveFeed() -> impl IntoView {
    let latest = api::query::<Page<Move>>(|| "moves?limit=20".into());
    let entry = |it: Signal<Move>| {
        let Move { agent, from, to, cause, at, .. } = it.get();
        let route = from.map_or_else(|| format!("to {to}"), |from| format!("{from} to {to}"));
        view! {
            <li>
                <p>{link(&agent)} <span class="unseen">": "</span> <small>{format!("{route}, {}", moves::why(cause))}</small></p>
                {relative(at)}
            </li>
        }
    };
    view! {
        <Card title="Moves">
            <Loaded query=latest let:page>
                <ol class="feed" aria-label="Latest moves" tabindex="0">
                    <Keyed items=items(page) key=moves::key children=entry />
                </ol>
                <p class="padded muted" hidden={move || page.read().total > 0}>
                    "Each move of an agent appears here as it happens."
                </p>
            </Loaded>
        </Card>
    }
}
