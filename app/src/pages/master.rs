//! The master state: who holds the lease, how it is renewed, who stands by, and the terms so far.

use std::collections::BTreeMap;

use leptos::prelude::*;
use roost_model::action::Action;
use roost_model::{
    Master, Page, Problem, Ranked, ServerName, Severity, Standby, Term, Time, millis, words,
};

use crate::actions::lease::handover_dialog;
use crate::console::Console;
use crate::tables::{items, nothing};
use crate::widgets::{
    Age, Button, Card, Column, Icon, Lane, Loaded, Meter, PageHeader, Pin, Stretch, Table,
    TableFoot, badge, fact, link, link_or, moment, more, muted, span_ms, state_badge, tag,
    timeline,
};
use crate::{api, url};

#[component]
pub fn MasterPage() -> impl IntoView {
    let master = api::query::<Master>(|| "master".into());
    let terms = api::query::<Page<Term>>(|| "master/history?limit=25".into());
    view! {
        <PageHeader
            title="Master State"
            about="The master is the one server that raises alerts and sends notifications. It \
                holds a lease, which each of its heartbeats renews."
        />
        <Loaded query=master let:master>
            <div class="columns">
                <Lease master />
                <Standbys master />
            </div>
        </Loaded>
        <Card title="Terms" aside=|| more("Failovers", "/failovers")>
            <Loaded query=terms let:page>
                <Terms terms=items(page) />
                <TableFoot of=terms.path() />
            </Loaded>
        </Card>
    }
}

#[component]
fn Lease(master: Signal<Master>) -> impl IntoView {
    let feed = Console::current().feed;
    let term = Memo::new(move |_| master.get().term);
    let length = Memo::new(move |_| master.read().lease_ms.unwrap_or(0));
    let left = Memo::new(move |_| {
        let master = master.read();
        let renewed =
            master.name.as_ref().and_then(|it| feed.last_heartbeat(it, master.renewed_at));
        renewed.map_or(0, |at| length.get().saturating_sub(millis(feed.now.get().since(at))))
    });
    let tone = move || match (length.get(), left.get()) {
        (_, 0) => Severity::Critical,
        (length, left) if left < length / 2 => Severity::Warning,
        _ => Severity::Ok,
    };
    let words = move || match (length.get(), left.get()) {
        _ if term.read().is_none() => {
            "No server holds the lease. The first server in normal mode will take it.".to_owned()
        }
        (_, 0) => "The lease has expired. A standby will take it once the database confirms that."
            .to_owned(),
        (length, left) => format!("{:.1} s left of {}", left as f64 / 1e3, span_ms(length)),
    };
    let about = move || {
        term.get().map(|it| {
            (
                fact("Master for", view! { <Age since=it.began_at /> }),
                fact("Began because", cause(it)),
            )
        })
    };

    view! {
        <section class="card lease" aria-label="Lease">
            <header>
                {Icon::Crown.view()}
                <h2>{move || link_or(master.read().name.as_ref(), "No master")}</h2>
            </header>
            <div class="breakdown">
                <Meter label="Lease left" value=left limit=length tone />
                <p class="note">{words}</p>
            </div>
            <dl class="facts">{fact("Epoch", move || master.read().epoch)} {about}</dl>
        </section>
    }
}

#[component]
fn Standbys(master: Signal<Master>) -> impl IntoView {
    let dialogs = Console::current().dialogs;
    let hand_over = move |standby: Signal<Standby>| {
        let possible = move || match standby.get() {
            Standby { name, obstacle: Some(obstacle), .. } => {
                Err(Problem::conflict(format!("{name} cannot take the lease: {obstacle}.")))
            }
            _ => Ok(()),
        };
        view! {
            <Button
                needs=Action::HandOver
                possible
                on_press=move || dialogs.open(handover_dialog, standby.get().name)
            >
                "Make master…"
            </Button>
        }
    };
    let readiness = |it: Standby| match it.obstacle {
        _ if it.ready => badge(Severity::Ok, "ready"),
        obstacle => muted(obstacle.unwrap_or_else(|| "not ready".into())),
    };
    let columns = vec![
        Column::new("Server", |it: Standby| link(&it.name)).ranked(|it| it.name.rank()),
        Column::new("Mode", |it: Standby| state_badge(it.mode, None)).ranked(|it| it.mode.rank()),
        Column::new("Readiness", readiness).ranked(|it| it.ready.rank()).prose(),
        Column::stable("Actions", hand_over).actions(),
    ];
    view! {
        <Card title="Standbys">
            <Table
                label="Standbys"
                rows=move || master.get().standbys
                key={|it: &Standby| it.name.clone()}
                columns
                empty=nothing(
                    "There is no standby. To add one, start another server on the same database.",
                )
            />
            <TableFoot of="master?table=standbys".to_owned() />
        </Card>
    }
}

#[component]
fn Terms(terms: Signal<Vec<Term>>) -> impl IntoView {
    let status = Console::current().feed.status;
    let lasted = |it: Term| match it.ended_at {
        Some(end) => words::span(end.since(it.began_at)).into_any(),
        None => view! { <span class="cluster">{tag("present")} <Age since=it.began_at /></span> }
            .into_any(),
    };
    let columns = vec![
        Column::new("Epoch", |it: Term| it.epoch).ranked(|it| it.epoch.rank()).usually_descending(),
        Column::new("Master", |it: Term| link(&it.name)).ranked(|it| it.name.rank()),
        Column::new("Began", |it: Term| moment(it.began_at)).ranked(|it| it.began_at.rank()),
        Column::new("Because", cause).ranked(|it| it.cause.in_words().rank()).prose(),
        Column::new("Lasted", lasted)
            .ranked(|it| it.ended_at.map(|end| millis(end.since(it.began_at))).rank())
            .numeric(),
    ];
    view! {
        {move || chart(&terms.read(), status.read().now)}
        <Table
            label="Terms"
            rows=terms
            key={|it: &Term| it.epoch}
            columns
            empty=nothing("No term is on record.")
        />
    }
}

/// `terms` is newest first.
fn chart(terms: &[Term], now: Time) -> Option<AnyView> {
    let mut lanes = BTreeMap::<&ServerName, Lane>::new();
    for term in terms.iter().rev() {
        let lane = lanes.entry(&term.name).or_insert_with(|| Lane {
            label: link(&term.name),
            stretches: Vec::new(),
            pins: Vec::new(),
        });
        lane.stretches.push(Stretch {
            from: term.began_at,
            to: term.ended_at.unwrap_or(now),
            tone: "accent",
            words: format!("epoch {}", term.epoch),
        });
        let pin = |id| Pin {
            at: term.began_at,
            words: term.cause.in_words().into(),
            href: url::failover(id),
        };
        lane.pins.extend(term.failover.map(pin));
    }
    Some(timeline(terms.last()?.began_at, now, lanes.into_values()))
}

fn cause(term: Term) -> AnyView {
    let words = term.cause.in_words();
    match term.failover {
        Some(id) => view! {
            <a class="link" href=url::failover(id)>
                {words}
            </a>
        }
        .into_any(),
        None => words.into_any(),
    }
}
