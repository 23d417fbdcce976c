//! Availability: how much of a range of time each agent, group, server or check was up.

use leptos::ev::SubmitEvent;
use leptos::prelude::*;
use leptos_router::NavigateOptions;
use leptos_router::hooks::use_navigate;
use roost_model::search::AgentField;
use roost_model::{Availability, AvailabilityBy, AvailabilityReport, Blackout, Severity, Window};

use crate::api;
use crate::console::Console;
use crate::tables::availability::{columns, figures};
use crate::tables::nothing;
use crate::url::{self, PageState};
use crate::widgets::{
    Fields, IncidentReportMenu, Loaded, Local, Notice, PageHeader, Pager, SearchBox, Table,
    TableFoot, check_search, localized, moment, sentence_case, sorted_page,
};

/// How many blackouts are named above the table.
const BLACKOUTS_SHOWN: usize = 3;

#[component]
pub fn AvailabilityPage() -> impl IntoView {
    let state = PageState::current();
    let by = Memo::new(move |_| state.parsed("by").unwrap_or(AvailabilityBy::Agent));
    let range = Memo::new(move |_| {
        let given = ["from", "to", "window", "zone"].map(|key| (key, state.text(key)));
        url::with_query("", given.iter().map(|(key, value)| (*key, value.as_str())))
    });
    let query = api::query::<AvailabilityReport>(move || {
        let path = format!("availability{}", range.read());
        let path = url::with_query(&path, [("by", by.get().as_str()), ("q", &*state.text("q"))]);
        sorted_page::<Availability>(&path, state)
    });
    let choose_rows = move |it: &AvailabilityBy| {
        let it = *it;
        segment(
            format!("{it}s"),
            move || state.href_with(&[("by", it.as_str())]),
            move || by.get() == it,
        )
    };
    let choose_window = move |it: &Window| {
        let it = *it;
        let href = move || {
            state.href_with(&[("window", it.as_str()), ("from", ""), ("to", ""), ("zone", "")])
        };
        let is_chosen = move || {
            state.text("from").is_empty() && state.parsed("window").unwrap_or(Window::Day) == it
        };
        segment(it.to_string(), href, is_chosen)
    };
    let body = move |report: Signal<AvailabilityReport>| {
        let table = move || {
            view! {
                <Table
                    label="Availability"
                    rows=move || report.get().items
                    key={|it: &Availability| it.name.clone()}
                    columns=columns(by.get())
                    empty=nothing("There is nothing to report on.")
                    paged=true
                />
            }
        };
        view! {
            {move || summary(&report.read())}
            {table}
            <TableFoot of=query.path()>
                <Pager total=move || report.read().total />
            </TableFoot>
        }
    };

    view! {
        <PageHeader
            title="Availability"
            about="Planned maintenance, and time of which nothing is known, are counted apart from downtime."
        >
            <IncidentReportMenu query=range />
        </PageHeader>
        <div class="toolbar">
            <div class="segments" role="group" aria-label="Rows">
                {AvailabilityBy::ALL.iter().map(choose_rows).collect_view()}
            </div>
            <SearchBox check={check_search::<AgentField>} label="Count only these agents" example="group:east env=prod" />
            <RangeForm />
            <div class="segments" role="group" aria-label="How far back">
                {Window::ALL.iter().map(choose_window).collect_view()}
            </div>
        </div>
        <div class="card">
            <Loaded query children=body />
        </div>
    }
}

fn segment(
    word: String,
    href: impl Fn() -> String + Send + Sync + 'static,
    is_chosen: impl Fn() -> bool + Send + Sync + 'static,
) -> AnyView {
    view! {
        <a href=href aria-current=move || is_chosen().then_some("true") data-noscroll=true>
            {sentence_case(&word)}
        </a>
    }
    .into_any()
}

/// The server reads the times, in the zone that the page shows.
#[component]
fn RangeForm() -> impl IntoView {
    let (console, state, navigate) = (Console::current(), PageState::current(), use_navigate());
    let show = move |event: SubmitEvent| {
        event.prevent_default();
        let Some(fields) = Fields::of(&event_target(&event)) else { return };
        let ([from, to], zone) =
            (["from", "to"].map(|it| fields.verbatim(it)), Local::of(console.now()).zone);
        let href = state.href_with(&[("from", from.trim()), ("to", to.trim()), ("zone", &zone)]);
        navigate(&href, NavigateOptions { scroll: false, ..Default::default() });
    };
    let end = move |key: &'static str, example: &'static str| {
        let given = Memo::new(move |_| state.text(key));
        view! {
            <label class="field">
                {sentence_case(key)}
                <input name=key placeholder=example autocomplete="off" value=given.get_untracked() prop:value=given />
            </label>
        }
    };
    view! {
        <form class="range-form" aria-label="Range" on:submit=show>
            {end("from", "03:12 or 2h ago")}
            {end("to", "now")}
            <button class="button">"Show"</button>
        </form>
    }
}

fn summary(
    AvailabilityReport { coverage, overall, blackouts, .. }: &AvailabilityReport,
) -> AnyView {
    let cut = if coverage.note.is_some() { " The rest of the range is not on record." } else { "" };
    let range = format!("From {} to {}.{cut}", moment(coverage.from), moment(coverage.to));
    let sentence = |it: &Blackout| localized(&it.to_string(), it.ended_at);
    let mut unknown = Vec::from_iter(blackouts.iter().rev().take(BLACKOUTS_SHOWN).map(sentence));
    if blackouts.len() > BLACKOUTS_SHOWN {
        unknown.push(format!("There were {} such blackouts in all.", blackouts.len()));
    }
    let notice = (!unknown.is_empty()).then(|| {
        view! {
            <Notice tone=Severity::Warning>
                <p>{unknown.join(" ")}</p>
            </Notice>
        }
    });
    view! {
        <div class="ledger">
            {figures(overall)}
            <p class="note">{range}</p>
            {notice}
        </div>
    }
    .into_any()
}
