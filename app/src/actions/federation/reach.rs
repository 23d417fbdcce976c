//! The preview of a command that moves the agents of other sites: whom it picks in each network.

use leptos::prelude::*;
use roost_model::{AgentName, Audience, NewCommand, Page, Sightings, words};

use crate::widgets::{Loaded, muted, name};
use crate::{api, url};

/// More names than this would not fit a search.
const MOST_NAMES: usize = 20;

/// `network` is empty for all of them.
pub fn reach(typed: RwSignal<Option<NewCommand>>, network: RwSignal<String>) -> AnyView {
    let audience =
        Memo::new(move |_| typed.get().filter(|it| it.instruction.moves_agents()).map(|it| it.to));
    let preview = move |to: Audience| {
        let search = match to {
            Audience::All => String::new(),
            Audience::Query(query) => query,
            Audience::Agents(names) if names.len() > MOST_NAMES => {
                let named = words::count(names.len(), "named agent");
                return format!("This would tell {named} to move.").into_any();
            }
            Audience::Agents(names) => {
                format!("name:{}", Vec::from_iter(names.iter().map(AgentName::as_str)).join(","))
            }
        };
        let query = api::query::<Page<Sightings>>(move || {
            url::with_query("federation/agents", [("network", &*network.get()), ("q", &*search)])
        });
        let list = |page: Signal<Page<Sightings>>| {
            move || page.get().items.into_iter().map(picked).collect_view()
        };
        view! { <Loaded query children=list /> }.into_any()
    };
    view! {
        <section class="preview" aria-label="Preview" aria-live="polite" hidden=move || audience.read().is_none()>
            {move || audience.get().map(|to| untrack(|| preview(to)))}
        </section>
    }
    .into_any()
}

fn picked(Sightings { network, agents, failure }: Sightings) -> AnyView {
    let some = agents.items.iter().map(|agent| &agent.name);
    let said = match (failure, agents.total) {
        (Some(why), _) => muted(format!("It cannot be asked. {why}")),
        (None, 0) => muted("No agent matches."),
        (None, ..=3) => format!("{} would be told to move.", words::list(some)).into_any(),
        (None, all) => format!("{} would be told to move.", words::count(all, "agent")).into_any(),
    };
    view! { <p>{name(network)} ": " {said}</p> }.into_any()
}
