//! One drill: how far it has come, and then its receipt.

use leptos::prelude::*;
use roost_model::action::Action;
use roost_model::words::exact_span;
use roost_model::{
    Drill, DrillAgent, DrillResults, DrillState, Landings, Page, Ranked, Severity, millis,
};

use super::{as_predicted, time};
use crate::api;
use crate::console::Console;
use crate::tables::{Listing, nothing};
use crate::url::PageState;
use crate::widgets::{
    BadgeState, Button, Card, Column, Loaded, Meter, Notice, PageHeader, Table, TableFoot, badge,
    dated, fact, link, link_or, moment_links, muted, name, number, sorted_page, state_badge,
};

pub fn drill_page(id: i64) -> impl IntoView {
    let drill = api::query::<Drill>(move || format!("drills/{id}"));
    view! { <Loaded query=drill children=detail /> }
}

fn detail(drill: Signal<Drill>) -> impl IntoView {
    let (console, page) = (Console::current(), PageState::current());
    let Drill { id, server, began_at, hold_ms, .. } = drill.get_untracked();
    let state = Memo::new(move |_| drill.read().state);
    let possible = console.own_servers(vec![server.clone()]);
    let agents = api::query::<Page<DrillAgent>>(move || {
        sorted_page::<DrillAgent>(&format!("drills/{id}/agents"), page)
    });
    let stop = move || {
        console.perform(async move {
            api::post::<Drill>(&format!("drills/{id}/stop"), &()).await.map(|drill| drill.summary)
        });
    };
    let held = move || millis(console.feed.now.get().since(began_at));
    let outcome = move || {
        view! {
            <Notice tone=state.get().tone()>
                <p role="status">{move || drill.get().summary}</p>
                <Show when=move || state.get() == DrillState::Holding>
                    <Meter label="Time held" value=held limit=hold_ms />
                </Show>
            </Notice>
        }
    };
    let landings = vec![
        Column::new("Server", |it: Landings| link_or(it.server.as_ref(), "no server"))
            .ranked(|it| it.server.rank())
            .prose(),
        Column::new("Predicted", |it: Landings| number(it.predicted))
            .ranked(|it| it.predicted.rank())
            .numeric(),
        Column::new("Actual", |it: Landings| number(it.actual))
            .ranked(|it| it.actual.rank())
            .numeric(),
    ];
    let columns = || {
        vec![
            Column::new("Agent", |it: DrillAgent| link(&it.agent)).sorted_by("agent"),
            Column::new("Predicted", |it: DrillAgent| link_or(it.predicted.as_ref(), "no server"))
                .sorted_by("predicted"),
            Column::new("Actual", landing).sorted_by("actual").prose(),
            Column::new("Time to move", |it: DrillAgent| time(it.move_ms))
                .sorted_by("move_ms")
                .numeric(),
        ]
    };
    view! {
        <PageHeader title=format!("Drill of {server}") badges=move || state_badge(state.get(), None)>
            <Show when=move || state.get() == DrillState::Holding>
                <Button needs=Action::Drill possible on_press=stop>
                    "Bring it back now"
                </Button>
            </Show>
            {moment_links(began_at)}
        </PageHeader>
        {outcome}
        <div class="columns">
            <Card title="Receipt">{move || facts(&drill.read())}</Card>
            <Card title="Predicted against actual">
                <Table
                    label="Landings"
                    rows=move || drill.get().landings
                    key={|it: &Landings| it.server.as_ref().map(ToString::to_string).unwrap_or_default()}
                    columns=landings
                    empty=nothing("It had no agents.")
                />
                <TableFoot of=format!("drills/{id}?table=landings") />
            </Card>
        </div>
        <Card title="Agents">
            <Listing
                label="Agents"
                query=agents
                key={|it: &DrillAgent| it.agent.clone()}
                columns
                paged=true
                empty=nothing("It had no agents.")
            />
        </Card>
    }
}

fn landing(DrillAgent { predicted, actual, .. }: DrillAgent) -> impl IntoView {
    let is_astray = actual.is_some() && actual != predicted;
    view! {
        <span class="cluster">
            {link_or(actual.as_ref(), "no server")}
            {is_astray.then(|| badge(Severity::Warning, "not as predicted"))}
        </span>
    }
}

fn facts(drill: &Drill) -> AnyView {
    let results = |count: fn(DrillResults) -> u64| {
        drill
            .results
            .map_or_else(|| muted("–"), |results| number(count(results) as usize).into_any())
    };
    view! {
        <dl class="facts receipt">
            {fact("Landed as predicted", as_predicted(drill))}
            {fact("Median time to move", time(drill.median_move_ms))}
            {fact("Worst time to move", time(drill.worst_move_ms))}
            {fact("Results produced", results(|it| it.produced))}
            {fact("Results stored", results(|it| it.stored))}
            {fact("Results lost", results(|it| it.lost))}
            {fact("Server", link(&drill.server))}
            {fact("Out for", time(drill.out_ms()))}
            {fact("Planned for", exact_span(drill.hold_ms))}
            {fact("Came back", format!("{} of {}", number(drill.returned), number(drill.agent_count)))}
            {fact("Begun by", name(&drill.by))}
            <div class="double">
                <dt>"Began"</dt>
                <dd>{dated(drill.began_at)}</dd>
            </div>
        </dl>
    }
    .into_any()
}
