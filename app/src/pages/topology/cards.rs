//! The picture itself: groups are boxes, servers are cards, and agents are marks on the cards.

use leptos::prelude::*;
use roost_model::{AgentState, Group, GroupName, Mode, Placement, Server, Topology, words};

use super::flight::flock;
use super::picture::{Density, Perch, Picture};
use super::what_if::WhatIf;
use crate::actions::maintenance::ModeButton;
use crate::regroup::{AgentMark, DropZone, Member, MemberList, Selection};
use crate::url::{self, PageState};
use crate::widgets::{
    Arrangement, BadgeState, Icon, Keyed, Part, Slot, badge, breakdown, master_tag, number,
    server_badges,
};

/// The groups, in the order that they are drawn in unless the URL has another.
pub fn group_slots(topology: &Topology) -> Vec<Slot> {
    topology.groups.iter().map(|group| Slot::named(group.name.as_str())).collect()
}

#[component]
pub fn Boxes(topology: Signal<Topology>, picture: ReadSignal<Picture>) -> impl IntoView {
    let has_strays = Memo::new(move |_| !picture.read().on(&None).is_empty());
    let state = PageState::current();
    let groups = move || -> Vec<Group> {
        let topology = topology.read();
        let find = |slot: Slot| topology.groups.iter().find(|it| it.name == &*slot.key).cloned();
        Arrangement::Groups.of(state, group_slots(&topology)).into_iter().filter_map(find).collect()
    };
    view! {
        <Keyed items=groups key={|group: &Group| group.name.clone()} let:group>
            <GroupBox group=Some(group.get().name) topology picture />
        </Keyed>
        <GroupBox group=None topology picture />
        <section class="tray" aria-label="Without a server" hidden=move || !has_strays.get()>
            <h2>"Without a server"</h2>
            <Roosting perch=None picture />
        </section>
    }
}

#[component]
fn GroupBox(
    group: Option<GroupName>,
    topology: Signal<Topology>,
    picture: ReadSignal<Picture>,
) -> impl IntoView {
    let own = StoredValue::new(group.clone());
    let servers = Memo::new(move |_| -> Vec<_> {
        let own = own.read_value();
        topology.read().servers.iter().filter(|server| server.group == *own).cloned().collect()
    });
    let about = move || {
        let own = own.read_value();
        let agents = topology.read().agents.iter().filter(|agent| agent.group == *own).count();
        format!(
            "{}, {}",
            words::count(servers.read().len(), "server"),
            words::count(agents, "agent")
        )
    };
    let what_if = WhatIf::current();
    let names = Signal::derive(move || servers.read().iter().map(|it| it.name.clone()).collect());
    let actions = move || {
        move || {
            let group = own.get_value().filter(|_| what_if.is_on.get())?;
            Some(what_if.tick(format!("All of {group} fails"), "All fail", names))
        }
    };
    let vacancy = match group {
        Some(_) => "No server here: its agents spread over all the others.",
        None => "Drop agents or servers here to take them out of their group.",
    };
    view! {
        <div class="group-box" style=move || format!("--servers: {}", servers.read().len())>
            <DropZone group about actions>
                <div class="server-cards">
                    <Keyed items=servers key={|server: &Server| server.name.clone()} let:server>
                        <ServerCard server picture />
                    </Keyed>
                </div>
                <p class="vacancy" hidden=move || !servers.read().is_empty()>
                    {vacancy}
                </p>
            </DropZone>
        </div>
    }
}

#[component]
fn ServerCard(server: Signal<Server>, picture: ReadSignal<Picture>) -> impl IntoView {
    let selection = Selection::current();
    let name = server.read_untracked().name.clone();
    let member = Member::Server(name.clone());
    let what_if = WhatIf::current();
    let has_failed = Memo::new(move |_| what_if.has_failed(&server.read().name));
    let mode = move || if has_failed.get() { Mode::Down } else { server.read().mode };
    let badges = move || match has_failed.get() {
        true => badge(mode().tone(), "supposed down"),
        false => server_badges(&server.read()),
    };
    let control = move || {
        if !what_if.is_on.get() {
            return view! { <ModeButton server /> }.into_any();
        }
        let name = server.get_untracked().name;
        what_if.tick(format!("{name} fails"), "Fails", Signal::stored(vec![name]))
    };
    let why_empty = move || match has_failed.get() {
        true => "Its agents are drawn where they would land.",
        false => why_empty(&server.read()),
    };
    view! {
        <article
            class="server-card"
            aria-label=name.to_string()
            data-tone=move || mode().tone().as_str()
        >
            <button
                data-member=member.to_string()
                aria-pressed=move || selection.has(&member).to_string()
            >
                {Icon::Server.view()}
                <span class="name">{name.to_string()}</span>
                {move || server.read().master.then(master_tag)}
            </button>
            // Above the agents, so that it stays under the pointer as they come and go.
            <div class="server-card-state">{badges} {control}</div>
            <Roosting perch=Some(name.clone()) picture />
            <p class="why-empty">{why_empty}</p>
            <footer>
                <span>{move || format!("{} connected", number(server.read().agent_count))}</span>
                <span>{move || format!("{} assigned", number(server.read().assigned_count))}</span>
            </footer>
        </article>
    }
}

/// What a card says while no agent is on it.
fn why_empty(server: &Server) -> &'static str {
    match server.mode {
        Mode::Maintenance => "It looks offline to agents, and still serves the console.",
        Mode::Down => "It is down. Its agents try the next server on their lists.",
        Mode::Normal if server.settling => "Its agents come home once it has proved steady.",
        Mode::Normal if server.standby => {
            "It stands by, until an agent joins its group or has no server in its own."
        }
        Mode::Normal => "No agent is connected.",
    }
}

/// The agents on one card: a mark each, or only their numbers.
#[component]
fn Roosting(perch: Perch, picture: ReadSignal<Picture>) -> impl IntoView {
    let is_crowded = Memo::new(move |_| picture.read().density == Density::Counts);
    let label =
        perch.as_ref().map_or("Agents without a server".into(), |it| format!("Agents on {it}"));
    let perch = StoredValue::new(perch);
    // The list may hear of a crowd before it is replaced by the counts, and must not draw it.
    let agents = move || {
        if is_crowded.get() { Vec::new() } else { picture.read().on(&perch.read_value()).to_vec() }
    };
    move || {
        if is_crowded.get() {
            let counts = move || crowd(&perch.read_value(), picture.read().on(&perch.read_value()));
            return view! { <div class="crowd">{counts} {flock(&perch.read_value())}</div> }
                .into_any();
        }
        view! {
            <MemberList label=label.clone()>
                <Keyed items=agents key={|agent: &Placement| agent.name.clone()} let:agent>
                    <AgentMark agent />
                </Keyed>
            </MemberList>
        }
        .into_any()
    }
}

fn crowd(perch: &Perch, agents: &[Placement]) -> AnyView {
    let part = |state: &AgentState| {
        let search = match (perch, state) {
            (Some(server), AgentState::Home | AgentState::Away) => {
                format!("server:{server} state:{state}")
            }
            _ => format!("state:{state}"),
        };
        let count = agents.iter().filter(|agent| agent.state == *state).count();
        Part { word: state.word(), count, tone: state.tone(), href: Some(url::agents(search)) }
    };
    view! {
        <p class="figure">{number(agents.len())}</p>
        {breakdown(AgentState::ALL.iter().map(part).filter(|part| part.count > 0))}
    }
    .into_any()
}
