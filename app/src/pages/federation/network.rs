//! One network, as it has just answered.

use leptos::prelude::*;
use roost_model::{
    AgentCounts, Broker, Network, NetworkName, Page, Ranked, ServerCounts, Severity, SiteSummary,
};

use crate::actions::commands::progress::notice;
use crate::api;
use crate::widgets::{Column, Loaded, Table, badge, fact, muted, name, number, span_ms};

#[component]
pub fn NetworkCard(network: NetworkName, is_live: RwSignal<bool>) -> impl IntoView {
    let path = format!("federation/networks?network={network}");
    let state = RwSignal::new((Severity::Note, "asking"));
    let is_stale = RwSignal::new(false);
    let state_badge = move || match is_stale.get() {
        true => badge(Severity::Note, "unknown"),
        false => state.with(|(tone, word)| badge(*tone, *word)),
    };
    let body = move || {
        let path = path.clone();
        let survey = || {
            let query = api::polled::<Page<Network>>(move || path.clone());
            let stale_since = query.age().shown();
            Effect::new(move || is_stale.set(stale_since.get().is_some()));
            view! { <Loaded query children=move |page| answer(page, state) /> }
        };
        is_live.get().then(|| untrack(survey))
    };
    view! {
        <section class="card network" aria-label=network.to_string()>
            <header>
                <h2>{name(&network)}</h2>
                {state_badge}
            </header>
            {body}
        </section>
    }
}

fn answer(page: Signal<Page<Network>>, state: RwSignal<(Severity, &'static str)>) -> impl IntoView {
    let network = Memo::new(move |_| page.get().items.pop());
    Effect::new(move || network.read().iter().for_each(|it| state.set(state_badge(it))));
    let site = Memo::new(move |_| network.get().and_then(|it| it.site));
    let failure = Memo::new(move |_| network.get().and_then(|it| it.failure));
    let round_trip = move || network.get().and_then(|it| it.round_trip_ms).map(span_ms);
    let columns = vec![
        Column::new("Broker", |it: Broker| name(it.name)).ranked(|it| it.name.rank()).prose(),
        Column::new("Speaks to", |it: Broker| {
            it.server.map_or_else(|| badge(Severity::Critical, "no server"), name)
        })
        .ranked(|it| it.server.rank()),
        Column::new("Version", |it: Broker| it.version).ranked(|it| it.version.rank()),
    ];
    let explain = |why: String| view! { <div class="padded">{notice(Severity::Critical, why.into_any())}</div> };
    view! {
        {move || failure.get().map(explain)}
        {move || site.get().map(|site| summary(site, round_trip.into_any()))}
        <Table
            label="Brokers"
            rows=move || network.get().map(|it| it.brokers).unwrap_or_default()
            key={|it: &Broker| it.name.clone()}
            columns
        />
    }
}

fn state_badge(network: &Network) -> (Severity, &'static str) {
    match network.site.as_ref().map(|site| site.severity) {
        None if network.brokers.is_empty() => (Severity::Critical, "unreachable"),
        None => (Severity::Critical, "no answer"),
        Some(Severity::Ok | Severity::Note) => (Severity::Ok, "healthy"),
        Some(worse) => (worse, worse.as_str()),
    }
}

fn summary(site: SiteSummary, round_trip: AnyView) -> impl IntoView {
    let ServerCounts { normal, maintenance, down: lost } = site.servers;
    let AgentCounts { home, away, searching, down } = site.agents;
    let share = |some, all, what| format!("{} of {} {what}", number(some), number(all));
    let console = view! {
        <a class="name" href=site.endpoint.url() rel="external">
            {site.served_by.to_string()}
        </a>
    };
    view! {
        <p class="headline">{site.headline}</p>
        <dl class="facts">
            {fact("Servers", share(normal, normal + maintenance + lost, "normal"))}
            {fact("Master", site.master.map_or_else(|| muted("none"), name))}
            {fact("Agents", share(home + away, home + away + searching + down, "connected"))}
            {fact("Open alerts", number(site.alert_count))} {fact("Round trip", round_trip)}
            {fact("Its console", console)}
        </dl>
    }
}
