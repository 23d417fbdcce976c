//! Availability: how much of a range of time each agent, group, server or check was up.

use leptos::prelude::*;
use roost_model::search::AgentField;
use roost_model::{Availability, AvailabilityBy, AvailabilityReport, Blackout, Severity};

use crate::api;
use crate::tables::availability::{columns, figures};
use crate::tables::nothing;
use crate::url::{self, PageState};
use crate::widgets::{
    IncidentReportMenu, Loaded, Notice, PageHeader, Pager, RangeForm, SearchBox, Table, TableFoot,
    check_search, localized, moment, range_query, segment, sorted_page,
};

/// How many blackouts are named above the table.
const BLACKOUTS_SHOWN: usize = 3;

#[component]
pub fn AvailabilityPage() -> impl IntoView {
    let state = PageState::current();
    let by = Memo::new(move |_| state.parsed("by").unwrap_or(AvailabilityBy::Agent));
    let range = range_query(state);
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
            {move || summary(&report.read(), by.get())}
            {table}
            <TableFoot of=query.path()>
                <Pager total=move || report.read().total />
            </TableFoot>
        }
    };

    view! {
        <PageHeader
            title="Availability"
            about="Planned maintenance and time with no data do not count as downtime."
        >
            <IncidentReportMenu query=range />
        </PageHeader>
        <div class="toolbar">
            <SearchBox check={check_search::<AgentField>} label="Count only these agents" example="group:east env=prod" />
            <div class="segments" role="group" aria-label="Rows">
                {AvailabilityBy::ALL.iter().map(choose_rows).collect_view()}
            </div>
        </div>
        <div class="toolbar">
            <RangeForm />
        </div>
        <div class="card">
            <Loaded query children=body />
        </div>
    }
}

fn summary(
    AvailabilityReport { coverage, overall, blackouts, .. }: &AvailabilityReport,
    by: AvailabilityBy,
) -> AnyView {
    let cut = if coverage.note.is_some() { " The rest of the range is not on record." } else { "" };
    let range = format!("From {} to {}.{cut}", moment(coverage.from), moment(coverage.to));
    let sums =
        format!("These times are summed over all {by}s. {}", by.remark().unwrap_or_default());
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
            <p class="note">{range} " " {sums}</p>
            {notice}
        </div>
    }
    .into_any()
}
