//! The timeline: the bands and the entries of one range of time. The URL holds the range and the search.

mod range;
mod zoom;

use leptos::prelude::*;
use roost_model::search::TimelineField;
use roost_model::{EntryType, Page, TimelineBands, TimelineEntry};

use self::range::Range;
use self::zoom::{ZoomButtons, Zoomable};
use crate::api;
use crate::tables::{Listing, timeline};
use crate::url::{self, PageState};
use crate::widgets::{
    Column, Empty, Filter, FilterMenu, Icon, IncidentReportMenu, Loaded, PageHeader, RangeForm,
    SearchBox, check_search, range_query, sentence_case, sorted_page,
};

const TYPES: [EntryType; 5] = [
    EntryType::Event,
    EntryType::Move,
    EntryType::Alert,
    EntryType::Notification,
    EntryType::Window,
];

#[component]
pub fn TimelinePage() -> impl IntoView {
    let state = PageState::current();
    let asked = range_query(state);
    let path = move |route: &str| {
        url::with_query(&format!("{route}{}", asked.get()), [("q", &*state.text("q"))])
    };
    let bands = api::query::<TimelineBands>(move || path("timeline/bands"));
    let entries = api::query::<Page<TimelineEntry>>(move || {
        sorted_page::<TimelineEntry>(&path("timeline"), state)
    });
    let range = Range::start(Signal::derive(move || bands.with(|it| (it.from, it.to))));
    let types =
        Vec::from(TYPES.map(|it| Filter::new(format!("type:{it}"), sentence_case(it.as_str()))));
    let search = Signal::derive(move || state.text("q"));

    view! {
        <PageHeader title="Timeline" about="Everything that happened in a range of time. Drag across the bands to zoom.">
            <IncidentReportMenu query=asked />
        </PageHeader>
        <div class="toolbar">
            <SearchBox
                check={check_search::<TimelineField>}
                label="Search the timeline"
                example="server:east-1 -type:notification"
            />
            <FilterMenu label="Type" filters=types />
            <RangeForm />
        </div>
        <section class="card" aria-label="Bands">
            <header>
                <h2>"State over time"</h2>
                <ZoomButtons range />
            </header>
            <Loaded query=bands let:bands>
                <Zoomable range>{move || timeline::chart(bands.get(), true)}</Zoomable>
            </Loaded>
        </section>
        // A range that is refused is explained once, above.
        <div class="card" hidden=move || bands.problem().is_some()>
            <Listing
                label="Timeline"
                query=entries
                key=timeline::key
                columns=move || sortable(timeline::columns(search))
                empty=nothing_happened
                paged=true
            />
        </div>
    }
}

fn sortable(columns: Vec<Column<TimelineEntry>>) -> Vec<Column<TimelineEntry>> {
    let mut keys = ["at", "kind", "summary", "actor"].into_iter();
    let sorted = |column: Column<TimelineEntry>| match keys.next() {
        Some("at") => column.sorted_by("at").usually_descending(),
        Some(key) => column.sorted_by(key),
        None => column,
    };
    columns.into_iter().map(sorted).collect()
}

fn nothing_happened() -> impl IntoView {
    view! {
        <Empty icon=Icon::Clock title="Nothing is on record">
            <p>
                "Choose a longer range, or search for less. Mix text and labels with the filters type:, \
                 kind:, actor:, server:, agent:, group:, check: and cause:."
            </p>
        </Empty>
    }
}
