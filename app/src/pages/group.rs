//! One affinity group: its members, and its part of the timeline.

use leptos::prelude::*;
use roost_model::{Group, GroupName, words};

use crate::tables::timeline::Slice;
use crate::widgets::{Loaded, PageHeader, fact, link, muted};
use crate::{api, url};

pub fn group_page(name: GroupName) -> impl IntoView {
    let group = api::query::<Group>(move || format!("groups/{name}"));
    view! { <Loaded query=group children=detail /> }
}

fn detail(group: Signal<Group>) -> impl IntoView {
    let name = group.read_untracked().name.to_string();
    let search = format!("group:{name}");
    view! {
        <PageHeader title=name named=true />
        <div class="card">{move || members(&group.read())}</div>
        <Slice search with_bands=true />
    }
}

fn members(Group { name, servers, agent_count, .. }: &Group) -> AnyView {
    let servers = match servers.is_empty() {
        true => muted("none"),
        false => view! { <span class="cluster">{servers.iter().map(link).collect_view()}</span> }
            .into_any(),
    };
    let (href, agents) =
        (url::agents(format_args!("group:{name}")), words::count(*agent_count, "agent"));
    view! {
        <dl class="facts">
            {fact("Agents", view! { <a href=href>{agents}</a> })}
            <div class="double">
                <dt>"Servers"</dt>
                <dd>{servers}</dd>
            </div>
        </dl>
    }
    .into_any()
}
