//! The agents: search, filter, sort and page through them, and move or remove many at once.

mod availability;
mod checks;
mod detail;
mod host;
mod ledger;
mod refused;
mod why;

use leptos::prelude::*;
use roost_model::action::Action;
use roost_model::search::AgentField;
use roost_model::{Agent, AgentState, Group, LabelCount, Page, Problem, SavedPage, words};

pub use detail::{agent_page, failover_list};
pub use why::Why;

use crate::actions::agents::{AddAgentButton, NoAgents, remove_dialog};
use crate::actions::labels::labels_dialog;
use crate::api::{self, Query};
use crate::console::Console;
use crate::regroup::{Member, Selection, SelectionBar, agent_checkbox};
use crate::saved::{SavedSearches, TableViews};
use crate::tables::versions::Versions;
use crate::tables::{Listing, agents};
use crate::url::PageState;
use crate::widgets::{
    Button, Column, Empty, Filter, FilterMenu, Icon, Look, PageHeader, SearchBox, check_search,
    number, paged, slots,
};

#[component]
pub fn AgentsPage() -> impl IntoView {
    let console = Console::current();
    let selection = Selection::provide();
    let own = console.own_members();
    let all_own = move || own.permit(&selection.members());
    let state = PageState::current();
    let search = Memo::new(move |_| state.text("q"));
    let found =
        api::query::<Page<Agent>>(move || paged(&agents::path(&search.read(), state), state));
    let total = move || found.with(|page| page.total).unwrap_or(0);

    let columns = move || {
        let boxes = Column::stable("Select", move |agent: Signal<Agent>| {
            agent_checkbox(agent.get_untracked().name, selection)
        });
        let boxes = boxes.checkboxes(move || page_checkbox(found, selection));
        [boxes].into_iter().chain(agents::columns()).collect()
    };
    let empty = move || {
        if search.read().is_empty() && total() == 0 { NoAgents().into_any() } else { no_match() }
    };
    let anything_left = move || {
        let all_shown = found.with(|page| page.items.len() == page.total).unwrap_or(true);
        if all_shown && page_is_selected(found, selection) {
            return Err(Problem::conflict("Every agent that was found is selected."));
        }
        Ok(())
    };
    let remove =
        move || console.dialogs.open(remove_dialog, (selection.members().agents, Some(selection)));

    view! {
        <PageHeader
            title="Agents"
            about="Each agent is home on its primary, or away on another server of its failover \
                list."
        >
            <AddAgentButton />
        </PageHeader>
        <refused::RefusedAgents />
        <div class="toolbar">
            <SearchBox
                check={check_search::<AgentField>}
                label="Search agents"
                example="group:east server:east-1 env=prod web"
            />
            <SavedSearches page=SavedPage::Agents />
            <Filters />
            <p class="muted" aria-live="polite">
                {move || words::count(total(), "agent")}
            </p>
            <TableViews page=SavedPage::Agents columns=slots(&agents::columns()) />
        </div>
        <div class="card">
            <Listing
                label="Agents"
                query=found
                key=agents::key
                columns
                empty
                paged=true
                arranged=true
            />
        </div>
        <Versions />
        <SelectionBar>
            <Button
                needs=Action::EditAgents
                possible=all_own
                on_press=move || console.dialogs.open(labels_dialog, selection.members().agents)
            >
                "Labels…"
            </Button>
            <Button look=Look::Danger needs=Action::RemoveAgents on_press=remove>
                "Remove…"
            </Button>
            <Button
                look=Look::Quiet
                possible=anything_left
                on_press=move || agents::select_all(console, selection, search.get())
            >
                {move || format!("Select all {}", number(total()))}
            </Button>
        </SelectionBar>
    }
}

#[component]
fn Filters() -> impl IntoView {
    let groups = api::query::<Page<Group>>(|| "groups?limit=1000".into());
    let labels = api::query::<Page<LabelCount>>(|| "labels?limit=200".into());
    let states: Vec<_> =
        AgentState::ALL.iter().map(|state| Filter::new(format!("state:{state}"), state)).collect();
    let groups = move || {
        let groups = groups.with(|page| page.items.clone()).into_iter().flatten();
        groups
            .map(|it| Filter {
                count: Some(it.agent_count),
                ..Filter::new(format!("group:{}", it.name), it.name)
            })
            .chain([Filter::new("-group:*".into(), "No group")])
            .collect::<Vec<_>>()
    };
    let labels = move || {
        let labels = labels.with(|page| page.items.clone()).into_iter().flatten();
        labels
            .map(|LabelCount { key, value, agent_count }| Filter {
                term: agents::label_term(&key, &value),
                words: format!("{key}={value}"),
                count: Some(agent_count),
            })
            .collect::<Vec<_>>()
    };
    view! {
        <FilterMenu label="State" filters=states />
        <FilterMenu label="Group" filters=groups />
        <FilterMenu label="Label" filters=labels />
    }
}

fn no_match() -> AnyView {
    let fields = words::list(AgentField::ALL[..5].iter().map(|field| format!("{field}:")));
    view! {
        <Empty icon=Icon::Search title="No agent matches">
            <p>
                {format!(
                    "A result must match every term. Mix text, labels as key=value, and filters \
                     such as {fields}",
                )} " Put a minus before a term to exclude what it matches."
            </p>
            <a class="button" href="/agents">
                "Show all agents"
            </a>
        </Empty>
    }
    .into_any()
}

fn page_checkbox(found: Query<Page<Agent>>, selection: Selection) -> impl IntoView {
    view! {
        <input
            type="checkbox"
            aria-label="Select this page"
            prop:checked=move || page_is_selected(found, selection)
            on:change=move |event| selection.set(shown(found), event_target_checked(&event))
        />
    }
}

fn page_is_selected(found: Query<Page<Agent>>, selection: Selection) -> bool {
    shown(found).iter().all(|member| selection.has(member))
}

fn shown(found: Query<Page<Agent>>) -> Vec<Member> {
    let members =
        |page: &Page<Agent>| page.items.iter().map(agents::key).map(Member::Agent).collect();
    found.with(members).unwrap_or_default()
}
