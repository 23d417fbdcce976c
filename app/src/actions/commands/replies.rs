//! The list of a command's replies, which is the same on its page, for a check's run and across networks.

use std::cmp::Reverse;

use leptos::prelude::*;
use roost_model::{CarriedReply, Ranked, Reply};

use crate::actions::fields::text;
use crate::tables::checks::output;
use crate::tables::nothing;
use crate::widgets::{Column, Pager, Position, Table, link, name, span_ms, state_badge};

/// Replies from this cloud's own agents, which no broker has carried.
pub fn own(replies: &[Reply]) -> Vec<CarriedReply> {
    let own = |reply: &Reply| CarriedReply { network: None, broker: None, reply: reply.clone() };
    replies.iter().map(own).collect()
}

/// Every reply, worst first, a page at a time. Those from `networks` also say which way they came.
pub fn replies_table(
    all: Signal<Vec<CarriedReply>>,
    position: Position,
    networks: bool,
) -> AnyView {
    let all = Memo::new(move |_| {
        let mut all = all.get();
        all.sort_by_key(|it| Reverse(it.reply.observation.status));
        all
    });
    // Only this cloud's agents and servers have pages here, and a link in a dialog would leave it open.
    let is_linked = matches!(position, Position::InUrl(_));
    let from: fn(CarriedReply) -> AnyView = match is_linked {
        true => |it| it.reply.agent.as_ref().map_or_else(|| link(&it.reply.server), link),
        false => |it| name(it.reply.responder()),
    };
    let server: fn(CarriedReply) -> AnyView = match is_linked {
        true => |it| link(&it.reply.server),
        false => |it| name(it.reply.server),
    };
    let status = |it: CarriedReply| state_badge(it.reply.observation.status, None);
    let said = |it: CarriedReply| output(it.reply.observation.output);
    let latency = |it: CarriedReply| span_ms(it.reply.latency_ms);
    let mut columns = vec![
        Column::new("From", from).ranked(|it| it.reply.responder().rank()),
        Column::new("Status", status)
            .ranked(|it| it.reply.observation.status.rank())
            .usually_descending(),
        Column::new("Output", said).ranked(|it| it.reply.observation.output.rank()).prose(),
        Column::new("Server", server).ranked(|it| it.reply.server.rank()),
        Column::new("Answered in", latency).ranked(|it| it.reply.latency_ms.rank()).numeric(),
    ];
    if networks {
        columns.insert(
            3,
            Column::new("Broker", |it: CarriedReply| name(text(it.broker)))
                .ranked(|it| it.broker.rank()),
        );
        columns.insert(
            0,
            Column::new("Network", |it: CarriedReply| name(text(it.network)))
                .ranked(|it| it.network.rank()),
        );
    }
    view! {
        <Table
            label="Replies"
            rows=move || all.get()
            position
            paged=is_linked
            key={|it: &CarriedReply| format!("{}/{}", text(it.network.as_ref()), it.reply.responder())}
            columns
            empty=nothing("No reply has come.")
        />
        <Pager total=move || all.read().len() position />
    }
    .into_any()
}
