//! A list of agents: its columns, its order, and selecting all of it.

use leptos::prelude::*;
use leptos::task::spawn_local;
use roost_model::search::{AgentField, On, Term};
use roost_model::{Agent, AgentName, AgentSort, LabelKey, Labels, Page, Severity};

use crate::console::Console;
use crate::regroup::{Member, Selection};
use crate::url::PageState;
use crate::widgets::{Column, badge, link, link_or, standing, tag};
use crate::{api, url};

pub fn key(agent: &Agent) -> AgentName {
    agent.name.clone()
}

pub fn columns() -> Vec<Column<Agent>> {
    let by = |sort: AgentSort, column: Column<Agent>| column.sorted_by(sort.as_str());
    vec![
        by(AgentSort::Name, Column::new("Name", |it: Agent| link(&it.name))),
        by(AgentSort::State, Column::new("State", |it: Agent| badges(&it))),
        by(
            AgentSort::Server,
            Column::new("Connected to", |it: Agent| link_or(it.server.as_ref(), "none")),
        ),
        by(AgentSort::Primary, Column::new("Primary", |it: Agent| link_or(it.primary(), "none"))),
        by(AgentSort::Group, Column::new("Group", |it: Agent| link_or(it.group.as_ref(), "none"))),
        Column::new("Labels", |it: Agent| labels(&it.labels)).prose(),
        by(AgentSort::Version, Column::new("Version", |it: Agent| it.version)),
    ]
}

pub fn badges(agent: &Agent) -> AnyView {
    view! {
        <span class="cluster">
            {standing(agent.state, Some(agent.since))}
            {agent.conflict.then(|| badge(Severity::Critical, "conflict"))}
            {agent.pinned.then(|| tag("pinned"))}
        </span>
    }
    .into_any()
}

/// Each label leads to the agents that share it.
pub fn labels(labels: &Labels) -> AnyView {
    let label = |(key, value): (&LabelKey, &String)| {
        view! {
            <a class="tag name" href=url::agents(label_term(key, value))>
                {format!("{key}={value}")}
            </a>
        }
    };
    view! { <span class="cluster labels">{labels.iter().map(label).collect_view()}</span> }
        .into_any()
}

/// The term of a search that finds a label.
pub fn label_term(key: &LabelKey, value: &str) -> String {
    let on = On::<AgentField>::Label(key.to_string());
    Term { negated: false, on, values: vec![value.to_owned()] }.to_string()
}

/// The agents that `search` finds, in the order that the page's URL asks for.
pub fn path(search: &str, state: PageState) -> String {
    let sort = state.parsed("sort").map_or("", AgentSort::as_str);
    let descending = if state.parsed("descending") == Some(true) { "true" } else { "" };
    url::with_query("agents", [("q", search), ("sort", sort), ("descending", descending)])
}

/// Selects every agent that `search` finds, however many pages they fill.
pub fn select_all(console: Console, selection: Selection, search: String) {
    spawn_local(async move {
        let mut offset = 0;
        loop {
            let position = [("q", &*search), ("limit", "1000"), ("offset", &offset.to_string())];
            let page = match api::get::<Page<Agent>>(&url::with_query("agents", position)).await {
                Ok(page) if page.items.is_empty() => return,
                Ok(page) => page,
                Err(problem) => return console.toasts.show(problem),
            };
            offset += page.items.len();
            selection.set(page.items.into_iter().map(|agent| Member::Agent(agent.name)), true);
        }
    });
}
