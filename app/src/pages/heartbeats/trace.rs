//! Drawings of a run of heartbeats. Nothing here loops: where no heartbeat came, the line is flat.

use std::time::Duration;

use leptos::prelude::*;
use roost_model::{Pulse, Time, words};

use crate::console::Console;

/// How far back the trace reaches. Its drawing is in tenths of a second, so this is 600 wide.
const REACH: Duration = Duration::from_secs(60);
const SPIKE: &str = "l.8 -17l1.4 24l.8 -7";

/// One spike a heartbeat, passing to the left with time.
#[component]
pub fn Trace(pulses: Memo<Vec<Pulse>>) -> impl IntoView {
    let now = Console::current().feed.now;
    // The line is drawn once a heartbeat, back from the newest; between them it is only shifted.
    let newest = move || pulses.read().last().map(|pulse| pulse.at);
    let line = move || {
        let newest = newest().unwrap_or_default();
        let pulses = pulses.read();
        let in_reach = pulses.iter().filter(|pulse| newest.since(pulse.at) <= REACH);
        let spikes: String =
            in_reach.map(|it| format!("H{:.1}{SPIKE}", 596.0 - tenths(newest, it.at))).collect();
        format!("M0 24{spikes}H1300")
    };
    let shift = move || {
        let silence = newest().map_or(0.0, |newest| tenths(now.get(), newest).min(650.0));
        format!("translate(-{silence:.1})")
    };
    let label = Memo::new(move |_| {
        let now = now.get();
        let count = pulses.read().iter().filter(|pulse| now.since(pulse.at) <= REACH).count();
        format!("{} in the last minute", words::count(count, "heartbeat"))
    });
    view! {
        <div class="trace">
            <svg viewBox="0 0 600 36" preserveAspectRatio="none" role="img" aria-label=label>
                <path d=line transform=shift />
            </svg>
            <p aria-hidden="true">
                <span>"60 s ago"</span>
                <span>"30 s"</span>
                <span>"now"</span>
            </p>
        </div>
    }
}

fn tenths(later: Time, earlier: Time) -> f64 {
    later.since(earlier).as_secs_f64() * 10.0
}

/// The database's latency at each of the last sixty heartbeats, from zero to the slowest of them.
#[component]
pub fn Sparkline(pulses: Memo<Vec<Pulse>>) -> impl IntoView {
    let points = move || {
        let latest: Vec<u64> =
            pulses.read().iter().rev().take(60).map(|it| it.latency_us).collect();
        let slowest = latest.iter().copied().fold(1, u64::max) as f64;
        let point =
            |(us, x): (&u64, u32)| format!("{x},{:.1} ", 15.0 - 14.0 * *us as f64 / slowest);
        latest.iter().zip((1..=60).rev()).map(point).collect::<String>()
    };
    view! {
        <svg class="sparkline" viewBox="0 0 60 16" preserveAspectRatio="none" aria-hidden="true">
            <polyline points=points />
        </svg>
    }
}
