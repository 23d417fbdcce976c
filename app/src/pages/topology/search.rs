//! The search on the topology: matches light up, and can be visited one by one or all selected.
//!
//! If it finds one agent, the view zooms to it. Enter visits the matches in turn.

use leptos::prelude::*;
use roost_model::search::AgentField;
use roost_model::{AgentName, AgentSets, Problem};

use super::canvas::Canvas;
use crate::api;
use crate::regroup::{Member, Selection};
use crate::url::{self, PageState};
use crate::widgets::{Button, SearchBox, check_search, number};

#[component]
pub fn Search(canvas: Canvas) -> impl IntoView {
    let (state, selection, source) = (PageState::current(), Selection::current(), canvas.source);
    let search = Memo::new(move |_| state.text("q").trim().to_owned());
    let (matches, problem) = (RwSignal::new(None::<Vec<AgentName>>), RwSignal::new(None));
    let is_answered = RwSignal::new(false);
    let visit = move |agent: AgentName| {
        canvas.reveal(agent);
        canvas.zoom_to_names();
    };

    // In an effect, so that the server does not put the name of every match into the first paint.
    Effect::new(move || {
        problem.set(None);
        if search.read().is_empty() {
            return matches.set(None);
        }
        // The last search's matches stay lit until the answer comes, but nothing acts on them.
        is_answered.set(false);
        let text = search.get();
        let path =
            move || url::with_query("topology/sets", [("at", &*source.moment()), ("q", &text)]);
        let found = untrack(|| api::query::<AgentSets>(path));
        Effect::new(move |is_revealed: Option<bool>| {
            problem.set(found.problem());
            let names = found
                .with(|found| found.sets.first().map(|it| it.agents.clone()).unwrap_or_default());
            let Some(names) = names.filter(|_| source.is_loaded()) else { return false };
            // Only a new search moves the view. A later answer to the same one does not.
            match &names[..] {
                _ if is_revealed == Some(true) => {}
                [only] => visit(only.clone()),
                [first, ..] => _ = canvas.reveal(first.clone()),
                [] => {}
            }
            matches.set(Some(names));
            is_answered.set(true);
            true
        });
    });
    Effect::new(move || {
        source.grown.track();
        let matches = matches.read();
        source.picture.write().set_matches(matches.as_deref().filter(|_| problem.read().is_none()));
    });

    let count = Memo::new(move |_| {
        matches.read().as_ref().map(Vec::len).filter(|_| problem.read().is_none())
    });
    let total = Memo::new(move |_| source.picture.read().total());
    let next = move || {
        let (matches, at) =
            (matches.get_untracked().unwrap_or_default(), canvas.cursor.get_untracked());
        // Until names are shown, the match at the cursor has not been seen.
        let is_far = canvas.look(|picture| picture.zoom_for_names()) > 1.1
            && canvas.zoom.get_untracked() <= 1.0;
        let is_next =
            |name: &&AgentName| Some(*name) > at.as_ref() || is_far && Some(*name) == at.as_ref();
        if let Some(agent) =
            matches.iter().find(is_next).or(matches.first()).filter(|_| is_answered.get_untracked())
        {
            visit(agent.clone());
        }
    };
    let any = move || match count.get() {
        _ if !is_answered.get() => Err(Problem::conflict("The search is still running.")),
        Some(1..) => Ok(()),
        _ => Err(Problem::conflict("No agent matches the search.")),
    };
    let select_all = move || {
        selection.set(matches.get_untracked().into_iter().flatten().map(Member::Agent), true)
    };

    view! {
        <span class="contents" on:submit=move |_| next()>
            <SearchBox check={check_search::<AgentField>} label="Search agents" example="env=prod web" />
        </span>
        {move || problem.get().map(|it: String| view! { <p class="fault" role="alert">{it}</p> })}
        <span class="cluster" hidden=move || count.get().is_none()>
            <span class="muted" role="status" aria-label="Matches">
                {move || format!("{} of {}", number(count.get().unwrap_or(0)), number(total.get()))}
            </span>
            <button type="button" class="button" data-repeats on:click=move |_| next()>
                "Next match"
            </button>
            <Button possible=any on_press=select_all>
                "Select matches"
            </Button>
        </span>
    }
}
