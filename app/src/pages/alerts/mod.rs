//! The incidents and their alerts: what is wrong, since when, and whether anyone has taken it on.

mod detail;
mod incidents;
mod selection;

use leptos::prelude::*;
use roost_model::search::AlertField;
use roost_model::{Alert, AlertKind, CheckStatus, Page, SavedPage, words};

pub use self::detail::alert_page;
use self::incidents::Incidents;
use self::selection::Selection;
use crate::actions::alerts::{Scope, every_alert_button, own_alert_buttons};
use crate::api;
use crate::console::Console;
use crate::saved::{SavedSearches, TableViews};
use crate::tables::Listing;
use crate::tables::alerts::{about, severity, state, summary};
use crate::url::{self, PageState};
use crate::widgets::{
    Column, Empty, Filter, FilterMenu, Icon, Menu, PageHeader, SearchBox, check_search, relative,
    sentence_case, slots, sorted_page,
};

#[component]
pub fn AlertsPage() -> impl IntoView {
    let state = PageState::current();
    let found = api::query::<Page<Alert>>(move || {
        sorted_page::<Alert>(&url::with_query("alerts", [("q", &*state.text("q"))]), state)
    });
    let is_searching = Memo::new(move |_| !state.text("q").trim().is_empty());
    let empty = move || move || if is_searching.get() { no_match() } else { no_alerts() };

    let selection = Selection::new(found);
    let matches = Signal::derive(move || Scope::Matching(state.text("q")));
    let columns = move || columns(selection);
    let states = filters("is", ["open", "acknowledged", "silenced", "flapping", "resolved"]);
    let severities = [CheckStatus::Critical, CheckStatus::Warning, CheckStatus::Unknown];
    let severities = filters("severity", severities.map(CheckStatus::as_str));
    let is_kept = |kind: &&AlertKind| **kind != AlertKind::Test;
    let kinds = filters("kind", AlertKind::ALL.iter().filter(is_kept).map(|kind| kind.as_str()));

    view! {
        <PageHeader
            title="Alerts"
            about="Open alerts, and those that have resolved."
        />
        <div class="toolbar">
            <SearchBox
                check={check_search::<AlertField>}
                label="Search alerts"
                example="is:open severity:critical role=web"
            />
            <SavedSearches page=SavedPage::Alerts />
            <FilterMenu label="State" filters=states />
            <FilterMenu label="Severity" filters=severities />
            <FilterMenu label="Kind" filters=kinds />
            <Menu label="All matches">{every_alert_button(matches, true)}</Menu>
            <TableViews page=SavedPage::Alerts columns=slots(&columns()) />
        </div>
        <Incidents />
        <div class="card alerting">
            <Listing
                label="Alerts"
                query=found
                key={|it: &Alert| it.id}
                columns
                empty
                paged=true
                arranged=true />
        </div>
        {selection.bar()}
    }
}

fn filters(field: &str, words: impl IntoIterator<Item = &'static str>) -> Vec<Filter> {
    let filter = |word| Filter::new(format!("{field}:{word}"), sentence_case(word));
    words.into_iter().map(filter).collect()
}

fn columns(selection: Selection) -> Vec<Column<Alert>> {
    vec![
        Column::stable("Select", move |alert| selection.checkbox(alert))
            .checkboxes(move || selection.page_checkbox()),
        Column::new("Severity", |it: Alert| severity(it.severity, it.resolved_at))
            .sorted_by("severity"),
        Column::new("Summary", summary_and_link).sorted_by("summary").prose(),
        Column::new("About", |it: Alert| about(&it.subject)).sorted_by("kind"),
        Column::new("Opened", |it: Alert| relative(it.opened_at)).sorted_by("opened_at"),
        Column::new("State", state).sorted_by("resolved_at"),
        Column::stable("Actions", actions).actions(),
    ]
}

fn summary_and_link(alert: Alert) -> impl IntoView {
    let comments = (!alert.comments.is_empty())
        .then(|| format!(" · {}", words::count(alert.comments.len(), "comment")));
    view! {
        {summary(alert.subject.kind, alert.summary, alert.opened_at)}
        <small><a href=url::alert(alert.id)>"Who was told?"</a> {comments}</small>
    }
}

fn actions(alert: Signal<Alert>) -> impl IntoView {
    let scope = Scope::These(vec![alert.read_untracked().id]);
    let is_acknowledged = Signal::derive(move || alert.read().acknowledged.is_some());
    let console = Console::current();
    let possible = Signal::derive(move || console.own_alert(&alert.read()));
    view! {
        <span class="cluster" hidden=move || alert.read().resolved_at.is_some()>
            {own_alert_buttons(scope, is_acknowledged, false, possible)}
        </span>
    }
}

fn no_alerts() -> AnyView {
    view! {
        <Empty icon=Icon::Bell title="No alerts">
            <p>
                "An alert opens when a check fails several times in a row, an agent or a server \
                 goes down, or the master changes unexpectedly. Notification rules decide who \
                 is told."
            </p>
            <a class="button" href="/notifications">
                "Set up notifications"
            </a>
        </Empty>
    }
    .into_any()
}

fn no_match() -> AnyView {
    view! {
        <Empty icon=Icon::Bell title="No alert matches">
            <p>
                "A result must match every term. Mix text and agents' labels with the filters \
                 is:, severity:, kind:, agent:, check:, server:, group: and incident:."
            </p>
            <a class="button" href=url::ALERTS>
                "Show all alerts"
            </a>
        </Empty>
    }
    .into_any()
}
