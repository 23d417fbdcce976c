//! The topology: the cloud as a picture, in which every real move of an agent is seen.
//!
//! `source` follows the cloud, `cards` lays out its groups and servers, and `canvas` draws the agents over them.
//! `playhead` has `source` show the past instead.

mod canvas;
mod cards;
mod colours;
mod lines;
mod marks;
mod panel;
mod past;
mod playhead;
mod pointer;
mod search;
mod slider;
mod source;
mod stage;
mod table;
mod track;
mod what_if;

use leptos::prelude::*;
use roost_model::{Agent, Replay};

use self::canvas::{Canvas, style_of};
use self::cards::group_slots;
use self::colours::ColourMenu;
use self::lines::Lines;
use self::marks::Hint;
use self::panel::{AgentPanel, MoveFeed, ServerPanel};
use self::past::{LeadUp, Uncertainties};
use self::playhead::Playhead;
use self::pointer::Pointer;
use self::search::Search;
use self::slider::TimeSlider;
use self::source::Source;
use self::stage::{DropTargets, Viewport, ZoomControls};
use self::table::MarkTable;
use self::what_if::{WhatIf, WhatIfPanel, WhatIfSwitch};
use crate::actions::agents::NoAgents;
use crate::actions::pacing::RunningRebalance;
use crate::actions::rollouts::RolloutBanner;
use crate::api;
use crate::console::Console;
use crate::pages::agents::Why;
use crate::regroup::{DragArea, Member, Selection, SelectionBar};
use crate::saved::Layouts;
use crate::url::PageState;
use crate::widgets::{Icon, PageHeader, failure, moment};

#[component]
pub fn TopologyPage() -> impl IntoView {
    let (state, selection, playhead) =
        (PageState::current(), Selection::provide(), Playhead::start());
    let (is_past, source) = (playhead.is_past, Source::start(playhead.is_past.into()));
    let as_of =
        Signal::derive(move || is_past.get().then(|| source.shown_at.get().unwrap_or_default()));
    provide_context(Console { as_of, ..Console::current() });
    let selected_agent = move || match selection.only() {
        Some(Member::Agent(name)) => Some(name),
        _ => None,
    };
    playhead.drive(source, Signal::derive(selected_agent));
    let (canvas, what_if) = (Canvas::start(source), WhatIf::start(source));
    let pointer = Pointer::start(canvas);
    Effect::new(move || {
        source.grown.track();
        source.picture.write().set_selection(&selection.members().agents);
    });
    Effect::new(move || {
        // Whatever the URL changes may shift the cards.
        _ = state.href_with(&[]);
        _ = is_past.get();
        canvas.redraw();
    });

    let has_table = Memo::new(move |_| !state.text(table::PARAMETER).is_empty());
    let has_no_agents = Memo::new(move |_| {
        !is_past.get() && source.is_loaded() && source.picture.read().total() == 0
    });
    let only = Memo::new(move |_| selection.only().filter(|_| !what_if.is_on.get()));
    let (servers, agent) = (source.servers.into(), RwSignal::new(None::<Agent>));
    let detail = move || match only.get() {
        Some(Member::Agent(_)) if is_past.get() => {
            Effect::new(move || agent.set(playhead.shown.get().and_then(|shown| shown.agent)));
            on_cleanup(move || _ = agent.try_set(None));
            view! { <AgentPanel agent=agent.into() servers /> }.into_any()
        }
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

    // The picture is of another time than the one that is wanted, or the record of that time is not certain.
    let is_unknown = Memo::new(move |_| {
        let is_doubtful = |it: &Replay| it.uncertainty.iter().any(|it| it.server.is_none());
        is_past.get() != source.shown_at.read().is_some()
            || playhead.shown.read().as_ref().is_some_and(is_doubtful)
    });
    let has_moment = Memo::new(move |_| playhead.shown.read().is_some());
    let past_tag = move || {
        let words = move || {
            source.shown_at.get().filter(|_| has_moment.get()).map(|at| format!(": {}", moment(at)))
        };
        is_past.get().then(|| view! { <span class="past-tag">{Icon::Clock.view()} <span>"The past" {words}</span></span> })
    };
    let beside = move || match is_past.get() {
        true => view! { <Show when=move || has_moment.get()><LeadUp playhead /></Show> }.into_any(),
        false => view! { <RunningRebalance /> <MoveFeed /> }.into_any(),
    };

    view! {
        <PageHeader
            title="Topology"
            about="Each agent is a mark on its server. Drag it to another group, or replay the past."
            badges=past_tag
        >
            <Show when=move || !is_past.get()>
                <WhatIfSwitch />
                <Layouts groups=Signal::derive(move || group_slots(&source.groups.read())) />
            </Show>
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
        <TimeSlider playhead />
        {move || playhead.problem.get().map(failure)}
        <div class="topology" data-with-table=has_table data-past=is_past hidden=move || playhead.problem.read().is_some()>
            <div data-unknown=is_unknown>
                {move || (!is_past.get()).then(RolloutBanner)}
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
                <Uncertainties playhead />
                {detail}
                {beside}
            </aside>
        </div>
        <Show when=move || !is_past.get()>
            <SelectionBar />
        </Show>
    }
}

/// The picture alone, with no controls. It fills the box that it is put in.
#[component]
pub fn WallTopology() -> impl IntoView {
    Selection::provide();
    let canvas = Canvas::start(Source::start(Signal::stored(false)));
    view! {
        <div class="wall-topology">
            <div class="picture">
                <Viewport canvas what_if=None />
            </div>
            {canvas.colours.key()}
        </div>
    }
}
