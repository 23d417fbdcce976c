//! The partition events: who changed what, from what to what, and why.

mod detail;

use leptos::prelude::*;
use roost_model::search::EventField;
use roost_model::{Event, EventKind, Page, SavedPage, Window};

pub use detail::event_page;

use crate::actions::events::PurgeButton;
use crate::actions::pacing::RebalanceButton;
use crate::api;
use crate::console::Console;
use crate::saved::{SavedSearches, TableViews};
use crate::tables::{Listing, events};
use crate::url::{self, PageState};
use crate::widgets::{
    Empty, Filter, FilterMenu, Icon, PageHeader, SearchBox, WindowSwitch, check_search,
    sentence_case, slots, sorted_page,
};

#[component]
pub fn EventsPage() -> impl IntoView {
    let console = Console::current();
    let state = PageState::current();
    let found = api::query::<Page<Event>>(move || {
        let since =
            state.parsed("window").map(|it: Window| (console.now() - it.length()).to_string());
        let filters = [("q", &*state.text("q")), ("since", &since.unwrap_or_default())];
        sorted_page::<Event>(&url::with_query("events", filters), state)
    });
    let filter =
        |kind: &EventKind| Filter::new(format!("kind:{kind}"), sentence_case(kind.as_str()));
    let kinds: Vec<_> = EventKind::ALL.iter().map(filter).collect();

    view! {
        <PageHeader
            title="Partition Events"
            about="Every change to servers, groups, failover lists, checks and access."
        >
            <a class="button" href=format!("{}/audit.jsonl", url::API) download>
                {Icon::Download.view()}
                "Export audit trail"
            </a>
            <PurgeButton />
            <RebalanceButton />
        </PageHeader>
        <div class="toolbar">
            <SearchBox
                check={check_search::<EventField>}
                label="Search events"
                example="server:east-1 actor:alice upgrade"
            />
            <SavedSearches page=SavedPage::Events />
            <FilterMenu label="Kind" filters=kinds />
            <WindowSwitch />
            <TableViews page=SavedPage::Events columns=slots(&events::columns()) />
        </div>
        <div class="card">
            <Listing
                label="Partition events"
                query=found
                key=events::key
                columns=events::columns
                empty=no_match
                paged=true
                arranged=true
            />
        </div>
    }
}

fn no_match() -> impl IntoView {
    view! {
        <Empty icon=Icon::Log title="No event matches">
            <p>
                "A result must match every term. Mix text with the filters kind:, actor:, \
                 by:, server:, agent:, group: and check:."
            </p>
            <a class="button" href="/events">
                "Show all events"
            </a>
        </Empty>
    }
}
