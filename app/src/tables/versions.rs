//! Which versions run, each with a link to the agents that run it.

use leptos::prelude::*;
use roost_model::search::{AgentField, On, Term};
use roost_model::{Page, VersionCount, words};

use crate::widgets::name;
use crate::{api, url};

#[component]
pub fn Versions() -> impl IntoView {
    let versions = api::query::<Page<VersionCount>>(|| "versions?limit=20".into());
    let items = move || versions.with(|page| page.items.iter().map(item).collect_view());
    view! { <ul class="versions" aria-label="Versions">{items}</ul> }
}

fn item(VersionCount { version, server_count, agent_count }: &VersionCount) -> AnyView {
    let term =
        Term { negated: false, on: On::Field(AgentField::Version), values: vec![version.clone()] };
    view! {
        <li>
            "Version " {name(version)} {format!(" runs on {} and ", words::count(*server_count, "server"))}
            <a href=url::agents(term)>{words::count(*agent_count, "agent")}</a> "."
        </li>
    }
    .into_any()
}
