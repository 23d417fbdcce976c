//! What an agent has reported of its host.

use leptos::prelude::*;
use roost_model::{Agent, HostFacts};

use crate::tables::nothing;
use crate::widgets::{Card, bytes, fact, name, relative};

#[component]
pub fn Host(agent: Signal<Agent>) -> impl IntoView {
    let reported = Memo::new(move |_| agent.read().facts.clone());
    let unreported = || nothing("The agent reports its host when it connects.").run();
    view! { <Card title="Host">{move || reported.get().map_or_else(unreported, facts)}</Card> }
}

fn facts(host: HostFacts) -> AnyView {
    view! {
        <dl class="facts">
            {fact("Host name", name(host.host_name))} {fact("System", host.os)}
            {fact("Kernel", name(host.kernel))}
            {fact("CPUs", format!("{} × {}", host.cpus, host.architecture))}
            {fact("Memory", bytes(host.memory_bytes as f64))}
            {fact("Booted", relative(host.booted_at))}
        </dl>
    }
    .into_any()
}
