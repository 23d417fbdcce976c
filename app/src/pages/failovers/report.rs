//! One failover, for someone who has just been woken: the story, what to check, then the evidence.

use leptos::prelude::*;
use roost_model::{
    Arrivals, Failover, FailoverCause, FailoverReport, Move, Page, Ranked, Reading, Severity, Time,
};

use super::succession;
use crate::api;
use crate::tables::{Listing, moves, nothing};
use crate::url::PageState;
use crate::widgets::{
    Card, Column, IncidentReportMenu, Loaded, Notice, PageHeader, Table, TableFoot, clock_offset,
    dated, fact, failover_badges, latency, link, localized, moment, moment_links, muted, name,
    number, sorted_page, span_ms, time_of_day,
};

pub fn failover_page(id: i64) -> impl IntoView {
    let report = api::query::<FailoverReport>(move || format!("failovers/{id}"));
    view! { <Loaded query=report children=detail /> }
}

fn detail(report: Signal<FailoverReport>) -> impl IntoView {
    let state = PageState::current();
    let failover = Memo::new(move |_| report.get().failover);
    let Failover { id, at, .. } = failover.get_untracked();
    let moved = api::query::<Page<Move>>(move || {
        sorted_page::<Move>(&format!("moves?failover={id}"), state)
    });
    let has_arrivals = Memo::new(move |_| !report.read().arrivals.is_empty());

    view! {
        <PageHeader
            title=move || report.get().headline
            badges=move || failover_badges(&failover.read())
        >
            {moment_links(at)}
            <IncidentReportMenu query=format!("?failover={id}") />
        </PageHeader>
        {move || flapping(&failover.read())}
        <div class="columns">
            <Card title="What happened">
                <ol class="story">{move || sentences(report.get().story, at)}</ol>
            </Card>
            <Card title="What to check next">
                <ul class="checklist">{move || sentences(report.get().check_next, at)}</ul>
                <p class="padded muted" hidden=move || !report.read().check_next.is_empty()>
                    "Nothing."
                </p>
            </Card>
        </div>
        <Card title="Evidence">{move || evidence(failover.get())} <Readings failover /></Card>
        <Card title="Where its agents went">
            <Destinations report />
            <Show when=move || has_arrivals.get()>
                <Listing
                    label="Moves"
                    query=moved
                    key=moves::key
                    columns=moves::columns
                    paged=true
                    empty=nothing("No move is on record.")
                />
            </Show>
        </Card>
    }
}

fn sentences(sentences: Vec<String>, at: Time) -> impl IntoView {
    sentences
        .into_iter()
        .map(|sentence| view! { <li>{localized(&sentence, at)}</li> })
        .collect_view()
}

fn flapping(failover: &Failover) -> Option<AnyView> {
    let text = format!("This makes {} in ten minutes.", failover.repeats_in_words());
    let notice = || {
        view! {
            <Notice tone=Severity::Critical>
                <p>
                    <strong>"Flapping. "</strong>
                    {text}
                </p>
            </Notice>
        }
    };
    failover.flapping.then(|| notice().into_any())
}

fn evidence(failover: Failover) -> impl IntoView {
    let (when, who) = if failover.cause.is_planned() {
        ("Asked for", "Asked by")
    } else {
        ("Noticed", "Noticed by")
    };
    let seen = &failover.evidence;
    let agents = match (failover.cause, seen.agent_count) {
        // Schema 7 did not count them.
        (FailoverCause::Handover, 0) => None,
        (FailoverCause::Handover, kept) => Some(fact("Agents it kept", number(kept))),
        (_, had) => Some(fact("Agents it had", number(had))),
    };
    let vacancy = failover.succession.as_ref().and_then(|it| it.vacant_ms);
    view! {
        <dl class="facts">
            <div class="double">
                <dt>{when}</dt>
                <dd>{dated(failover.at)}</dd>
            </div>
            {fact(who, name(&failover.actor))}
            {fact("Server", link(&failover.server))}
            {fact("Host", name(&seen.host))}
            {agents}
            <div class="double">
                <dt>"Last heartbeat"</dt>
                <dd>
                    {seen
                        .last_heartbeat
                        .map_or_else(|| muted("none on record"), |at| moment(at).into_any())}
                </dd>
            </div>
            {fact("Lease", span_ms(seen.lease_ms))}
            {seen.watched_ms.map(|ms| fact("Watched for", span_ms(ms)))}
            {fact("Master", succession(failover.clone()))}
            {vacancy.map(|ms| fact("Without a master", format!("at most {}", span_ms(ms))))}
        </dl>
    }
}

#[component]
fn Readings(failover: Memo<Failover>) -> impl IntoView {
    let columns = vec![
        Column::new("Server", |it: Reading| link(&it.server)).ranked(|it| it.server.rank()),
        Column::new("Its last heartbeat then", |it: Reading| time_of_day(it.pulse.at))
            .ranked(|it| it.pulse.at.rank())
            .prose(),
        Column::new("Database latency", |it: Reading| latency(it.pulse.latency_us))
            .ranked(|it| it.pulse.latency_us.rank())
            .numeric(),
        Column::new("Clock offset", |it: Reading| clock_offset(it.pulse.clock_offset_ms))
            .ranked(|it| it.pulse.clock_offset_ms.rank())
            .numeric(),
    ];
    view! {
        <Table
            label="Readings"
            rows=move || failover.get().evidence.readings
            key={|it: &Reading| it.server.clone()}
            columns
        />
        <TableFoot of=move || format!("failovers/{}?table=evidence.readings", failover.read().id) />
    }
}

#[component]
fn Destinations(report: Signal<FailoverReport>) -> impl IntoView {
    let columns = vec![
        Column::new("Server", |it: Arrivals| link(&it.server))
            .ranked(|it| it.server.rank())
            .prose(),
        Column::new("Agents taken in", |it: Arrivals| number(it.agent_count))
            .ranked(|it| it.agent_count.rank())
            .numeric(),
        Column::new("Longest without a server", |it: Arrivals| span_ms(it.longest_gap_ms))
            .ranked(|it| it.longest_gap_ms.rank())
            .numeric(),
    ];
    view! {
        <Table
            label="Arrivals"
            rows=move || report.get().arrivals
            key={|it: &Arrivals| it.server.clone()}
            columns
            empty=nothing("No agent has moved because of this.")
        />
        <TableFoot of=move || format!("failovers/{}?table=arrivals", report.read().failover.id) />
    }
}
