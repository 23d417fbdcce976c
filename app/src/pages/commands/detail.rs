//! One command: its replies as they come in, and the agents that have not answered.

use leptos::prelude::*;
use roost_model::{Command, CommandId};

use crate::actions::commands::progress::{follow, progress, silent};
use crate::actions::commands::replies::{own, replies_table};
use crate::api;
use crate::url::PageState;
use crate::widgets::{Card, Loaded, PageHeader, dated, fact, muted, name, span_ms};

pub fn command_page(id: CommandId) -> impl IntoView {
    let command = api::query::<Command>(move || format!("commands/{id}"));
    view! { <Loaded query=command children=detail /> }
}

fn detail(read: Signal<Command>) -> impl IntoView {
    let command = RwSignal::new(read.get());
    let sent = command.get().summary;
    let replies = Signal::derive(move || own(&command.read().replies));
    // The server gives the replies quickest first.
    let latency = move |at: fn(usize) -> usize| {
        move || {
            let replies = &command.read().replies;
            let reply = replies.get(at(replies.len()));
            reply.map_or_else(|| muted("none"), |it| span_ms(it.latency_ms).into_any())
        }
    };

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
            {replies_table(replies, PageState::current().into(), false)}
        </Card>
    }
}
