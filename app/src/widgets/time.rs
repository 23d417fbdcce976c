//! The time format: an age on the database's clock, with the exact moment behind it.

use std::time::Duration;

use leptos::prelude::*;
use roost_model::{Time, words};

use super::{Icon, is_local_time, moment};
use crate::console::Console;
use crate::url;

/// A length of time that the API states in milliseconds.
pub fn span_ms(ms: u64) -> String {
    words::measured(ms)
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
        {move || moment(time)}
        " "
        <span class="muted aside">{relative(time)}</span>
    }
    .into_any()
}

/// The ways from something that happened to the topology and the timeline of that moment.
pub fn moment_links(at: Time) -> AnyView {
    view! {
        <a class="button" href=url::replay(at)>{Icon::Play.view()} "Replay"</a>
        <a class="button" href=url::timeline_around(at)>{Icon::Clock.view()} "Timeline"</a>
    }
    .into_any()
}

fn ticking(time: Time, say: impl Fn(Time) -> String + Send + Sync + 'static) -> AnyView {
    let Console { feed, as_of, .. } = Console::current();
    let now = feed.now;
    let text = Memo::new(move |_| say(as_of.get().unwrap_or_else(|| now.get())));
    // The switch of zones is read by way of the clock, which forgets readers that are gone.
    let is_local = Memo::new(move |_| now.with(|_| untrack(is_local_time)));
    view! {
        <time datetime=time.to_string() title=move || is_local.with(|_| untrack(|| moment(time)))>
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
