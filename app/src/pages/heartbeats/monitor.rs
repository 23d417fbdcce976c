//! One server's pulse, its age against the lease, and what each heartbeat measured.

use leptos::prelude::*;
use roost_model::{ClockStep, Heartbeat, Mode, Pulse, Severity, millis, words};

use super::trace::{Sparkline, Trace};
use crate::console::Console;
use crate::widgets::{
    Meter, badge, clock_offset, fact, latency, link, master_tag, muted, relative, span_ms,
    state_badge,
};

#[component]
pub fn Monitor(heartbeat: Signal<Heartbeat>) -> impl IntoView {
    let feed = Console::current().feed;
    let server = heartbeat.read_untracked().server.clone();
    let witnessed = Memo::new(move |_| feed.pulses(&heartbeat.read().server));
    let pulses = Memo::new(move |_| joined(&heartbeat.read().recent, &witnessed.read()));
    let last = Memo::new(move |_| {
        pulses
            .read()
            .last()
            .copied()
            .into_iter()
            .chain(heartbeat.read().last)
            .max_by_key(|it| it.at)
    });
    let age =
        Memo::new(move |_| last.get().map_or(u64::MAX, |it| millis(feed.now.get().since(it.at))));
    let lease = Memo::new(move |_| heartbeat.read().lease_ms);
    // A heartbeat is due every fifth of the lease, so at half of it two have been missed.
    let tone = Memo::new(move |_| match age.get() {
        age if age > lease.get() => Severity::Critical,
        age if age > lease.get() / 2 || heartbeat.read().mode == Mode::Down => Severity::Warning,
        _ => Severity::Ok,
    });
    let age_in_words = move || match age.get() {
        u64::MAX => "none on record".to_owned(),
        age @ ..60_000 => format!("{:.1} s", age as f64 / 1e3),
        age => span_ms(age),
    };
    let against = move || {
        let length = span_ms(lease.get());
        match age.get() > lease.get() {
            true => format!("(the lease is {length})"),
            false => format!("of the {length} lease"),
        }
    };
    // Keyed by its heartbeat, the ring is made anew, and so spreads once, for each that arrives.
    let ring = move || witnessed.read().last().map(|pulse| pulse.at);
    let reading =
        move |say: fn(Pulse) -> AnyView| move || last.get().map_or_else(|| muted("unknown"), say);

    view! {
        <section
            class="card monitor"
            aria-label=server.to_string()
            data-tone=move || tone.get().as_str()
        >
            <header>
                <span class="beat">
                    <For each=ring key=|at| *at children=|_| view! { <span /> } />
                </span>
                <h2>{link(&server)}</h2>
                {move || heartbeat.with(|it| (state_badge(it.mode, None), it.master.then(master_tag)))}
                <p class="muted">
                    {move || last.get().map(|it| format!("heartbeat {}", it.counter))}
                </p>
            </header>
            <Trace pulses />
            <dl class="facts">
                <div>
                    <dt>"Heartbeat age"</dt>
                    <dd>
                        <span>
                            <strong>{age_in_words}</strong>
                            " "
                            <span class="muted">{against}</span>
                        </span>
                        <Meter label="Heartbeat age against the lease" value=age limit=lease tone />
                    </dd>
                </div>
                <div>
                    <dt>"Database latency"</dt>
                    <dd class="reading">
                        {reading(|it| latency(it.latency_us).into_any())} <Sparkline pulses />
                    </dd>
                </div>
                {fact("Clock offset", reading(|it| clock_offset(it.clock_offset_ms)))}
                {fact("Clock steps", move || steps(&heartbeat.read().clock_steps))}
            </dl>
        </section>
    }
}

/// Neither has them all: the page may be younger than its server, or have outlived one.
fn joined(recorded: &[Pulse], witnessed: &[Pulse]) -> Vec<Pulse> {
    let mut all = [recorded, witnessed].concat();
    all.sort_by_key(|pulse| pulse.at);
    all.dedup();
    all
}

fn steps(steps: &[ClockStep]) -> AnyView {
    let step = |ClockStep { at, by_ms }: &ClockStep| {
        let direction = if *by_ms < 0 { "back" } else { "forward" };
        let jump = format!("{} {direction}", span_ms(by_ms.unsigned_abs()));
        view! { <span class="cluster">{badge(Severity::Warning, jump)} {relative(*at)}</span> }
    };
    match steps {
        [] => muted("none detected"),
        [earlier @ .., last] => {
            let more =
                (!earlier.is_empty()).then(|| muted(words::count(earlier.len(), "earlier step")));
            (step(last), more).into_any()
        }
    }
}
