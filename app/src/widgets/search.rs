//! The search box and its menus of filters. The search itself lives in the URL, as `q`.

use leptos::prelude::*;
use leptos::{ev, html};
use leptos_router::NavigateOptions;
use leptos_router::hooks::use_navigate;
use roost_model::search::{self, Search};
use roost_model::{Problem, Window};

use super::{Icon, Keyed, Menu, number};
use crate::browser;
use crate::url::PageState;

/// Refuses what is not a search with the filters of `F`.
pub fn check_search<F: search::Filter>(text: &str) -> Result<(), Problem> {
    Search::<F>::checked(text).map(drop)
}

/// Text and filters in one box. `/` puts the focus there.
#[component]
pub fn SearchBox(
    label: &'static str,
    example: &'static str,
    /// A search that fails this is explained, and not sent.
    check: fn(&str) -> Result<(), Problem>,
) -> impl IntoView {
    let state = PageState::current();
    let navigate = use_navigate();
    let input = NodeRef::<html::Input>::new();
    let mistake = RwSignal::new(None::<String>);
    let search = Memo::new(move |_| state.text("q"));

    // A link or the back button has changed the search. What is being typed is never overwritten.
    Effect::new(move || {
        _ = search.read();
        if let Some(input) = input.get().filter(|input| input.matches(":focus") != Ok(true)) {
            input.set_value(&search.read());
            mistake.set(None);
        }
    });
    browser::on_shortcut(move |event| {
        if let Some(input) = input.get_untracked().filter(|_| event.key() == "/") {
            event.prevent_default();
            _ = input.focus();
        }
    });
    let typed = move |event: ev::Event| {
        let text = event_target_value(&event);
        let problem = check(&text).err();
        if problem.is_none() {
            let options = NavigateOptions { replace: true, scroll: false, ..Default::default() };
            navigate(&state.href_with(&[("q", &text)]), options);
        }
        mistake.set(problem.map(|problem| problem.detail));
    };

    view! {
        <form class="search" role="search" on:submit=|event| event.prevent_default()>
            {Icon::Search.view()}
            <input
                node_ref=input
                type="search"
                name="q"
                value=search.get_untracked()
                placeholder=example
                autocomplete="off"
                autocapitalize="none"
                spellcheck="false"
                aria-label=label
                aria-invalid=move || mistake.read().is_some().to_string()
                on:input=typed
            />
            <kbd aria-hidden="true">"/"</kbd>
            {move || mistake.get().map(|mistake| view! { <p role="alert">{mistake}</p> })}
        </form>
    }
}

/// A term that a [`FilterMenu`] offers.
#[derive(Clone, PartialEq)]
pub struct Filter {
    pub term: String,
    pub words: String,
    pub count: Option<usize>,
}

impl Filter {
    pub fn new(term: String, words: impl ToString) -> Self {
        Self { term, words: words.to_string(), count: None }
    }
}

/// Puts terms into the search or takes them out, which also teaches the language.
#[component]
pub fn FilterMenu(
    label: &'static str,
    #[prop(into)] filters: Signal<Vec<Filter>>,
) -> impl IntoView {
    let state = PageState::current();
    let item = move |filter: Signal<Filter>| {
        let term = move || filter.read().term.clone();
        view! {
            <a
                href=move || state.href_with(&[("q", &toggled(&state.text("q"), &term()))])
                aria-current=move || without(&state.text("q"), &term()).map(|_| "true")
            >
                <span>{move || filter.get().words}</span>
                <small>{move || filter.read().count.map(number)}</small>
            </a>
        }
    };
    view! {
        <Menu label>
            <Keyed items=filters key={|filter: &Filter| filter.term.clone()} children=item />
            <small hidden=move || !filters.read().is_empty()>"None yet"</small>
        </Menu>
    }
}

/// `search` less `term`, if it has it.
fn without(search: &str, term: &str) -> Option<String> {
    let padded = format!(" {search} ");
    let (before, after) = padded.split_once(&format!(" {term} "))?;
    Some(format!("{before} {after}").trim().to_owned())
}

/// Two values of one filter would find nothing together, so a new term replaces its rival.
fn toggled(search: &str, term: &str) -> String {
    without(search, term).unwrap_or_else(|| {
        let field =
            |word: &'_ str| Some(word.trim_start_matches('-').split_once([':', '='])?.0.to_owned());
        let is_rival = |word: &&str| !word.contains('"') && field(word) == field(term);
        let kept = search.split(' ').filter(|word| !word.is_empty() && !is_rival(word));
        kept.chain([term]).collect::<Vec<_>>().join(" ")
    })
}

/// Chooses how far back the page looks, as `window` in the URL. Without a `default`, that is all
/// the way.
#[component]
pub fn WindowSwitch(#[prop(optional)] default: Option<Window>) -> impl IntoView {
    let state = PageState::current();
    let all = default.is_none().then_some(None);
    let option = move |window: Option<Window>| {
        let is_chosen = move || state.parsed("window").or(default) == window;
        view! {
            <a
                href=move || state.href_with(&[("window", window.map_or("", Window::as_str))])
                aria-current=move || is_chosen().then_some("true")
                data-noscroll=true
            >
                {super::sentence_case(window.map_or("all", Window::as_str))}
            </a>
        }
    };
    view! {
        <div class="segments" role="group" aria-label="How far back">
            {Window::ALL.iter().copied().map(Some).chain(all).map(option).collect_view()}
        </div>
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_filter_joins_leaves_or_replaces_its_rival() {
        assert_eq!(toggled("web", "group:east"), "web group:east");
        assert_eq!(toggled("group:east web", "group:east"), "web");
        assert_eq!(toggled("group:eastern web", "group:east"), "web group:east");
        assert_eq!(toggled("group:east env=prod", "-group:*"), "env=prod -group:*");
        assert_eq!(toggled(r#"a rack="row 4""#, r#"rack="row 4""#), "a");
    }
}
