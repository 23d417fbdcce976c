//! What stands in the place of a query: a placeholder, the reason that it failed, or its answer.

use leptos::prelude::*;
use roost_model::Severity;

use super::{Empty, Icon, Item, Notice};
use crate::api::{FirstPaint, Query, State};

/// Draws its children once, from a signal that follows every later answer.
#[component]
pub fn Loaded<T: Item, V: IntoView + 'static>(
    query: Query<T>,
    children: impl Fn(Signal<T>) -> V + Send + 'static,
) -> impl IntoView {
    // Boxed, so that the wasm holds the code that redraws it only once.
    let draw: Box<dyn Fn() -> AnyView + Send> = Box::new(move || match query.state() {
        State::Ready(data) => untrack(|| children(data.into())).into_any(),
        State::Loading => placeholder(),
        State::Failed(problem) if problem.status == 404 => not_found(problem.detail),
        State::Failed(problem) => failure(problem.detail),
    });
    draw
}

fn placeholder() -> AnyView {
    view! { <p class="loading">"Loading…"</p> }.into_any()
}

fn failure(detail: String) -> AnyView {
    view! {
        <div class="padded" role="alert">
            <Notice tone=Severity::Critical>
                <p>{detail}</p>
            </Notice>
        </div>
    }
    .into_any()
}

pub fn not_found(detail: String) -> AnyView {
    FirstPaint::mark_not_found();
    view! {
        <Empty icon=Icon::Search title="Not found">
            <p>{detail}</p>
            <a class="button" href="/">
                "Go to the overview"
            </a>
        </Empty>
    }
    .into_any()
}
