//! The incidents above the list of alerts: the open ones, or those with an alert that the search finds.

use leptos::prelude::*;
use roost_model::words::{count, number};
use roost_model::{Incident, Page};

use crate::actions::alerts::{Scope, own_alert_buttons};
use crate::api;
use crate::tables::alerts::{severity, summary};
use crate::tables::items;
use crate::url::{self, API, PageState};
use crate::widgets::{Card, Keyed, Loaded, Pointer, TableFoot, in_shown_order, relative};

/// So many leave room for the alerts below them, unless the URL asks for all.
const FIRST: usize = 5;
const MOST: usize = 1_000;

#[component]
pub fn Incidents() -> impl IntoView {
    let state = PageState::current();
    let limit = move || if state.text("incidents") == "all" { MOST } else { FIRST };
    let found = api::query::<Page<Incident>>(move || {
        let search = Some(state.text("q")).filter(|search| !search.trim().is_empty());
        url::with_query(
            "incidents",
            [("q", search.as_deref().unwrap_or("is:open")), ("limit", &limit().to_string())],
        )
    });
    let is_searched = move || !state.text("q").trim().is_empty();
    let resolved = move || {
        let href = state.href_with(&[("q", "is:resolved")]);
        (!is_searched()).then(|| view! { <a class="more" href=href>"Show resolved incidents"</a> })
    };
    let list = move |page: Signal<Page<Incident>>| {
        let more = move || {
            let total = page.read().total;
            let (wanted, words) = match limit() {
                FIRST => ("all", format!("Show all {}", number(total))),
                _ => ("", "Show fewer".to_owned()),
            };
            (total > FIRST).then(|| view! { <a class="more" href=state.href_with(&[("incidents", wanted)])>{words}</a> })
        };
        let (pointer, latest) = (Pointer::default(), items(page));
        let held = Memo::new(move |shown: Option<&Vec<Incident>>| {
            let (latest, is_held) = (latest.get(), pointer.is_over());
            match shown.filter(|_| is_held) {
                Some(shown) => in_shown_order(latest, shown, |it| it.id.to_string()),
                None => latest,
            }
        });
        view! {
            <p class="padded muted" hidden=move || page.read().total != 0>
                {move || if is_searched() { "No incident matches." } else { "No incident is open." }}
                " " {resolved}
            </p>
            <div hidden=move || page.read().total == 0>
                <ul
                    class="incidents"
                    on:pointerenter=move |event| pointer.arrive(&event)
                    on:pointermove=move |event| pointer.arrive(&event)
                    on:pointerleave=move |_| pointer.leave()
                >
                    <Keyed items=held key={|it: &Incident| it.id} children=entry />
                </ul>
                <TableFoot of=found.path()>{more} {resolved}</TableFoot>
            </div>
        }
    };
    view! {
        <Card title="Incidents">
            <Loaded query=found children=list />
        </Card>
    }
}

fn entry(incident: Signal<Incident>) -> impl IntoView {
    let id = incident.read_untracked().id;
    let is_acknowledged =
        Signal::derive(move || incident.with(|it| it.acknowledged_count == it.open_count));
    let topology = move |at: &str| {
        let Incident { agent_query, replay_query, .. } = incident.get();
        let agents = if at.is_empty() { agent_query } else { replay_query }.unwrap_or_default();
        url::with_query("/topology", [("at", at), ("q", &*agents)])
    };
    let headline = move || incident.with(|it| summary(it.kind, it.summary.clone(), it.opened_at));
    view! {
        <li>
            {move || incident.with(|it| severity(it.severity, it.resolved_at))}
            <div>
                <a class="headline" href=url::incident(id)>{headline}</a>
                <small>{move || standing(incident.get())}</small>
            </div>
            <div class="cluster">
                <span class="cluster" hidden=move || incident.read().resolved_at.is_some()>
                    {own_alert_buttons(Scope::Matching(format!("incident:{id}")), is_acknowledged, true, Signal::stored(Ok(())))}
                </span>
                <a class="button" href=move || topology("")>"Show on the topology"</a>
                <a class="button" href=move || topology(&incident.get().began_at.to_string())>"Replay its start"</a>
                <a class="button" href=format!("{API}/incident-report.html?incident={id}") download>"Incident report"</a>
            </div>
        </li>
    }
}

fn standing(it: Incident) -> impl IntoView {
    let all = count(it.alert_count, "alert");
    let mut words = match it.open_count {
        open if open == 0 || open == it.alert_count => all,
        // Only such an alert can outlast its incident.
        _ if it.resolved_at.is_some() => {
            format!("{all} · the one about the new master ends by itself")
        }
        open => format!("{} of {all} still open", number(open)),
    };
    for (some, word) in [(it.acknowledged_count, "acknowledged"), (it.silenced_count, "silenced")] {
        match some {
            0 => {}
            _ if some == it.open_count => words += &format!(" · {word}"),
            _ => words += &format!(" · {} {word}", number(some)),
        }
    }
    (
        words,
        " · began ",
        relative(it.began_at),
        it.resolved_at.map(|at| (" · resolved ", relative(at))),
    )
}
