//! One command: its replies as they come in, and the agents that have not answered.

use std::cmp::Reverse;

use leptos::prelude::*;
use roost_model::{Command, CommandId, Reply};

use crate::actions::commands::progress::{follow, progress, silent};
use crate::api;
use crate::tables::checks::output;
use crate::tables::nothing;
use crate::url::PageState;
use crate::widgets::{
    Card, Column, Loaded, PageHeader, Pager, Table, dated, fact, link, muted, name, on_page,
    span_ms, state_badge,
};

pub fn command_page(id: CommandId) -> impl IntoView {
    let command = api::query::<Command>(move || format!("commands/{id}"));
    view! { <Loaded query=command children=detail /> }
}

fn detail(read: Signal<Command>) -> impl IntoView {
    let state = PageState::current();
    let command = RwSignal::new(read.get());
    let sent = command.get().summary;
    let replies = Signal::derive(move || {
        let mut replies = command.get().replies;
        replies.sort_by_key(|reply| Reverse(reply.observation.status));
        on_page(replies, state)
    });
    // The server gives the replies quickest first.
    let latency = move |at: fn(usize) -> usize| {
        move || {
            let replies = &command.read().replies;
            let reply = replies.get(at(replies.len()));
            reply.map_or_else(|| muted("none"), |it| span_ms(it.latency_ms).into_any())
        }
    };
    let columns = vec![
        Column::new("From", |it: Reply| it.agent.as_ref().map_or_else(|| link(&it.server), link)),
        Column::new("Status", |it: Reply| state_badge(it.observation.status, None)),
        Column::new("Output", |it: Reply| output(it.observation.output)).prose(),
        Column::new("Server", |it: Reply| link(&it.server)),
        Column::new("Answered in", |it: Reply| span_ms(it.latency_ms)).numeric(),
    ];

    view! {
        <PageHeader
            title=sent.instruction.to_string()
            named=true
            badges=move || super::state_badge(&command.read().summary)
        />
        {follow(command)}
        <Card title="Command">
            <dl class="facts">
                {fact("To", sent.to)} {fact("Sent by", name(sent.by))}
                {sent.broker.map(|broker| fact("Broker", name(broker)))}
                <div class="double">
                    <dt>"Sent"</dt>
                    <dd>{dated(sent.at)}</dd>
                </div> {fact("Median reply", latency(|count| count / 2))}
                {fact("Slowest reply", latency(|count| count.saturating_sub(1)))}
            </dl>
        </Card>
        {move || silent(&command.read())}
        <Card
            title="Replies"
            aside=move || view! { <p role="status">{move || progress(&command.read())}</p> }
        >
            <div class="padded status-counts" hidden=move || command.read().summary.asked < 2>
                {move || super::replies(&command.read().summary)}
            </div>
            <Table
                label="Replies"
                rows=replies
                key={|it: &Reply| it.responder().to_owned()}
                columns
                empty=nothing("No reply has come.")
            />
            <Pager total=move || command.read().replies.len() />
        </Card>
    }
}
