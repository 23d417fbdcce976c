//! What stands in the place of a query: a placeholder, the reason that it failed, or its answer.

use leptos::prelude::*;
use roost_model::Severity;

use super::{Empty, Icon, Item, Notice, moment};
use crate::api::{Age, FirstPaint, Query, State};
use crate::console::Console;
use crate::feed::Feed;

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
    (out_of_date(query.age()), draw)
}

/// A note that dates the answer after it, and by its styles turns that grey.
fn out_of_date(age: Age) -> AnyView {
    let (since, feed) = (age.shown(), use_context::<Console>().map(|console| console.feed));
    // While the whole page is not live, the frame says so once for all.
    let since =
        Memo::new(move |_| since.get().filter(|_| feed.and_then(Feed::stale_since).is_none()));
    let note = |since| {
        view! {
            <p class="out-of-date" role="status">
                {format!("This could not be refreshed. It is as of {}.", moment(since))}
            </p>
        }
    };
    (move || since.get().map(note)).into_any()
}

pub fn placeholder() -> AnyView {
    view! { <p class="loading">"Loading…"</p> }.into_any()
}

pub fn failure(detail: String) -> AnyView {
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
