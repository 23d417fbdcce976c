//! One partition event, with all that it changed.

use leptos::prelude::*;
use roost_model::{AgentName, CheckName, Event, FieldChange, Page, ServerName, SubjectKind};

use crate::api;
use crate::tables::{Listing, events, nothing};
use crate::url::{self, PageState};
use crate::widgets::{
    Card, Column, Loaded, PageHeader, dated, fact, link, localized, name, number, sorted_page,
};

pub fn event_page(id: i64) -> impl IntoView {
    let event = api::query::<Event>(move || format!("events/{id}"));
    view! { <Loaded query=event children=detail /> }
}

fn detail(event: Signal<Event>) -> impl IntoView {
    let state = PageState::current();
    let id = event.read_untracked().id;
    let changes = api::query::<Page<FieldChange>>(move || {
        sorted_page::<FieldChange>(&format!("events/{id}/changes"), state)
    });
    let key = |it: &FieldChange| format!("{} {} {}", it.subject_kind, it.subject, it.field);
    let columns = || {
        vec![
            Column::new("Kind", |it: FieldChange| it.subject_kind.as_str())
                .sorted_by("subject_kind"),
            Column::new("Name", subject).sorted_by("subject"),
            Column::new("Field", |it: FieldChange| it.field).sorted_by("field"),
            Column::new("From", |it: FieldChange| events::value(it.before)),
            Column::new("To", |it: FieldChange| events::value(it.after)).prose(),
        ]
    };
    let failover = move || {
        event.read().failover.map(|id| {
            view! {
                <a class="button" href=url::failover(id)>
                    "Read the failover's story"
                </a>
            }
        })
    };

    view! {
        <PageHeader title=move || event.with(|it| localized(&it.summary, it.at))>{failover}</PageHeader>
        <div class="card">{move || facts(event.get())}</div>
        <Card title="Changes">
            <Listing
                label="Changes"
                query=changes
                key
                columns
                paged=true
                empty=nothing("This event changed no field.")
            />
        </Card>
    }
}

fn facts(event: Event) -> impl IntoView {
    let who = events::actor(&event);
    let why =
        event.reason.map(|why| view! { <div class="wide"><dt>"Why"</dt><dd>{why}</dd></div> });
    view! {
        <dl class="facts">
            {fact("Kind", events::kind(event.kind))} {fact("Who", who)}
            {event.origin.map(|origin| fact("From", name(origin)))}
            {fact("Agents with a new primary", number(event.moved))} <div class="double">
                <dt>"When"</dt>
                <dd>{dated(event.at)}</dd>
            </div> {why}
        </dl>
    }
}

fn subject(change: FieldChange) -> AnyView {
    let linked = match change.subject_kind {
        SubjectKind::Server => change.subject.parse::<ServerName>().ok().map(|it| link(&it)),
        SubjectKind::Agent => change.subject.parse::<AgentName>().ok().map(|it| link(&it)),
        SubjectKind::Check => change.subject.parse::<CheckName>().ok().map(|it| link(&it)),
        SubjectKind::Group | SubjectKind::Cloud => None,
    };
    linked.unwrap_or_else(|| name(change.subject))
}
