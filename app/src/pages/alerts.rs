//! The alerts: what is wrong, since when, and whether anyone has taken it on.

use leptos::prelude::*;
use roost_model::search::AlertField;
use roost_model::{Alert, AlertKind, AlertSubject, CheckStatus, Page, SavedPage, Severity, Time};

use crate::actions::alerts::AcknowledgeButton;
use crate::api;
use crate::saved::{SavedSearches, TableViews};
use crate::tables::Listing;
use crate::url::{self, PageState};
use crate::widgets::{
    Column, Empty, Filter, FilterMenu, Icon, PageHeader, SearchBox, badge, check_search, link,
    localized, muted, relative, sentence_case, slots, sorted_page, state_badge, tag,
};

#[component]
pub fn AlertsPage() -> impl IntoView {
    let state = PageState::current();
    let found = api::query::<Page<Alert>>(move || {
        sorted_page::<Alert>(&url::with_query("alerts", [("q", &*state.text("q"))]), state)
    });
    let is_searching = Memo::new(move |_| !state.text("q").trim().is_empty());
    let empty = move || move || if is_searching.get() { no_match() } else { no_alerts() };

    let states = filters("is", ["open", "acknowledged", "silenced", "flapping", "resolved"]);
    let severities = [CheckStatus::Critical, CheckStatus::Warning, CheckStatus::Unknown];
    let severities = filters("severity", severities.map(CheckStatus::as_str));
    let is_kept = |kind: &&AlertKind| !matches!(kind, AlertKind::DatabaseLost | AlertKind::Test);
    let kinds = filters("kind", AlertKind::ALL.iter().filter(is_kept).map(|kind| kind.as_str()));

    view! {
        <PageHeader
            title="Alerts"
            about="What is wrong now, and what was."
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
            <TableViews page=SavedPage::Alerts columns=slots(&columns()) />
        </div>
        <div class="card alerting">
            <Listing
                label="Alerts"
                query=found
                key={|it: &Alert| it.id}
                columns
                empty
                paged=true
                arranged=true
            />
        </div>
    }
}

fn filters(field: &str, words: impl IntoIterator<Item = &'static str>) -> Vec<Filter> {
    let filter = |word| Filter::new(format!("{field}:{word}"), sentence_case(word));
    words.into_iter().map(filter).collect()
}

fn columns() -> Vec<Column<Alert>> {
    vec![
        Column::new("Severity", severity).sorted_by("severity"),
        Column::new("Summary", |it: Alert| summary(it.subject.kind, it.summary, it.opened_at))
            .sorted_by("summary")
            .prose(),
        Column::new("About", |it: Alert| about(&it.subject)).sorted_by("kind"),
        Column::new("Opened", |it: Alert| relative(it.opened_at)).sorted_by("opened_at"),
        Column::new("State", state).sorted_by("resolved_at"),
        Column::stable("Actions", |alert| view! { <AcknowledgeButton alert /> }).actions(),
    ]
}

/// What a check said comes from outside, and is shown as it came.
pub fn summary(kind: AlertKind, summary: String, at: Time) -> String {
    if kind == AlertKind::Check { summary } else { localized(&summary, at) }
}

/// What is over has no colour.
fn severity(alert: Alert) -> AnyView {
    match alert.resolved_at {
        Some(_) => tag(alert.severity.as_str()),
        None => state_badge(alert.severity, None),
    }
}

fn about(
    AlertSubject { agent, check, server, group, peer, destination, .. }: &AlertSubject,
) -> AnyView {
    let links = [
        check.as_ref().map(link),
        agent.as_ref().map(link),
        server.as_ref().map(link),
        group.as_ref().map(link),
        peer.as_ref().map(link),
        destination
            .clone()
            .map(|it| view! { <a class="name" href="/notifications">{it}</a> }.into_any()),
    ];
    match links.into_iter().flatten().collect::<Vec<_>>() {
        links if links.is_empty() => muted("the cloud"),
        links => view! { <span class="cluster">{links}</span> }.into_any(),
    }
}

fn state(alert: Alert) -> impl IntoView {
    let word = match alert.resolved_at {
        Some(at) => (badge(Severity::Ok, "resolved"), " ", relative(at)).into_any(),
        None if alert.flapping => ("open ", tag("flapping")).into_any(),
        None => "open".into_any(),
    };
    let acknowledged = alert
        .acknowledged
        .map(|it| view! { <small>"acknowledged by " {it.by} ", " {relative(it.at)}</small> });
    let silenced = alert.silenced_by.map(|window| {
        view! { <small>"silenced by " <a href="/maintenance">{window.to_string()}</a></small> }
    });
    (word, acknowledged, silenced)
}

fn no_alerts() -> AnyView {
    view! {
        <Empty icon=Icon::Bell title="No alerts">
            <p>
                "An alert opens when a check fails several times in a row, an agent or a server \
                 goes down, or the master changes unplanned. A notification rule says who is told."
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
                "Every term must hold. Mix text and agents' labels with the filters is:, \
                 severity:, kind:, agent:, check:, server: and group:."
            </p>
            <a class="button" href=url::ALERTS>
                "Show all alerts"
            </a>
        </Empty>
    }
    .into_any()
}
