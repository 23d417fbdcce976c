//! Partition events in a list, and as the history of one thing.

use leptos::prelude::*;
use roost_model::{Event, EventKind, FieldChange, Page, Ranked, words};

use super::{Listing, nothing};
use crate::widgets::{
    Card, Column, badge, from_to, localized, moment, more, muted, name, relative, sentence_case,
};
use crate::{api, url};

/// How many of an event's changes its row shows.
const CHANGES_SHOWN: usize = 2;

pub fn key(event: &Event) -> i64 {
    event.id
}

pub fn columns() -> Vec<Column<Event>> {
    vec![
        Column::new("When", |it: Event| relative(it.at)).sorted_by("at").usually_descending(),
        Column::new("Kind", |it: Event| kind(it.kind)).sorted_by("kind"),
        Column::new("What and why", story).sorted_by("summary").prose(),
        Column::new("From and to", changes),
        Column::new("Who", who).sorted_by("actor"),
    ]
}

/// The newest `limit` events that `search` finds, and the way to the rest.
#[component]
pub fn History(
    title: &'static str,
    search: String,
    #[prop(default = 10)] limit: usize,
) -> impl IntoView {
    let all = url::events(&search);
    let path = url::with_query("events", [("q", &*search), ("limit", &limit.to_string())]);
    let events = api::query::<Page<Event>>(move || path.clone());
    let brief = || {
        vec![
            Column::new("When", |it: Event| relative(it.at))
                .ranked(|it| it.id.rank())
                .usually_descending(),
            Column::new("What and why", story).ranked(|it| it.summary.rank()).prose(),
            Column::new("Who", |it: Event| actor(&it)).ranked(|it| it.actor.rank()),
        ]
    };
    view! {
        <Card title aside=move || more("All events", &all)>
            <Listing
                label=title
                query=events
                key
                columns=brief
                empty=nothing("Nothing is on record.")
            />
        </Card>
    }
}

pub fn kind(kind: EventKind) -> AnyView {
    badge(kind.severity(), sentence_case(kind.as_str()))
}

fn story(event: Event) -> impl IntoView {
    view! {
        <a href=url::event(event.id)>{localized(&event.summary, event.at)}</a>
        {event.reason.map(|reason| view! { <small>{reason}</small> })}
    }
}

/// Its name, and whether that is a user's or a token's.
pub fn actor(event: &Event) -> AnyView {
    let (who, kind) = (event.actor.clone(), event.actor_kind);
    view! {
        {name(who)}
        {kind.map(|kind| muted(format!(" ({kind})")))}
    }
    .into_any()
}

fn who(event: Event) -> impl IntoView {
    let who = actor(&event);
    view! {
        {who}
        {event.origin.map(|origin| view! { <small>{origin}</small> })}
    }
}

fn changes(event: Event) -> impl IntoView {
    let unshown = event.change_count.saturating_sub(CHANGES_SHOWN);
    let change = |it: FieldChange| {
        let values = from_to(value(it.before), value(it.after));
        view! { <li>{name(it.subject)} {muted(it.field)} {values}</li> }
    };
    let rest = (unshown > 0).then(|| {
        view! {
            <li>
                <a class="muted" href=url::event(event.id)>
                    {words::count(unshown, "more change")}
                </a>
            </li>
        }
    });
    view! {
        <ul class="changes">
            {event.changes.into_iter().take(CHANGES_SHOWN).map(change).collect_view()} {rest}
        </ul>
    }
}

/// One side of a change.
pub fn value(value: Option<String>) -> AnyView {
    let Some(value) = value else { return muted("none") };
    // The record keeps a time as the API writes one.
    name(url::exact_time(&value).map_or(value, moment))
}
