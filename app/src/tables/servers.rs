//! The cells of a row of servers.

use leptos::prelude::*;
use roost_model::{Server, Severity};

use crate::console::Console;
use crate::url;
use crate::widgets::{badge, link, master_tag, muted, number, relative};

pub fn identity(server: Server) -> AnyView {
    view! { <span class="cluster">{link(&server.name)} {server.master.then(master_tag)}</span> }
        .into_any()
}

/// How many agents are connected, and how many cannot connect.
pub fn connected(server: Server) -> AnyView {
    let shut_out = (server.unreachable_count > 0).then(|| {
        let words = format!("{} cannot reach it", number(server.unreachable_count));
        view! {
            <a href=url::agents(
                format_args!("unreachable:{}", server.name),
            )>{badge(Severity::Warning, words)}</a>
        }
    });
    view! {
        <span class="cluster">
            {shut_out}
            <a href=url::agents(
                format_args!("server:{}", server.name),
            )>{number(server.agent_count)}</a>
        </span>
    }
    .into_any()
}

pub fn assigned(server: Server) -> AnyView {
    let href = url::agents(format_args!("primary:{}", server.name));
    view! { <a href=href>{number(server.assigned_count)}</a> }.into_any()
}

/// Heartbeats raise no revision, so this follows the feed and not only the row.
pub fn last_heartbeat(server: Server) -> AnyView {
    let feed = Console::current().feed;
    let last = Memo::new(move |_| feed.last_heartbeat(&server.name, server.last_heartbeat));
    (move || last.get().map_or_else(|| muted("never"), relative)).into_any()
}
