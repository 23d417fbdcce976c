//! The time format: an age on the database's clock, with the exact moment in UTC behind it.

use std::time::Duration;

use leptos::prelude::*;
use roost_model::{Time, words};

use crate::console::Console;

/// "2026-03-01 14:03:07 UTC".
pub fn moment(time: Time) -> String {
    format!("{} {}", date(time), time.time_of_day())
}

pub(super) fn date(time: Time) -> String {
    time.to_string().split('T').next().unwrap_or_default().to_owned()
}

/// A length of time that the API states in milliseconds.
pub fn span_ms(ms: u64) -> String {
    words::span(Duration::from_millis(ms))
}

/// A database's latency, which is mostly a fraction of a millisecond or a few.
pub fn latency(us: u64) -> String {
    if us < 100_000 { format!("{:.1} ms", us as f64 / 1e3) } else { span_ms(us / 1_000) }
}

/// "4 min", counting on.
#[component]
pub fn Age(since: Time) -> impl IntoView {
    ticking(since, move |now| whole_seconds(now.since(since)))
}

/// "4 min ago" or "in 56 min", counting on.
pub fn relative(time: Time) -> AnyView {
    ticking(time, move |now| match time.since(now) {
        ahead if ahead.as_secs() > 0 => format!("in {}", whole_seconds(ahead)),
        _ => format!("{} ago", whole_seconds(now.since(time))),
    })
}

/// The exact moment, and how long ago that is.
pub fn dated(time: Time) -> AnyView {
    view! {
        {moment(time)}
        " "
        <span class="muted aside">{relative(time)}</span>
    }
    .into_any()
}

fn ticking(time: Time, say: impl Fn(Time) -> String + Send + Sync + 'static) -> AnyView {
    let now = Console::current().feed.now;
    let text = Memo::new(move |_| say(now.get()));
    view! {
        <time datetime=time.to_string() title=moment(time)>
            {text}
        </time>
    }
    .into_any()
}

fn whole_seconds(duration: Duration) -> String {
    match duration.as_secs() {
        0 => "<1 s".into(),
        seconds => words::span(Duration::from_secs(seconds)),
    }
}
