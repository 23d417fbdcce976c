//! What stands beside the picture of the past: what is not known of that moment, and what led up to it.

use std::time::Duration;

use leptos::prelude::*;
use roost_model::{Page, Severity, TimelineEntry, Uncertainty};

use super::playhead::Playhead;
use crate::regroup::Selection;
use crate::tables::{items, timeline};
use crate::widgets::{Card, Keyed, Loaded, Notice, localized, more, time_of_day};
use crate::{api, browser, url};

const LEAD_UP: Duration = Duration::from_mins(10);

#[component]
pub fn Uncertainties(playhead: Playhead) -> impl IntoView {
    let all = Memo::new(move |_| playhead.shown.read().as_ref().map(|it| it.uncertainty.clone()));
    let notice = |Uncertainty { summary, to, .. }| {
        view! {
            <Notice tone=Severity::Warning>
                <p role="status">{move || localized(&summary, to)}</p>
            </Notice>
        }
    };
    move || all.get().into_iter().flatten().map(notice).collect_view()
}

/// The end of the timeline, as it stood at the moment that is shown.
#[component]
pub fn LeadUp(playhead: Playhead) -> impl IntoView {
    let selection = Selection::current();
    // The bar that does this for the present has only actions besides, and so is not there.
    browser::on_shortcut(move |event| {
        if event.key() == "Escape" {
            selection.clear();
        }
    });
    let at = Memo::new(move |last| {
        let shown = playhead.shown.read().as_ref().map(|it| it.at);
        shown.or(last.copied()).unwrap_or_default()
    });
    let latest = api::query::<Page<TimelineEntry>>(move || {
        let (from, to) = ((at.get() - LEAD_UP).to_string(), at.get().to_string());
        url::with_query("timeline?limit=20", [("from", &*from), ("to", &to)])
    });
    let entry = |it: Signal<TimelineEntry>| {
        view! {
            <li>
                <p>
                    {move || timeline::sentence(&it.read())}
                    <small class="muted">{move || time_of_day(it.read().at)}</small>
                </p>
            </li>
        }
    };
    view! {
        <Card title="Just before" aside=move || move || more("Timeline", url::timeline_around(at.get()))>
            <Loaded query=latest let:page>
                <ol class="feed" aria-label="Just before" tabindex="0">
                    <Keyed items=items(page) key=timeline::key children=entry />
                </ol>
                <p class="padded muted" hidden={move || page.read().total > 0}>
                    "Nothing is on record for the ten minutes before."
                </p>
            </Loaded>
        </Card>
    }
}
