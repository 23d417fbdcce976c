//! The topology: the cloud as a picture, in which every real move of an agent is seen.
//!
//! `source` follows the cloud, `cards` lays out its groups and servers, and `canvas` draws the agents over them.

mod canvas;
mod cards;
mod colours;
mod lines;
mod marks;
mod panel;
mod pointer;
mod search;
mod source;
mod stage;
mod table;
mod what_if;

use leptos::prelude::*;
use roost_model::Agent;

use self::canvas::{Canvas, style_of};
use self::cards::group_slots;
use self::colours::ColourMenu;
use self::lines::Lines;
use self::marks::Hint;
use self::panel::{AgentPanel, MoveFeed, ServerPanel};
use self::pointer::Pointer;
use self::search::Search;
use self::source::Source;
use self::stage::{DropTargets, Viewport, ZoomControls};
use self::table::MarkTable;
use self::what_if::{WhatIf, WhatIfPanel, WhatIfSwitch};
use crate::actions::agents::NoAgents;
use crate::actions::pacing::RunningRebalance;
use crate::actions::rollouts::RolloutBanner;
use crate::api;
use crate::pages::agents::Why;
use crate::regroup::{DragArea, Member, Selection, SelectionBar};
use crate::saved::Layouts;
use crate::url::PageState;
use crate::widgets::PageHeader;

#[component]
pub fn TopologyPage() -> impl IntoView {
    let (state, selection, source) = (PageState::current(), Selection::provide(), Source::start());
    let (canvas, what_if) = (Canvas::start(source), WhatIf::start(source));
    let pointer = Pointer::start(canvas);
    Effect::new(move || {
        source.grown.track();
        source.picture.write().set_selection(&selection.members().agents);
    });
    Effect::new(move || {
        // Whatever the URL changes may shift the cards.
        _ = state.href_with(&[]);
        canvas.redraw();
    });

    let has_table = Memo::new(move |_| !state.text(table::PARAMETER).is_empty());
    let has_no_agents =
        Memo::new(move |_| source.is_loaded() && source.picture.read().total() == 0);
    let only = Memo::new(move |_| selection.only().filter(|_| !what_if.is_on.get()));
    let (servers, agent) = (source.servers.into(), RwSignal::new(None::<Agent>));
    let detail = move || match only.get() {
        Some(Member::Agent(name)) => {
            let path = format!("agents/{name}");
            let query = api::query::<Agent>(move || path.clone());
            Effect::new(move || agent.set(query.with(Agent::clone)));
            on_cleanup(move || _ = agent.try_set(None));
            view! {
                <AgentPanel agent=agent.into() servers />
                <Why agent=name />
            }
            .into_any()
        }
        Some(Member::Server(selected)) => view! { <ServerPanel selected servers /> }.into_any(),
        None => ().into_any(),
    };

    view! {
        <PageHeader title="Topology" about="Each agent is a mark on its present server. Drag to regroup.">
            <WhatIfSwitch />
            <Layouts groups=Signal::derive(move || group_slots(&source.groups.read())) />
        </PageHeader>
        <div class="toolbar">
            <Search canvas />
            <span class="cluster">
                <ColourMenu />
                <ZoomControls canvas pointer />
                <a
                    class="button"
                    href=move || state.href_with(&[(table::PARAMETER, if has_table.get() { "" } else { "on" })])
                    data-noscroll=true
                >
                    {move || if has_table.get() { "Hide table" } else { "Show table" }}
                </a>
            </span>
        </div>
        <div class="topology" data-with-table=has_table>
            <div>
                <RolloutBanner />
                {move || has_no_agents.get().then(NoAgents)}
                <DragArea grab=Callback::new(move |event| pointer.press(&event))>
                    <div
                        class="picture"
                        data-supposed=what_if.is_on
                        data-zoomed={move || canvas.zoom.get() > 1.0}
                        data-draws-boxes=pointer.draws_boxes
                        on:click=move |event| _ = pointer.click(&event)
                        on:wheel=move |event| pointer.wheel(&event)
                        on:touchmove=move |event| pointer.touch(&event)
                    >
                        <Viewport canvas what_if=Some(what_if) />
                        <Lines canvas agent=agent.into() />
                        <div
                            class="drawn-box"
                            hidden=move || pointer.drawn_box().is_none()
                            style=move || pointer.drawn_box().map(style_of)
                        />
                        <Hint canvas />
                        <DropTargets canvas />
                    </div>
                </DragArea>
                {canvas.colours.key()}
                {move || has_table.get().then(|| view! { <MarkTable canvas /> })}
            </div>
            <aside aria-label="Detail and moves">
                {move || what_if.is_on.get().then(|| view! { <WhatIfPanel what_if /> })}
                {detail}
                <RunningRebalance />
                <MoveFeed />
            </aside>
        </div>
        <SelectionBar />
    }
}

/// The picture alone, with no controls. It fills the box that it is put in.
#[component]
pub fn WallTopology() -> impl IntoView {
    Selection::provide();
    let canvas = Canvas::start(Source::start());
    view! {
        <div class="wall-topology">
            <div class="picture">
                <Viewport canvas what_if=None />
            </div>
            {canvas.colours.key()}
        </div>
    }
}
