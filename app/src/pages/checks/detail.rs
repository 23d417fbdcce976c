//! One check: how it stands on each of its agents, and what it does.

use leptos::prelude::*;
use roost_model::{Check, CheckName, CheckSpec, CheckState, Page, RunsOn, millis, words};

use super::monitor::Monitor;
use crate::actions::checks::{CheckActions, Limit};
use crate::api;
use crate::tables::events::History;
use crate::tables::{Listing, checks, nothing};
use crate::url::PageState;
use crate::widgets::{
    Card, Column, Loaded, PageHeader, fact, link, link_or, muted, name, period, relative,
    sorted_page, state_badge, tag,
};

pub fn check_page(name: CheckName) -> impl IntoView {
    let check = api::polled::<Check>(move || format!("checks/{name}"));
    view! { <Loaded query=check children=detail /> }
}

fn detail(check: Signal<Check>) -> impl IntoView {
    let name = check.read_untracked().name.clone();
    let search = format!("check:{name}");
    let spec = Memo::new(move |_| check.get().spec);
    let is_monitor = Memo::new(move |_| checks::is_monitor(&check.read()));
    let badges = move || (checks::status(check.get()), is_monitor.get().then(|| tag("monitor")));
    let results = move || {
        if is_monitor.get() {
            view! { <Monitor check /> }.into_any()
        } else {
            view! { <Agents check /> }.into_any()
        }
    };

    view! {
        <PageHeader title=name.to_string() named=true badges>
            <CheckActions check />
        </PageHeader>
        <section class="card" aria-label="Definition">
            {move || definition(&spec.read())}
        </section>
        {results}
        <History title="History" search />
    }
}

fn definition(spec: &CheckSpec) -> AnyView {
    let place = match spec.runs_on {
        RunsOn::Agents => fact("Runs on", checks::picked(spec)),
        RunsOn::Cloud => fact("Preferred group", link_or(spec.group.as_ref(), "none")),
    };
    let limit = |limit: &Limit| Some(fact(limit.label, limit.in_words(spec)?));
    view! {
        <dl class="facts">
            <div class="double">
                <dt>"Target"</dt>
                <dd>{checks::target(spec)}</dd>
            </div>
            {fact("Kind", spec.kind.as_str())}
            {place}
            {spec.sites.as_ref().map(|sites| fact("Probed at", name(words::list(sites))))}
            {fact("Interval", period(spec.interval_ms))}
            {fact("Timeout", period(millis(spec.timeout())))}
            {fact("Alert after", words::count(spec.alert_after() as usize, "bad result"))}
            {(spec.method() != "GET").then(|| fact("Method", spec.method().to_owned()))}
            {spec.headers.as_ref().map(|all| fact("Headers", name(words::list(all.keys()))))}
            {spec.username.as_ref().map(|user| fact("User", name(user)))}
            {spec.ca_certificate.as_ref().map(|_| fact("Trusts", "its own certificates"))}
            {spec.expect_status.map(|status| fact("Expected status", status))}
            {spec.body_contains.as_ref().map(|text| fact("Body text", name(text)))}
            {Limit::all_of(spec.kind).filter_map(limit).collect_view()}
        </dl>
    }
    .into_any()
}

#[component]
fn Agents(check: Signal<Check>) -> impl IntoView {
    let state = PageState::current();
    let path = format!("checks/{}/agents", check.read_untracked().name);
    let states = api::polled::<Page<CheckState>>(move || sorted_page::<CheckState>(&path, state));
    let counts = Memo::new(move |_| check.read().agents);
    let total = move || checks::total(counts.get());
    let count = move || muted(words::count(total(), "agent"));
    let columns = || {
        vec![
            Column::new("Agent", |it: CheckState| link(&it.agent)).sorted_by("agent"),
            Column::new("Status", |it: CheckState| state_badge(it.status, it.since))
                .sorted_by("status")
                .usually_descending(),
            Column::new("Last run", |it: CheckState| {
                it.latest.map_or_else(|| muted("none yet"), |result| relative(result.at))
            })
            .sorted_by("latest.at")
            .numeric(),
            Column::new("Output", |it: CheckState| {
                it.latest.map(|result| checks::output(result.observation.output))
            })
            .sorted_by("latest.output")
            .prose(),
        ]
    };
    view! {
        <Card title="Agents" aside=move || count>
            <div class="padded status-counts" hidden=move || total() == 0>
                {move || checks::by_status(counts.get())}
            </div>
            <Listing
                label="Agents"
                query=states
                key={|it: &CheckState| it.agent.clone()}
                columns
                paged=true
                empty=nothing("Its query matches no agent. The check will start on any agent \
                    that matches later.")
            />
        </Card>
    }
}
