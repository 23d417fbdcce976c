//! The timeline's entries in a list and its bands in a chart, and the slice of both that is about one thing.

use std::time::Duration;

use leptos::prelude::*;
use roost_model::{
    Page, ServerBand, Term, Time, TimelineBands, TimelineEntry, TimelineMarker, WindowPeriod,
};

use super::{Listing, nothing};
use crate::console::Console;
use crate::widgets::{
    Card, Column, Icon, Lane, Loaded, PAGE, Pager, Pin, Position, Stretch, TableFoot, badge, link,
    localized, moment, more, muted, name, sentence_case, time_of_day, timeline,
};
use crate::{api, url};

const SLICE: Duration = Duration::from_hours(7 * 24);

pub fn key(entry: &TimelineEntry) -> String {
    entry.key.clone()
}

/// `search` is the one that found the entries, and so also picks the parts of a burst.
pub fn columns(search: Signal<String>) -> Vec<Column<TimelineEntry>> {
    vec![
        Column::new("When", |it: TimelineEntry| move || moment(it.at)),
        Column::new("Kind", |it: TimelineEntry| badge(it.severity, sentence_case(&it.kind))),
        Column::stable("What and why", move |entry| story(entry, search)).prose(),
        Column::new("Who", |it: TimelineEntry| it.actor.map(name)),
        Column::new("Replay", replay_link).actions(),
    ]
}

fn replay_link(entry: TimelineEntry) -> impl IntoView {
    view! {
        <a class="button" data-look="quiet" href=url::replay(entry.at) aria-label="Replay" title="Replay this moment">
            {Icon::Play.view()}
        </a>
    }
}

/// What an entry says, as a link if it has a page.
pub fn sentence(entry: &TimelineEntry) -> AnyView {
    let text = localized(&entry.summary, entry.at);
    match entry.failover.map(url::failover).or(entry.event.map(url::event)) {
        Some(href) => view! { <a href=href>{text}</a> }.into_any(),
        None => text.into_any(),
    }
}

fn story(entry: Signal<TimelineEntry>, search: Signal<String>) -> impl IntoView {
    let (is_burst, is_open) =
        (Memo::new(move |_| entry.read().parts.is_some()), RwSignal::new(false));
    let detail = move || {
        let entry = entry.read();
        entry.remarks().map(|remarks| view! { <small>{localized(&remarks, entry.at)}</small> })
    };
    let burst = move || {
        view! {
            <button
                type="button"
                class="burst"
                aria-expanded=move || is_open.get().to_string()
                on:click=move |_| *is_open.write() ^= true
            >
                {Icon::Chevron.view()}
                {move || entry.get().summary}
            </button>
        }
        .into_any()
    };
    view! {
        {move || if is_burst.get() { burst() } else { sentence(&entry.read()) }}
        {detail}
        {move || is_open.get().then(|| untrack(|| parts(entry, search)))}
    }
}

/// The moves, alerts or notifications of a burst, oldest first.
fn parts(burst: Signal<TimelineEntry>, search: Signal<String>) -> AnyView {
    let offset = RwSignal::new(0);
    let found = api::query::<Page<TimelineEntry>>(move || {
        let TimelineEntry { at, until, parts, .. } = burst.get();
        let search = format!("{} {}", parts.unwrap_or_default(), search.read());
        let path = format!("timeline?each=true&sort=at&limit={PAGE}&offset={}", offset.get());
        url::with_query(
            &path,
            [("from", &*at.to_string()), ("to", &until.to_string()), ("q", &search)],
        )
    });
    let part = |TimelineEntry { at, summary, detail, .. }| {
        view! { <li>{muted(time_of_day(at))} " " {summary} " " {detail.map(muted)}</li> }
    };
    view! {
        <Loaded query=found let:page>
            <ol class="burst-parts" aria-label="Parts">
                {move || page.get().items.into_iter().map(part).collect_view()}
            </ol>
            <TableFoot of=found.path()>
                <Pager total=move || page.read().total position=Position::Own(offset) />
            </TableFoot>
        </Loaded>
    }
    .into_any()
}

/// A band for each server. With `is_whole`, also for the master, for each window and for other actions.
pub fn chart(bands: TimelineBands, is_whole: bool) -> AnyView {
    let TimelineBands { from, to, servers, terms, windows, blackouts, markers, .. } = bands;
    let stretch = |began: Time, ended: Time, tone, words| Stretch {
        from: began.max(from),
        to: ended.min(to),
        tone,
        words,
    };
    let blackouts = || blackouts.iter().map(|it| Stretch::unknown(it, from, to));
    let pins = |is_own: &dyn Fn(&TimelineMarker) -> bool| {
        let pin = |it: &TimelineMarker| Pin {
            at: it.at,
            words: format!("{} ({})", it.summary, it.actor),
            href: it.failover.map_or_else(|| url::event(it.event), url::failover),
        };
        Vec::from_iter(markers.iter().filter(|it| is_own(it)).map(pin))
    };
    let mut lanes =
        Vec::from_iter(servers.into_iter().map(|ServerBand { server, periods }| Lane {
            label: link(&server),
            stretches: periods.into_iter().map(Stretch::from).chain(blackouts()).collect(),
            pins: pins(&|marker| marker.server.as_ref() == Some(&server)),
        }));
    if is_whole {
        let term = |it: Term| {
            stretch(it.began_at, it.ended_at.unwrap_or(to), "accent", it.name.to_string())
        };
        let window = |it: WindowPeriod| stretch(it.from, it.to, "note", it.name);
        let others = [
            ("Master", terms.into_iter().map(term).chain(blackouts()).collect(), Vec::new()),
            ("Windows", windows.into_iter().map(window).collect(), Vec::new()),
            ("Changes", Vec::new(), pins(&|marker| marker.server.is_none())),
        ];
        for (label, stretches, pins) in others {
            if !(stretches.is_empty() && pins.is_empty()) {
                lanes.push(Lane { label: muted(label), stretches, pins });
            }
        }
    }
    timeline(from, to, lanes)
}

/// The last week of the timeline for one search, and the way to the rest.
#[component]
pub fn Slice(
    search: String,
    /// What came earlier is about another thing of the same name.
    #[prop(optional)]
    since: Time,
    #[prop(optional)] with_bands: bool,
) -> impl IntoView {
    let is_young = Console::current().now().since(since) < SLICE;
    let from = if is_young { since.to_string() } else { "7d ago".to_owned() };
    let path = |route| url::with_query(route, [("q", &*search), ("from", &from)]);
    let (all, of_entries, of_bands) =
        (path("/timeline"), path("timeline?limit=10"), path("timeline/bands"));
    let entries = api::query::<Page<TimelineEntry>>(move || of_entries.clone());
    let bands = with_bands.then(|| api::query::<TimelineBands>(move || of_bands.clone()));
    let bands = move || {
        let bands = bands?.with(TimelineBands::clone).filter(|it| !it.servers.is_empty())?;
        Some(chart(bands, false))
    };
    let search = Signal::stored(search);
    view! {
        <Card title="History" aside=move || more("Open the timeline", &all)>
            {bands}
            <Listing
                label="History"
                query=entries
                key
                columns=move || columns(search)
                empty=nothing("Nothing is on record for the last week.")
            />
        </Card>
    }
}
