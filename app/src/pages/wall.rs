//! The wall: health, topology and heartbeats, for a screen that is read from across a room.

use leptos::prelude::*;
use roost_model::Overview;

use super::heartbeats::Monitors;
use super::overview::{agent_tile, server_tile, verdict};
use super::topology::WallTopology;
use crate::api;
use crate::widgets::Loaded;

#[component]
pub fn WallPage() -> impl IntoView {
    let overview = api::query::<Overview>(|| "overview".into());
    view! {
        <div class="wall-health">
            <Loaded query=overview let:overview>
                {move || verdict(overview.get())}
                {move || server_tile(overview.read().servers)}
                {move || overview.with(|it| agent_tile(it.agents, it.group_count))}
            </Loaded>
        </div>
        <div class="wall-box">
            <div>{WallTopology()}</div>
        </div>
        <section class="wall-heartbeats" aria-label="Heartbeats">
            <Monitors />
        </section>
    }
}
