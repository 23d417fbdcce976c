//! The topology: the cloud as a picture, in which every real move of an agent is seen.

mod cards;
mod flight;
mod lines;
mod panel;
mod picture;
mod what_if;

use leptos::prelude::*;
use roost_model::{Agent, AgentState, Topology};

use self::cards::{Boxes, group_slots};
use self::flight::Departures;
use self::lines::Lines;
use self::panel::{AgentPanel, MoveFeed, ServerPanel};
use self::picture::Picture;
use self::what_if::{WhatIf, WhatIfPanel, WhatIfSwitch};
use crate::actions::agents::NoAgents;
use crate::actions::pacing::RunningRebalance;
use crate::api;
use crate::pages::agents::Why;
use crate::regroup::{DragArea, Member, Selection, SelectionBar};
use crate::saved::Layouts;
use crate::url::PageState;
use crate::widgets::{Arrangement, BadgeState, Loaded, PageHeader};

#[component]
pub fn TopologyPage() -> impl IntoView {
    Selection::provide();
    let topology = api::query::<Topology>(|| "topology".into());
    let groups = Memo::new(move |_| topology.with(group_slots).unwrap_or_default());
    let key = |state: &AgentState| {
        view! {
            <li>
                <span class="swatch" data-state=state.word() data-tone=state.tone().as_str() />
                {state.word()}
            </li>
        }
    };
    view! {
        <PageHeader
            title="Topology"
            about="Each agent sits on its present server. Drag to regroup."
        >
            <ul class="key" aria-label="Key">
                {AgentState::ALL.iter().map(key).collect_view()}
            </ul>
            <WhatIfSwitch />
            <Layouts groups=groups.into() />
        </PageHeader>
        <Loaded query=topology children=stage />
        <SelectionBar />
    }
}

fn stage(real: Signal<Topology>) -> impl IntoView {
    let what_if = WhatIf::provide(real);
    let topology = Signal::<Topology>::from(Memo::new(move |_| what_if.apply(real.get())));
    let selection = Selection::current();
    let servers = Signal::derive(move || real.read().servers.clone());
    let has_no_agents = Memo::new(move |_| topology.read().agents.is_empty());
    let (picture, show) = signal(Picture::default().next(&topology.read_untracked()).0);
    let moved = Trigger::new();
    Effect::new(move || {
        let (next, hops) = picture.read_untracked().next(&topology.read());
        let departures = Departures::measure(hops, next.density);
        show.set(next);
        departures.fly();
        moved.notify();
    });
    let state = PageState::current();
    Effect::new(move || {
        // The lines follow the boxes to their new places.
        _ = state.text(Arrangement::Groups.parameter());
        moved.notify();
    });
    let landed = move |event| {
        flight::land(event);
        moved.notify();
    };

    let only = Memo::new(move |_| selection.only().filter(|_| !what_if.is_on.get()));
    let focus = move || match only.get() {
        Some(Member::Agent(name)) => {
            let path = format!("agents/{name}");
            let agent = api::query::<Agent>(move || path.clone());
            view! {
                <AgentPanel agent servers />
                <Why agent=name />
                <Lines agent moved />
            }
            .into_any()
        }
        Some(Member::Server(selected)) => view! { <ServerPanel selected servers /> }.into_any(),
        None => ().into_any(),
    };

    view! {
        <div class="topology">
            <DragArea>
                <div
                    class="picture"
                    data-supposed=what_if.is_on
                    data-density=move || picture.read().density.as_str()
                    on:animationend=landed
                >
                    <Boxes topology picture />
                    <Show when=move || has_no_agents.get()>
                        <NoAgents />
                    </Show>
                </div>
            </DragArea>
            <aside aria-label="Detail and moves">
                <Show when=move || what_if.is_on.get()>
                    <WhatIfPanel />
                </Show>
                {focus}
                <RunningRebalance />
                <MoveFeed />
            </aside>
        </div>
    }
}
