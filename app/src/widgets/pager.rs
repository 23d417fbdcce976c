//! Pages of a long list, with the position kept in the URL.

use leptos::prelude::*;

use super::{Icon, number};
use crate::url::PageState;

const PAGE: usize = 50;

/// `path` with the limit and the offset of the page that the URL asks for.
pub fn paged(path: &str, state: PageState) -> String {
    let separator = if path.contains('?') { '&' } else { '?' };
    format!("{path}{separator}limit={PAGE}&offset={}", offset(state))
}

/// Those of `all` that are on the page that the URL asks for.
pub fn on_page<T>(all: Vec<T>, state: PageState) -> Vec<T> {
    all.into_iter().skip(offset(state)).take(PAGE).collect()
}

fn offset(state: PageState) -> usize {
    // The API counts in 32 bits, and so does the browser: leave room to add a page.
    state.parsed::<i32>("offset").and_then(|offset| offset.try_into().ok()).unwrap_or(0)
}

#[component]
pub fn Pager(#[prop(into)] total: Signal<usize>) -> impl IntoView {
    let state = PageState::current();
    let last_page = move || total.get().saturating_sub(1) / PAGE * PAGE;
    let previous =
        move || (offset(state) > 0).then(|| offset(state).saturating_sub(PAGE).min(last_page()));
    let next = move || Some(offset(state) + PAGE).filter(|next| *next < total.get());
    let range = move || match (offset(state), total.get()) {
        (offset, total) if offset >= total => format!("Past the last of {}", number(total)),
        (offset, total) => {
            let last = total.min(offset + PAGE);
            format!("{}–{} of {}", number(offset + 1), number(last), number(total))
        }
    };
    let link = move |words: &'static str, to: Signal<Option<usize>>| {
        let href = move || to.get().map(|to| state.href_with(&[("offset", &to.to_string())]));
        view! {
            <a class="button" role="link" href=href aria-disabled=move || to.get().is_none().then_some("true")>
                {words}
            </a>
        }
    };

    view! {
        <nav class="pager" aria-label="Pages" hidden=move || previous().or(next()).is_none()>
            <span>{range}</span>
            {link("Previous", Signal::derive(previous))}
            {link("Next", Signal::derive(next))}
        </nav>
    }
}

/// What stands below a table: the way to have it as a file, after any children.
#[component]
pub fn TableFoot(
    /// The path of its list in the API.
    #[prop(into)]
    of: Signal<String>,
    #[prop(optional)] children: Option<Children>,
) -> impl IntoView {
    view! {
        <div class="table-foot">
            {children.map(|children| children())}
            <a href=move || crate::url::csv(&of.read()) download>
                {Icon::Download.view()}
                "Export CSV"
            </a>
        </div>
    }
}
