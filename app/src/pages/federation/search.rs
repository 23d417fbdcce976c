//! The search for an agent across all networks. Each network's finds show as soon as it answers.

use leptos::prelude::*;
use roost_model::search::AgentField;
use roost_model::{NetworkName, Page, Placement, Ranked, Severity, Sightings};

use crate::api::{self, Query, State};
use crate::url::{self, PageState};
use crate::widgets::{
    Card, Column, SearchBox, Table, badge, check_search, muted, name, number, state_badge,
};

type Found = (NetworkName, Placement);
type Asked = (NetworkName, Query<Page<Sightings>>);

#[component]
pub fn AgentSearch(networks: Vec<NetworkName>, is_live: RwSignal<bool>) -> impl IntoView {
    let state = PageState::current();
    let search = Memo::new(move |_| state.text("q"));
    let is_wanted = Memo::new(move |_| is_live.get() && !search.read().trim().is_empty());
    view! {
        <div class="toolbar federation-search">
            <SearchBox
                check={check_search::<AgentField>}
                label="Search all networks for an agent"
                example="Find an agent in any network: web-01, role=db, state:down"
            />
        </div>
        {move || is_wanted.get().then(|| untrack(|| finds(networks.clone(), search)))}
    }
}

fn finds(networks: Vec<NetworkName>, search: Memo<String>) -> impl IntoView {
    let ask = |network: NetworkName| {
        let which = network.to_string();
        let path = move || {
            url::with_query("federation/agents", [("network", &*which), ("q", &search.get())])
        };
        (network, api::polled(path))
    };
    let asked = StoredValue::new(networks.into_iter().map(ask).collect::<Vec<Asked>>());
    let rows = move || {
        let mut rows = Vec::new();
        for (network, query) in asked.get_value() {
            let sightings = query.with(|page| page.items.clone()).unwrap_or_default();
            let agents = sightings.into_iter().flat_map(|it| it.agents.items);
            rows.extend(agents.map(|agent| (network.clone(), agent)));
        }
        rows
    };
    let or_none = |it: Option<String>| it.map_or_else(|| muted("none"), name);
    let columns = vec![
        Column::new("Agent", |(_, it): Found| name(it.name)).ranked(|it| it.1.name.rank()).prose(),
        Column::new("Network", |(network, _): Found| name(network)).ranked(|it| it.0.rank()),
        Column::new("State", |(_, it): Found| state_badge(it.state, None))
            .ranked(|it| it.1.state.rank()),
        Column::stable("Connected to", move |row: Signal<Found>| {
            move || or_none(row.get().1.server.map(|it| it.to_string()))
        })
        .ranked(|it| it.1.server.rank()),
        Column::stable("Group", move |row: Signal<Found>| {
            move || or_none(row.get().1.group.map(|it| it.to_string()))
        })
        .ranked(|it| it.1.group.rank()),
    ];
    view! {
        <Card title="Agents found">
            <ul class="padded status-counts sightings" aria-live="polite">
                {move || asked.get_value().into_iter().map(tally).collect_view()}
            </ul>
            <Table
                label="Agents found"
                rows
                key={|(network, it): &Found| format!("{network}/{}", it.name)}
                columns
            />
        </Card>
    }
}

/// How many one network has found, or why it has not said.
fn tally((network, query): Asked) -> impl IntoView {
    let failed = |why: String| (badge(Severity::Critical, "not searched"), muted(why)).into_any();
    let said = match query.state() {
        State::Loading => muted("asking…"),
        State::Failed(problem) => failed(problem.detail),
        State::Ready(page) => match page.get().items.pop() {
            Some(Sightings { failure: Some(why), .. }) => failed(why),
            Some(Sightings { agents: Page { items, total }, .. }) if items.len() < total => {
                muted(format!("{} found; the first {} are listed", number(total), items.len()))
            }
            found => muted(format!("{} found", number(found.map_or(0, |it| it.agents.total)))),
        },
    };
    view! { <li>{name(network)} " " {said}</li> }
}
