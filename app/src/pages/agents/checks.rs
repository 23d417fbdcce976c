//! The checks on one agent: the latest result of each, and plots of those before it.

use leptos::prelude::*;
use roost_model::{Agent, CheckResult, CheckState, CheckStatus, Page, Problem, words};

use crate::actions::checks::RunButton;
use crate::api;
use crate::console::Console;
use crate::tables::{checks, nothing};
use crate::widgets::{
    BadgeState, Card, Keyed, Loaded, Series, link, moment, more, muted, plot, relative, state_badge,
};

const RUNS_PLOTTED: usize = 60;

#[component]
pub fn Checks(agent: Signal<Agent>) -> impl IntoView {
    let path = format!("agents/{}/checks?limit=1000", agent.read_untracked().name);
    let states = api::polled::<Page<CheckState>>(move || path.clone());
    let console = Console::current();
    let reachable = Signal::derive(move || match &*agent.read() {
        connected @ Agent { server: Some(_), .. } => console.own_agent(connected),
        Agent { name, .. } => {
            Err(Problem::conflict(format!("{name} has no server now, so no command can reach it.")))
        }
    });
    let list = move |page: Signal<Page<CheckState>>| {
        let none = move || page.read().items.is_empty();
        // Not worst first, as they arrive: no "Run now" may move from under the pointer.
        let by_name = Signal::derive(move || {
            let mut states = page.get().items;
            states.sort_by(|a, b| a.check.cmp(&b.check));
            states
        });
        view! {
            <Keyed items=by_name key={|it: &CheckState| it.check.clone()} let:state>
                {entry(state, reachable)}
            </Keyed>
            {move || none().then(|| nothing("No check runs on this agent.").run())}
        }
    };
    view! {
        <Card title="Checks" aside=|| more("All checks", "/checks")>
            <Loaded query=states children=list />
        </Card>
    }
}

fn entry(state: Signal<CheckState>, reachable: Signal<Result<(), Problem>>) -> AnyView {
    let CheckState { agent, check, .. } = state.get_untracked();
    let path = format!("agents/{agent}/results?check={check}&limit={RUNS_PLOTTED}");
    let newest = Memo::new(move |_| state.read().latest.as_ref().map(|result| result.seq));
    let results =
        api::query_on::<Page<CheckResult>>(move || _ = newest.get(), move || path.clone());
    // The server no longer vouches for the latest result: the agent has gone silent since.
    let is_stale = move || {
        let CheckState { status, latest, .. } = &*state.read();
        *status == CheckStatus::Unknown
            && latest.as_ref().is_some_and(|result| result.observation.status != *status)
    };
    let latest = move || match state.get().latest {
        Some(CheckResult { at, observation, .. }) => view! {
            {checks::output(observation.output)}
            " "
            <span class="muted aside">{relative(at)}</span>
        }
        .into_any(),
        None => muted("No result yet."),
    };
    let plots = move || {
        results.with(|page| Series::all_of(&page.items).iter().map(plot).collect::<Vec<_>>())
    };
    let (label, title) = (check.to_string(), link(&check));

    view! {
        <article class="agent-check" aria-label=label data-stale=is_stale>
            <header>
                <h3>{title}</h3>
                {move || state.with(|it| state_badge(it.status, it.since))}
                <p>{latest}</p>
                <RunButton check agent possible=reachable />
            </header>
            <div class="plots">{move || results.with(|page| runs(&page.items))} {plots}</div>
        </article>
    }
    .into_any()
}

/// One mark a run, in its status's colour, and the same in words.
fn runs(newest_first: &[CheckResult]) -> Option<AnyView> {
    let reach = newest_first.first()?.at.since(newest_first.last()?.at);
    let counts = checks::count(newest_first.iter().map(|result| result.observation.status));
    let verdict = format!("{} of {} ok", counts.ok, newest_first.len());
    let mark = |CheckResult { at, observation, .. }: &CheckResult| {
        let story = format!("{}, {}: {}", moment(*at), observation.status, observation.output);
        view! { <span data-tone=observation.status.tone().as_str() title=story /> }
    };
    let marks = newest_first.iter().rev().map(mark).collect_view();
    let figure = view! {
        <figure class="plot">
            <figcaption>
                <span>"Last runs"</span>
                <strong>{verdict}</strong>
            </figcaption>
            <div class="runs" aria-hidden="true">
                {marks}
            </div>
            <small>{format!("over {}", words::span(reach))}</small>
        </figure>
    };
    Some(figure.into_any())
}
