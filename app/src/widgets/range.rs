//! The choice of a range of time, as people type it or as the last hour, day or week. The URL holds it.

use leptos::ev::SubmitEvent;
use leptos::prelude::*;
use leptos_router::NavigateOptions;
use leptos_router::hooks::use_navigate;
use roost_model::Window;

use super::{Fields, chosen_zone, moment, sentence_case};
use crate::url::{self, PageState};

/// The range that the URL asks for, as a query string for the API.
pub fn range_query(state: PageState) -> Memo<String> {
    Memo::new(move |_| {
        let given = ["from", "to", "window", "zone"].map(|key| (key, state.text(key)));
        url::with_query("", given.iter().map(|(key, value)| (*key, value.as_str())))
    })
}

/// The server reads the times, in the zone that the page shows.
#[component]
pub fn RangeForm() -> impl IntoView {
    let (state, navigate) = (PageState::current(), use_navigate());
    let show = move |event: SubmitEvent| {
        event.prevent_default();
        let Some(fields) = Fields::of(&event_target(&event)) else { return };
        let [from, to] = ["from", "to"].map(|it| fields.verbatim(it));
        let href =
            state.href_with(&[("from", from.trim()), ("to", to.trim()), ("zone", &chosen_zone())]);
        navigate(&href, NavigateOptions { scroll: false, ..Default::default() });
    };
    let end = move |key: &'static str, example: &'static str| {
        let given = Memo::new(move |_| {
            let text = state.text(key);
            url::exact_time(&text).map_or(text, moment)
        });
        view! {
            <label class="field">
                {sentence_case(key)}
                <input name=key placeholder=example autocomplete="off" value=given.get_untracked() prop:value=given />
            </label>
        }
    };
    let choose_window = move |it: &Window| {
        let it = *it;
        let href = move || {
            state.href_with(&[("window", it.as_str()), ("from", ""), ("to", ""), ("zone", "")])
        };
        let is_chosen = move || {
            state.text("from").is_empty() && state.parsed("window").unwrap_or(Window::Day) == it
        };
        segment(it.to_string(), href, is_chosen)
    };
    view! {
        <form class="range-form" aria-label="Range" on:submit=show>
            {end("from", "03:12 or 2h ago")}
            {end("to", "now")}
            <button class="button">"Show"</button>
        </form>
        <div class="segments" role="group" aria-label="How far back">
            {Window::ALL.iter().map(choose_window).collect_view()}
        </div>
    }
}

/// One of a row of alternatives, each of which is a link.
pub fn segment(
    word: String,
    href: impl Fn() -> String + Send + Sync + 'static,
    is_chosen: impl Fn() -> bool + Send + Sync + 'static,
) -> AnyView {
    view! {
        <a href=href aria-current=move || is_chosen().then_some("true") data-noscroll=true>
            {sentence_case(&word)}
        </a>
    }
    .into_any()
}
