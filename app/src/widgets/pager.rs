//! Pages of a long list, with the position kept in the URL.

use leptos::prelude::*;
use leptos_router::NavigateOptions;
use leptos_router::hooks::use_navigate;

use super::{Icon, number};
use crate::url::PageState;

pub const PAGE: usize = 50;

/// `path` with the limit and the offset of the page that the URL asks for.
pub fn paged(path: &str, state: PageState) -> String {
    let separator = if path.contains('?') { '&' } else { '?' };
    format!("{path}{separator}limit={PAGE}&offset={}", offset(state))
}

/// Where the place in a long list is kept.
#[derive(Clone, Copy)]
pub enum Position {
    InUrl(PageState),
    /// For a list in a dialog, which has no URL.
    Own(RwSignal<usize>),
}

impl From<PageState> for Position {
    fn from(state: PageState) -> Self {
        Self::InUrl(state)
    }
}

impl Position {
    pub fn offset(self) -> usize {
        match self {
            Self::InUrl(state) => offset(state),
            Self::Own(offset) => offset.get(),
        }
    }

    /// The link or the button that leads `to` another page, if there is one.
    fn step(self, words: &'static str, to: Signal<Option<usize>>) -> AnyView {
        let is_disabled = move || to.get().is_none().then_some("true");
        match self {
            Self::InUrl(state) => view! {
                <a class="button" role="link" href=move || to.get().map(|to| href(state, to)) aria-disabled=is_disabled>
                    {words}
                </a>
            }
            .into_any(),
            Self::Own(offset) => {
                let go = move |_| _ = to.get_untracked().map(|to| offset.set(to));
                view! {
                    <button type="button" class="button" data-repeats aria-disabled=is_disabled on:click=go>
                        {words}
                    </button>
                }
                .into_any()
            }
        }
    }
}

/// Those of `all` that are on the present page.
pub fn on_page<T>(all: Vec<T>, position: impl Into<Position>) -> Vec<T> {
    all.into_iter().skip(position.into().offset()).take(PAGE).collect()
}

fn offset(state: PageState) -> usize {
    // The API counts in 32 bits, and so does the browser: leave room to add a page.
    state.parsed::<i32>("offset").and_then(|offset| offset.try_into().ok()).unwrap_or(0)
}

fn href(state: PageState, offset: usize) -> String {
    state.href_with(&[("offset", &if offset == 0 { String::new() } else { offset.to_string() })])
}

#[component]
pub fn Pager(
    #[prop(into)] total: Signal<usize>,
    #[prop(default = PageState::current().into())] position: Position,
) -> impl IntoView {
    let total = Memo::new(move |_| total.get());
    let last_page = move || total.get().saturating_sub(1) / PAGE * PAGE;
    let offset = move || position.offset();
    let previous = move || (offset() > 0).then(|| offset().saturating_sub(PAGE).min(last_page()));
    let next = move || Some(offset() + PAGE).filter(|next| *next < total.get());
    let range = move || match (offset(), total.get()) {
        (offset, total) if offset >= total => format!("{} in all", number(total)),
        (offset, total) => {
            let last = total.min(offset + PAGE);
            format!("{}–{} of {}", number(offset + 1), number(last), number(total))
        }
    };

    // A list that has shrunk goes to its last page. This does not follow the offset, since just after
    // the URL has changed, the total is still that of the list before.
    let navigate = use_navigate();
    Effect::new(move || {
        let (total, last_page) = (total.get(), last_page());
        untrack(|| match position {
            _ if offset() == 0 || offset() < total => {}
            Position::InUrl(state) => {
                let options =
                    NavigateOptions { replace: true, scroll: false, ..Default::default() };
                navigate(&href(state, last_page), options);
            }
            Position::Own(offset) => offset.set(last_page),
        });
    });

    view! {
        <nav class="pager" aria-label="Pages" hidden=move || previous().or(next()).is_none()>
            <span>{range}</span>
            {position.step("Previous", Signal::derive(previous))}
            {position.step("Next", Signal::derive(next))}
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
