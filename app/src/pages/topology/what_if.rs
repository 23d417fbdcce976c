//! What-if: servers ticked as failed, and the picture as it would then be. The URL holds the ticks.

use std::collections::{BTreeSet, HashMap};

use leptos::prelude::*;
use leptos_router::NavigateOptions;
use leptos_router::hooks::use_navigate;
use roost_model::{AgentName, AgentState, Forecast, ServerName, Topology};

use crate::api;
use crate::preview::loads;
use crate::url::PageState;
use crate::widgets::{Card, Loaded, link, muted, number};

const ON: &str = "what-if";
const FAILED: &str = "failed";
const NAMES_SHOWN: usize = 60;

/// Context: what is being supposed.
#[derive(Clone, Copy)]
pub struct WhatIf {
    pub is_on: Memo<bool>,
    failed: Memo<BTreeSet<ServerName>>,
    go: Callback<String>,
    /// Set for as long as the panel has an answer.
    forecast: RwSignal<Option<Forecast>>,
}

impl WhatIf {
    pub fn provide(topology: Signal<Topology>) -> Self {
        let (state, navigate) = (PageState::current(), use_navigate());
        let is_on = Memo::new(move |_| is_on(state));
        let failed = Memo::new(move |_| {
            let ticked = state.text(FAILED);
            let is_ticked = |name: &ServerName| ticked.split(',').any(|it| *name == it);
            let names =
                topology.with(|it| it.servers.iter().map(|it| it.name.clone()).collect::<Vec<_>>());
            names.into_iter().filter(|name| is_on.get() && is_ticked(name)).collect()
        });
        let go = Callback::new(move |failed: String| {
            let options = NavigateOptions { replace: true, scroll: false, ..Default::default() };
            navigate(&state.href_with(&[(FAILED, &failed)]), options);
        });
        let what_if = Self { is_on, failed, go, forecast: RwSignal::default() };
        provide_context(what_if);
        what_if
    }

    pub fn current() -> Self {
        expect_context()
    }

    pub fn has_failed(self, server: &ServerName) -> bool {
        self.failed.read().contains(server)
    }

    /// `topology` with every agent where it would land.
    pub fn apply(self, mut topology: Topology) -> Topology {
        let forecast = self.forecast.read();
        let Some(Forecast { moves, loads, .. }) = &*forecast else { return topology };
        let moves: HashMap<_, _> = moves.iter().map(|it| (&it.agent, &it.to)).collect();
        for agent in &mut topology.agents {
            let Some(&to) = moves.get(&agent.name) else { continue };
            agent.server.clone_from(to);
            agent.state = match to {
                None => AgentState::Down,
                _ if *to == agent.primary => AgentState::Home,
                _ => AgentState::Away,
            };
        }
        for server in &mut topology.servers {
            let load = loads.iter().find(|load| load.server == server.name);
            server.agent_count = load.map_or(server.agent_count, |load| load.after);
        }
        topology
    }

    /// The box that supposes all of `servers` failed.
    pub fn tick(
        self,
        label: String,
        words: &'static str,
        servers: Signal<Vec<ServerName>>,
    ) -> AnyView {
        let toggle = move |event| {
            let mut failed = self.failed.get();
            failed.retain(|name| !servers.read().contains(name));
            failed.extend(servers.get().into_iter().filter(|_| event_target_checked(&event)));
            self.go.run(commas(&failed));
        };
        view! {
            <label class="tick" hidden=move || servers.read().is_empty()>
                <input
                    type="checkbox"
                    aria-label=label
                    prop:checked=move || servers.read().iter().all(|name| self.has_failed(name))
                    on:change=toggle
                />
                {words}
            </label>
        }
        .into_any()
    }
}

fn is_on(state: PageState) -> bool {
    !state.text(ON).is_empty()
}

fn commas(servers: &BTreeSet<ServerName>) -> String {
    servers.iter().map(ServerName::as_str).collect::<Vec<_>>().join(",")
}

#[component]
pub fn WhatIfSwitch() -> impl IntoView {
    let state = PageState::current();
    let option = move |words: &'static str, value: &'static str| {
        view! {
            <a
                href=move || state.href_with(&[(ON, value), (FAILED, "")])
                aria-current=move || (is_on(state) != value.is_empty()).then_some("true")
                data-noscroll=true
            >
                {words}
            </a>
        }
    };
    view! {
        <div class="segments" role="group" aria-label="What is shown">
            {option("As it is", "")}
            {option("What if", "on")}
        </div>
    }
}

#[component]
pub fn WhatIfPanel() -> impl IntoView {
    let what_if = WhatIf::current();
    let forecast = api::query::<Forecast>(move || {
        format!("what-if?servers={}", commas(&what_if.failed.read()))
    });
    Effect::new(move || what_if.forecast.set(forecast.with(Forecast::clone)));
    on_cleanup(move || _ = what_if.forecast.try_set(None));
    let answer = move |forecast: Forecast| {
        let summary = match what_if.failed.read().is_empty() {
            true => {
                "Tick a server, or a whole group, to see where its agents would land.".to_owned()
            }
            false => forecast.summary,
        };
        view! {
            <p class="preview-summary" role="status">{summary}</p>
            {loads(&forecast.loads)}
            {agents("Nowhere to go", &forecast.stranded)}
            {agents("Outside their group", &forecast.outside_group)}
        }
    };
    view! {
        <Card title="What if" aside=|| muted("Nothing really fails")>
            <div class="preview">
                <Loaded query=forecast let:forecast>
                    {move || answer(forecast.get())}
                </Loaded>
            </div>
        </Card>
    }
}

fn agents(title: &'static str, names: &[AgentName]) -> Option<AnyView> {
    let rest = names
        .len()
        .checked_sub(NAMES_SHOWN + 1)
        .map(|rest| muted(format!("and {} more", number(rest + 1))));
    let shown = names.iter().take(NAMES_SHOWN).map(|name| view! { <li>{link(name)}</li> });
    (!names.is_empty()).then(|| {
        view! {
            <div class="preview-part">
                <h3>{format!("{title}: {}", number(names.len()))}</h3>
                <ul class="cluster" aria-label=title>
                    {shown.collect_view()}
                </ul>
                {rest}
            </div>
        }
        .into_any()
    })
}
