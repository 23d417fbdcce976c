//! What-if: servers ticked as failed, members moved, and the picture as it would then be. The URL holds the ticks.

use std::collections::BTreeSet;

use leptos::prelude::*;
use leptos_router::NavigateOptions;
use leptos_router::hooks::use_navigate;
use roost_model::action::Action;
use roost_model::{AgentName, Forecast, Scenario, ScenarioForecast, ServerName};

use super::source::{Source, now};

use crate::api::{self, Query};
use crate::console::Console;
use crate::preview::loads;
use crate::regroup::SupposedMoves;
use crate::url::PageState;
use crate::widgets::{Button, Card, Item, Loaded, Look, link, muted, number};

const ON: &str = "what-if";
const FAILED: &str = "failed";
const NAMES_SHOWN: usize = 60;

/// What is being supposed.
#[derive(Clone, Copy)]
pub struct WhatIf {
    pub is_on: Memo<bool>,
    failed: Memo<BTreeSet<ServerName>>,
    go: Callback<String>,
    pub moves: SupposedMoves,
    source: Source,
}

impl WhatIf {
    pub fn start(source: Source) -> Self {
        let (state, navigate) = (PageState::current(), use_navigate());
        let is_on = Memo::new(move |_| is_on(state) && !source.is_past.get());
        let failed = Memo::new(move |_| {
            let ticked = state.text(FAILED);
            let is_ticked = |name: &ServerName| ticked.split(',').any(|it| *name == it);
            let names = source.servers.get().into_iter().map(|server| server.name);
            names.filter(|name| is_on.get() && is_ticked(name)).collect()
        });
        let go = Callback::new(move |failed: String| {
            let options = NavigateOptions { replace: true, scroll: false, ..Default::default() };
            navigate(&state.href_with(&[(FAILED, &failed)]), options);
        });
        Self { is_on, failed, go, moves: SupposedMoves::provide(is_on), source }
    }

    pub fn has_failed(self, server: &ServerName) -> bool {
        self.failed.read().contains(server)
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
pub fn WhatIfPanel(what_if: WhatIf) -> impl IntoView {
    let WhatIf { moves, failed, source, .. } = what_if;
    let has_moves = Memo::new(move |_| !moves.describe().is_empty());
    on_cleanup(move || {
        if cfg!(feature = "browser") {
            source.picture.try_update(|it| it.suppose(&[], &ScenarioForecast::default(), now()));
        }
    });
    // A viewer may ask what a failure would do. To ask about moves takes the right to make them.
    let forecast = move || match has_moves.get() {
        false => {
            let query = api::query(move || format!("what-if?servers={}", commas(&failed.read())));
            shown(what_if, query, |forecast: &Forecast| ScenarioForecast {
                forecast: forecast.clone(),
                primaries: Vec::new(),
            })
        }
        true => {
            let scenario = move || Scenario {
                assignments: moves.assignments(),
                failed: failed.get().into_iter().collect(),
            };
            shown(what_if, api::asked("what-if", scenario), ScenarioForecast::clone)
        }
    };
    let dialogs = Console::current().dialogs;
    let listed =
        move || moves.describe().into_iter().map(|it| view! { <li>{it}</li> }).collect_view();
    view! {
        <Card title="What if" aside=|| muted("Only a prediction")>
            <div class="preview">
                {forecast}
                <div class="preview-part" hidden=move || !has_moves.get()>
                    <h3>"Supposed moves"</h3>
                    <ul aria-label="Supposed moves">{listed}</ul>
                    <div class="cluster">
                        <Button look=Look::Primary needs=Action::ChangeGroups on_press=move || dialogs.open(SupposedMoves::dialog, moves)>
                            "Apply…"
                        </Button>
                        <Button on_press=move || moves.undo()>"Undo the last move"</Button>
                    </div>
                </div>
            </div>
        </Card>
    }
}

/// Shows a forecast in the picture, and in words.
fn shown<T: Item>(what_if: WhatIf, query: Query<T>, read: fn(&T) -> ScenarioForecast) -> AnyView {
    let WhatIf { moves, source, .. } = what_if;
    Effect::new(move || {
        source.grown.track();
        match query.with(read) {
            Some(then) => {
                source.picture.write().suppose(&untrack(|| moves.assignments()), &then, now())
            }
            None if query.problem().is_some() => {
                source.picture.write().suppose(&[], &ScenarioForecast::default(), now())
            }
            None => {}
        }
    });
    let answer = move |forecast: Forecast| {
        let summary = match what_if.failed.read().is_empty() && moves.describe().is_empty() {
            true => {
                "Tick a server or a whole group, or drag members to another group, to see where agents would land.".to_owned()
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
        <Loaded query let:then>
            {move || answer(then.with(read).forecast)}
        </Loaded>
    }
    .into_any()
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
