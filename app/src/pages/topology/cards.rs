//! What lies under the marks: groups are boxes, servers are cards, and a tray holds the agents with no server.

use leptos::prelude::*;
use roost_model::{AgentState, Group, GroupName, Mode, Server, ServerName, words};

use super::canvas::Canvas;
use super::marks::Marks;
use super::what_if::WhatIf;
use crate::actions::maintenance::ModeButton;
use crate::regroup::{DropZone, Member, Selection};
use crate::url::PageState;
use crate::widgets::{
    Arrangement, BadgeState, Icon, Keyed, Slot, badge, master_tag, number, server_badges,
};

/// The groups, in the order that they are drawn in unless the URL has another.
pub fn group_slots(groups: &[Group]) -> Vec<Slot> {
    groups.iter().map(|group| Slot::named(group.name.as_str())).collect()
}

/// A group, or none, with its servers.
#[derive(Clone, PartialEq)]
struct Boxed {
    group: Option<GroupName>,
    servers: Vec<Server>,
    agent_count: usize,
}

impl Boxed {
    fn key(&self) -> String {
        self.group.as_ref().map(ToString::to_string).unwrap_or_default()
    }
}

/// Without a `what_if`, the cards have no controls.
#[component]
pub fn Boxes(canvas: Canvas, what_if: Option<WhatIf>) -> impl IntoView {
    let (state, source) = (PageState::current(), canvas.source);
    let boxes = Memo::new(move |_| {
        let order = Arrangement::Groups.of(state, group_slots(&source.groups.read()));
        let groups = order.into_iter().map(|slot| slot.key.parse().ok()).chain([None]);
        let group_of = |server: &Server| {
            what_if
                .and_then(|it| it.moves.group_of(&server.name))
                .unwrap_or_else(|| server.group.clone())
        };
        Vec::from_iter(groups.map(|group: Option<GroupName>| {
            let listed = || {
                source
                    .groups
                    .read()
                    .iter()
                    .find(|it| Some(&it.name) == group.as_ref())
                    .map(|it| it.agent_count)
            };
            Boxed {
                servers: source
                    .servers
                    .get()
                    .into_iter()
                    .filter(|it| group_of(it) == group)
                    .collect(),
                agent_count: match source.is_loaded() {
                    true => source.picture.read().count_in(group.as_ref()),
                    false => listed().unwrap_or(0),
                },
                group,
            }
        }))
    });
    let part = move |has_servers: bool| {
        let items = move || {
            boxes
                .get()
                .into_iter()
                .filter(|it| it.servers.is_empty() != has_servers)
                .collect::<Vec<_>>()
        };
        view! {
            <Keyed items key=Boxed::key let:boxed>
                <GroupBox boxed canvas what_if />
            </Keyed>
        }
    };
    let strays = counts(canvas, None);
    let stray_count = move || strays.get().iter().sum::<usize>();
    view! {
        <div class="boxes">{part(true)}</div>
        <div class="vacant-boxes">{part(false)}</div>
        <section class="tray" aria-label="Without a server" data-crowded={move || stray_count() > 12}>
            <header>
                <h2>"Without a server"</h2>
                <p hidden=move || !source.is_loaded()>{move || words::count(stray_count(), "agent")}</p>
            </header>
            <Marks canvas server=None />
        </section>
    }
}

fn counts(canvas: Canvas, server: Option<ServerName>) -> Memo<[usize; 4]> {
    Memo::new(move |_| canvas.source.picture.read().counts_on(server.as_ref()))
}

#[component]
fn GroupBox(boxed: Signal<Boxed>, canvas: Canvas, what_if: Option<WhatIf>) -> impl IntoView {
    let group = boxed.get_untracked().group;
    let servers = Memo::new(move |_| boxed.get().servers);
    let about = move || {
        let Boxed { servers, agent_count, .. } = &*boxed.read();
        format!(
            "{}, {}",
            words::count(servers.len(), "server"),
            words::count(*agent_count, "agent")
        )
    };
    let names = Signal::derive(move || servers.read().iter().map(|it| it.name.clone()).collect());
    let actions = move || {
        move || {
            let (what_if, group) =
                what_if.filter(|it| it.is_on.get()).zip(boxed.get_untracked().group)?;
            Some(what_if.tick(format!("All of {group} fails"), "All fail", names))
        }
    };
    let vacancy = match group {
        Some(_) => "This group has no server, so its agents spread over all servers.",
        None => "Drop agents or servers here to take them out of their group.",
    };
    view! {
        <div class="group-box" title=move || servers.read().is_empty().then_some(vacancy) style=move || format!("--servers: {}", servers.read().len())>
            <DropZone group about actions>
                <div class="server-cards">
                    <Keyed items=servers key={|server: &Server| server.name.clone()} let:server>
                        <ServerCard server canvas what_if />
                    </Keyed>
                </div>
            </DropZone>
        </div>
    }
}

#[component]
fn ServerCard(server: Signal<Server>, canvas: Canvas, what_if: Option<WhatIf>) -> impl IntoView {
    let selection = Selection::current();
    let name = server.read_untracked().name.clone();
    let (member, counts) = (Member::Server(name.clone()), counts(canvas, Some(name.clone())));
    let has_failed =
        Memo::new(move |_| what_if.is_some_and(|it| it.has_failed(&server.read_untracked().name)));
    let mode = move || if has_failed.get() { Mode::Down } else { server.read().mode };
    let badges = move || match has_failed.get() {
        true => badge(mode().tone(), "supposed down"),
        false => server_badges(&server.read()),
    };
    let control = move || {
        let name = server.get_untracked().name;
        what_if.filter(|_| !canvas.source.is_past.get()).map(|what_if| match what_if.is_on.get() {
            true => what_if.tick(format!("{name} fails"), "Fails", Signal::stored(vec![name])),
            false => view! { <ModeButton server /> }.into_any(),
        })
    };
    let why_empty = move || match has_failed.get() {
        true => "Its agents are drawn where they would land.",
        false => why_empty(&server.read()),
    };
    let load = move || {
        if !canvas.source.is_loaded() {
            return format!("{} connected", number(server.read().agent_count));
        }
        let shown = AgentState::ALL.iter().zip(counts.get()).filter(|(_, count)| *count > 0);
        let parts =
            Vec::from_iter(shown.map(|(state, count)| format!("{} {state}", number(count))));
        if parts.is_empty() { "No agents".to_owned() } else { parts.join(", ") }
    };
    view! {
        <article class="server-card" aria-label=name.to_string() data-tone=move || mode().tone().as_str()>
            // Above the agents, so that it stays under the pointer as they come and go.
            <header>
                <button
                    data-member=member.to_string()
                    title=name.to_string()
                    aria-pressed=move || selection.has(&member).to_string()
                >
                    {Icon::Server.view()}
                    <span class="name">{name.to_string()}</span>
                    {move || server.read().master.then(master_tag)}
                </button>
                <div class="server-card-state">{badges} {control}</div>
            </header>
            <Marks canvas server=Some(name.clone()) />
            <p class="why-empty" hidden=move || !canvas.source.is_loaded() || counts.get() != [0; 4]>
                <span>{why_empty}</span>
            </p>
            <footer>
                <span class="load-words">{load}</span>
                <span hidden=move || what_if.is_some_and(|it| it.is_on.get())>
                    {move || format!("{} assigned", number(server.read().assigned_count))}
                </span>
            </footer>
        </article>
    }
}

/// What a card says while no agent is on it.
fn why_empty(server: &Server) -> &'static str {
    match server.mode {
        Mode::Maintenance => "It looks offline to agents, and still serves the console.",
        Mode::Down => "It is down. Its agents try the next server on their lists.",
        Mode::Normal if server.settling => {
            "Its agents come home after it has stayed up for a while."
        }
        Mode::Normal if server.standby => {
            "It is a spare. It gets agents when one joins its group, or when another group has \
             no server."
        }
        Mode::Normal => "No agent is connected.",
    }
}
