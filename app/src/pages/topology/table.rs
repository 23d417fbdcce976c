//! The picture as a table, with the same facts, for a screen reader and for anyone who would rather read.

use leptos::prelude::*;
use roost_model::AgentName;
use roost_picture::{ListOrder, Listed};

use super::canvas::Canvas;
use crate::regroup::{Selection, agent_checkbox};
use crate::tables::nothing;
use crate::url::{self, PageState};
use crate::widgets::{
    Column, PAGE, Pager, Position, Sort, Table, TableFoot, link, link_or, state_badge,
};

pub const PARAMETER: &str = "table";

#[component]
pub fn MarkTable(canvas: Canvas) -> impl IntoView {
    let (state, selection, colours) = (PageState::current(), Selection::current(), canvas.colours);
    let page = Memo::new(move |_| {
        let (key, descending) = Sort::of_page(state).order().unwrap_or_default();
        let by = match &*key {
            "state" => ListOrder::State,
            "server" => ListOrder::Server,
            "primary" => ListOrder::Primary,
            "group" => ListOrder::Group,
            "colour" => ListOrder::Colour,
            _ => ListOrder::Name,
        };
        canvas.source.picture.read().list((by, descending), Position::from(state).offset(), PAGE)
    });
    let checkbox =
        move |agent: Signal<Listed>| agent_checkbox(agent.get_untracked().name, selection);
    let columns = move || {
        let value = move |agent: Signal<Listed>| move || colours.words_for(agent.get().set);
        let mut columns = vec![
            Column::stable("Select", checkbox)
                .checkboxes(|| view! { <span class="unseen">"Select"</span> }),
            Column::new("Name", |it: Listed| link(&it.name)).sorted_by("name").usually_ascending(),
            Column::new("State", |it: Listed| state_badge(it.place.state, None)).sorted_by("state"),
            Column::new("Connected to", |it: Listed| link_or(it.place.server.as_ref(), "none"))
                .sorted_by("server"),
            Column::new("Primary", |it: Listed| link_or(it.place.primary.as_ref(), "none"))
                .sorted_by("primary"),
            Column::new("Group", |it: Listed| link_or(it.place.group.as_ref(), "none"))
                .sorted_by("group"),
        ];
        columns.extend(
            colours.title().map(|_| Column::stable("Coloured as", value).sorted_by("colour")),
        );
        columns
    };
    let table = move || {
        let columns = columns();
        untrack(|| {
            view! {
                <Table
                    label="Agents in the topology"
                    rows=move || page.get().0
                    key={|it: &Listed| -> AgentName { it.name.clone() }}
                    columns
                    empty=nothing("No agent is shown.")
                    paged=true
                />
            }
        })
    };
    view! {
        <div class="card">
            {table} <TableFoot of=move || url::with_query("agents", [("q", &*state.text("q"))])>
                <Pager total=move || page.read().1 />
            </TableFoot>
        </div>
    }
}
