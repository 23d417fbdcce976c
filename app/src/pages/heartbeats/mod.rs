//! The heartbeats: each server's pulse as the serving server observes it, and its past modes.

mod bands;
mod monitor;
mod trace;

use leptos::prelude::*;
use roost_model::{Heartbeat, Page};

pub use bands::StateOverTime;

use self::monitor::Monitor;
use crate::api;
use crate::tables::items;
use crate::widgets::{Keyed, Loaded, PageHeader};

#[component]
pub fn HeartbeatsPage() -> impl IntoView {
    view! {
        <PageHeader
            title="Heartbeats"
            about="Each spike is one heartbeat. A server is judged dead if it sends none for the \
                length of its lease. Differences between clocks do not affect this."
        />
        <Monitors />
        <StateOverTime />
    }
}

/// A monitor for each server.
#[component]
pub fn Monitors() -> impl IntoView {
    let heartbeats = api::query::<Page<Heartbeat>>(|| "heartbeats?limit=1000".into());
    view! {
        <Loaded query=heartbeats let:page>
            <Keyed items=items(page) key={|it: &Heartbeat| it.server.clone()} let:heartbeat>
                <Monitor heartbeat />
            </Keyed>
        </Loaded>
    }
}
