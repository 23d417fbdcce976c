//! The commands: what was asked of this cloud's agents, from here or from another site.

mod detail;

use leptos::prelude::*;
use roost_model::{CommandSummary, Page, Severity};

pub use detail::command_page;

use crate::actions::commands::SendButton;
use crate::actions::commands::progress::standing;
use crate::api;
use crate::tables::Listing;
use crate::tables::checks::{status_parts, total};
use crate::url::PageState;
use crate::widgets::{
    Column, Command, Empty, Icon, PageHeader, Part, breakdown, name, number, relative, sorted_page,
};

#[component]
pub fn CommandsPage() -> impl IntoView {
    let state = PageState::current();
    let commands = api::polled::<Page<CommandSummary>>(move || {
        sorted_page::<CommandSummary>("commands", state)
    });
    let columns = || {
        vec![
            Column::new("When", |it: CommandSummary| relative(it.at))
                .sorted_by("at")
                .usually_descending(),
            Column::new("Command", what).sorted_by("action"),
            Column::new("To", |it: CommandSummary| it.to).sorted_by("to").prose(),
            Column::new("Sent by", sender).sorted_by("by"),
            Column::new("State", |it: CommandSummary| state_badge(&it)),
            Column::new("Answered", |it: CommandSummary| {
                format!("{} of {}", number(total(it.answered)), number(it.asked))
            })
            .sorted_by("answered")
            .numeric(),
            Column::new("Replies", |it: CommandSummary| replies(&it)),
        ]
    };
    view! {
        <PageHeader
            title="Commands"
            about="Ask agents for information, or move them to another server. Each agent runs a \
                command once. There is no remote shell."
        >
            <SendButton />
        </PageHeader>
        <div class="card checks">
            <Listing
                label="Commands"
                query=commands
                key={|it: &CommandSummary| it.id}
                columns
                empty=none_yet
                paged=true
            />
        </div>
    }
}

fn what(command: CommandSummary) -> impl IntoView {
    view! {
        <a class="name" href=format!("/commands/{}", command.id)>
            {command.instruction.to_string()}
        </a>
    }
}

fn sender(CommandSummary { by, broker, .. }: CommandSummary) -> impl IntoView {
    (name(by), broker.map(|broker| view! { <small>{format!("through {broker}")}</small> }))
}

fn state_badge(command: &CommandSummary) -> AnyView {
    standing(command.done, total(command.answered), command.asked)
}

/// The replies by status, as shares of all that were asked.
fn replies(command: &CommandSummary) -> AnyView {
    let word = if command.done { "missing" } else { "to come" };
    let count = command.asked.saturating_sub(total(command.answered));
    let rest = Part { word, count, tone: Severity::Note, href: None };
    breakdown(status_parts(command.answered).into_iter().chain([rest]))
}

fn none_yet() -> impl IntoView {
    view! {
        <Empty icon=Icon::Prompt title="No commands yet">
            <p>"A ping shows which agents answer, and how soon. Send one from here, or run:"</p>
            <Command text="roost ping --server URL --token TOKEN" />
        </Empty>
    }
}
