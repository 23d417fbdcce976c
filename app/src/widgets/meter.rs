//! Bars: one quantity against its limit, or a whole in its parts.

use leptos::prelude::*;
use roost_model::Severity;

use super::number;

/// `part` of `whole` as a CSS length, at most all of it.
pub fn percent(part: f64, whole: f64) -> String {
    let share = if whole > 0.0 { (part / whole).clamp(0.0, 1.0) } else { 0.0 };
    format!("{:.2}%", share * 100.0)
}

#[component]
pub fn Meter(
    #[prop(into)] label: String,
    #[prop(into)] value: Signal<u64>,
    #[prop(into)] limit: Signal<u64>,
    #[prop(into, default = Signal::stored(Severity::Note))] tone: Signal<Severity>,
) -> impl IntoView {
    // The limit first: the value may be a memo that is derived from it.
    let width = move || {
        let limit = limit.get();
        percent(value.get() as f64, limit as f64)
    };
    view! {
        <span
            class="meter"
            role="meter"
            aria-label=label
            aria-valuenow=move || limit.get().min(value.get())
            aria-valuemax=limit
        >
            <span
                data-tone=move || tone.get().as_str()
                style:width=width
            />
        </span>
    }
}

/// One part of a [`breakdown`].
pub struct Part {
    pub word: &'static str,
    pub count: usize,
    pub tone: Severity,
    pub href: Option<String>,
}

/// A bar of `parts`, over a legend that says the same in words.
pub fn breakdown(parts: impl IntoIterator<Item = Part>) -> AnyView {
    let (bar, legend): (Vec<_>, Vec<_>) = parts
        .into_iter()
        .map(|Part { word, count, tone, href }| {
            let tone = tone.as_str();
            let share = count.to_string();
            let segment = view! { <span data-tone=tone hidden=count == 0 style:flex-grow=share /> };
            let words = format!("{} {word}", number(count));
            let words = match href.filter(|_| count > 0) {
                Some(href) => view! { <a href=href>{words}</a> }.into_any(),
                None => words.into_any(),
            };
            (
                segment,
                view! {
                    <li data-tone=tone data-none=count == 0>
                        {words}
                    </li>
                },
            )
        })
        .unzip();
    view! {
        <div class="breakdown">
            <span class="meter" aria-hidden="true">
                {bar}
            </span>
            <ul class="legend">{legend}</ul>
        </div>
    }
    .into_any()
}
