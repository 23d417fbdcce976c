//! Availability as the rows of a report, and as the figures of one thing.

use leptos::prelude::*;
use roost_model::words::measured;
use roost_model::{AgentName, Availability, AvailabilityBy, CheckName, GroupName, ServerName};

use crate::widgets::{Column, fact, link, muted, name, tally};

pub fn columns(by: AvailabilityBy) -> Vec<Column<Availability>> {
    let subject = move |it: Signal<Availability>| {
        let Availability { name: text, removed, .. } = it.get_untracked();
        if removed {
            return view! { <span>{name(text)} " " {muted("removed")}</span> }.into_any();
        }
        let linked = match by {
            AvailabilityBy::Agent => text.parse::<AgentName>().ok().map(|it| link(&it)),
            AvailabilityBy::Group => text.parse::<GroupName>().ok().map(|it| link(&it)),
            AvailabilityBy::Server => text.parse::<ServerName>().ok().map(|it| link(&it)),
            AvailabilityBy::Check => text.parse::<CheckName>().ok().map(|it| link(&it)),
        };
        linked.unwrap_or_else(|| name(text))
    };
    vec![
        Column::stable("Name", subject).sorted_by("name").prose(),
        Column::new("Available", |it: Availability| percent(&it))
            .sorted_by("percent")
            .usually_ascending()
            .numeric(),
        Column::new("Down", |it: Availability| length(it.down_ms)).sorted_by("down_ms").numeric(),
        Column::new("Planned", |it: Availability| length(it.planned_ms))
            .sorted_by("planned_ms")
            .numeric(),
        Column::new("Unknown", |it: Availability| length(it.unknown_ms))
            .sorted_by("unknown_ms")
            .numeric(),
        Column::new("Outages", |it: Availability| tally(it.outage_count).into_any())
            .sorted_by("outage_count")
            .numeric(),
        Column::new("Longest", |it: Availability| length(it.longest_outage_ms))
            .sorted_by("longest_outage_ms")
            .numeric(),
    ]
}

pub fn figures(it: &Availability) -> AnyView {
    let figure = |term, value: AnyView| fact(term, view! { <span class="figure">{value}</span> });
    view! {
        <dl class="facts">
            {figure("Available", percent(it))} {figure("Down", length(it.down_ms))}
            {figure("Planned", length(it.planned_ms))} {figure("Unknown", length(it.unknown_ms))}
        </dl>
    }
    .into_any()
}

fn percent(it: &Availability) -> AnyView {
    it.percent_in_words().map_or_else(|| muted("not known"), IntoAny::into_any)
}

fn length(ms: u64) -> AnyView {
    if ms == 0 { muted("none") } else { measured(ms).into_any() }
}
