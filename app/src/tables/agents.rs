//! A list of agents: its columns, its order, and selecting all of it.

use leptos::prelude::*;
use leptos::task::spawn_local;
use roost_model::search::{AgentField, On, Term};
use roost_model::{Agent, AgentName, AgentSort, LabelKey, LabelSource, Page, Problem, Severity};

use crate::console::Console;
use crate::regroup::{Member, Selection};
use crate::url::PageState;
use crate::widgets::{Column, Icon, Sort, aged_badge, agent_tone, badge, link, link_or, tag};
use crate::{api, url};

pub fn key(agent: &Agent) -> AgentName {
    agent.name.clone()
}

pub fn columns() -> Vec<Column<Agent>> {
    let by = |sort: AgentSort, column: Column<Agent>| column.sorted_by(sort.as_str());
    vec![
        by(AgentSort::Name, Column::new("Name", |it: Agent| link(&it.name))).usually_ascending(),
        by(AgentSort::State, Column::new("State", |it: Agent| badges(&it))),
        by(
            AgentSort::Server,
            Column::new("Connected to", |it: Agent| link_or(it.server.as_ref(), "none")),
        ),
        by(AgentSort::Primary, Column::new("Primary", |it: Agent| link_or(it.primary(), "none"))),
        by(AgentSort::Group, Column::new("Group", |it: Agent| group(&it))),
        Column::new("Labels", |it: Agent| labels(&it, |_| true)).prose(),
        by(AgentSort::Version, Column::new("Version", |it: Agent| it.version)),
    ]
}

pub fn badges(agent: &Agent) -> AnyView {
    view! {
        <span class="cluster">
            {aged_badge(agent_tone(agent), agent.state.as_str(), Some(agent.since))}
            {agent.conflict.then(|| badge(Severity::Critical, "conflict"))}
            {agent.pinned.then(|| tag("pinned"))}
            {agent.ephemeral_ms.map(|_| tag("ephemeral"))}
        </span>
    }
    .into_any()
}

/// Its group, and whether it is pinned there.
pub fn group(agent: &Agent) -> AnyView {
    let pin = agent.is_group_pinned().then(|| {
        view! { <span class="tag" title="No rule moves it.">{Icon::Pin.view()} "pinned"</span> }
    });
    view! { <span class="cluster">{link_or(agent.group.as_ref(), "none")} {pin}</span> }.into_any()
}

/// The labels from the sources that are `wanted`. Each leads to the agents that share it.
pub fn labels(agent: &Agent, wanted: impl Fn(LabelSource) -> bool) -> AnyView {
    let label = |(key, value): (&LabelKey, &String)| {
        let source = agent.label_sources.get(key).copied().unwrap_or(LabelSource::Host);
        wanted(source).then(|| view! {
            <a class="tag name" href=url::agents(label_term(key, value)) data-source=source.as_str() title=origin(source)>
                {format!("{key}={value}")}
            </a>
        })
    };
    view! { <span class="cluster labels">{agent.labels.iter().filter_map(label).collect_view()}</span> }.into_any()
}

pub const fn origin(source: LabelSource) -> &'static str {
    match source {
        LabelSource::Host => "From the host",
        LabelSource::Token => "From the token",
        LabelSource::Operator => "From an operator",
    }
}

/// The term of a search that finds a label.
pub fn label_term(key: &LabelKey, value: &str) -> String {
    let on = On::<AgentField>::Label(key.to_string());
    Term { negated: false, on, values: vec![value.to_owned()] }.to_string()
}

/// The agents that `search` finds, in the order that the page's URL asks for.
pub fn path(search: &str, state: PageState) -> String {
    let keys: Vec<_> = AgentSort::ALL.iter().map(|sort| sort.as_str()).collect();
    Sort::of_page(state).applied_to(&url::with_query("agents", [("q", search)]), &keys)
}

/// The names of the agents that `search` finds, however many pages they fill.
pub async fn names_of_all(search: &str) -> Result<Vec<AgentName>, Problem> {
    let mut names = Vec::new();
    loop {
        let position = [("q", search), ("limit", "1000"), ("offset", &names.len().to_string())];
        let page: Page<Agent> = api::get(&url::with_query("agents", position)).await?;
        let is_last = page.items.is_empty() || names.len() + page.items.len() >= page.total;
        names.extend(page.items.into_iter().map(|agent| agent.name));
        if is_last {
            return Ok(names);
        }
    }
}

pub fn select_all(console: Console, selection: Selection, search: String) {
    spawn_local(async move {
        match names_of_all(&search).await {
            Ok(names) => selection.set(names.into_iter().map(Member::Agent), true),
            Err(problem) => console.toasts.show(problem),
        }
    });
}
