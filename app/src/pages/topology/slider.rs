//! The time slider, with the controls of replay.

use std::time::Duration;

use leptos::prelude::*;
use leptos::{ev, html};
use roost_model::{Time, TimelineBands, millis};

use super::playhead::Playhead;
use super::track::track;
use crate::console::Console;
use crate::url::{self, PageState};
use crate::widgets::{Icon, Menu, moment, tick_label};
use crate::{api, browser};

const SPAN: &str = "span";
/// How many minutes the slider can cover.
const SPANS: [(u32, &str); 4] =
    [(10, "10 minutes"), (60, "An hour"), (1_440, "A day"), (10_080, "A week")];
const USUAL_SPAN: u32 = 60;
const SPEEDS: [u32; 4] = [1, 10, 60, 600];
/// How many positions the slider has. An arrow key moves it by one.
const NOTCHES: u32 = 1_000;

/// What the slider covers.
#[derive(Clone, Copy, PartialEq)]
struct Extent {
    length: Duration,
    /// `None` is the present.
    end: Option<Time>,
}

impl Extent {
    /// It stays as it is for as long as it holds the moment, so that nothing shifts under a drag.
    fn holding(at: Option<Time>, length: Duration, now: Time, last: Option<Self>) -> Self {
        let holds = |it: &Self| {
            let end = it.end.unwrap_or(now);
            // The present has moved on since the slider was drawn.
            it.length == length && at.is_some_and(|at| end - length * 11 / 10 <= at && at <= end)
        };
        let centred = Self { length, end: at.map(|at| at + length / 2).filter(|end| *end < now) };
        last.filter(holds).unwrap_or(centred)
    }

    fn path(self) -> String {
        let (from, to) = match self.end {
            Some(end) => ((end - self.length).to_string(), end.to_string()),
            None => (format!("{}s ago", self.length.as_secs()), String::new()),
        };
        url::with_query("timeline/bands", [("from", &*from), ("to", &to)])
    }
}

#[component]
pub fn TimeSlider(playhead: Playhead) -> impl IntoView {
    let (state, console) = (PageState::current(), Console::current());
    let minutes = move || state.parsed(SPAN).filter(|it| *it > 0).unwrap_or(USUAL_SPAN);
    let extent = Memo::new(move |last: Option<&Extent>| {
        let length = Duration::from_mins(minutes().into());
        Extent::holding(playhead.position(), length, console.now(), last.copied())
    });
    let bands = api::query::<TimelineBands>(move || extent.get().path());
    let ends = Memo::new(move |_| bands.with(|it| (it.from.max(it.replay_from).min(it.to), it.to)));
    let time_of = move |event: &ev::Event| {
        let ((from, to), notch) = (ends.get_untracked()?, event_target_value(event).parse().ok()?);
        Some(from + to.since(from) / NOTCHES * u32::min(notch, NOTCHES))
    };
    let notch = move || match playhead.position().zip(ends.get()) {
        Some((at, (from, to))) => {
            let whole = millis(to.since(from)).max(1);
            (millis(at.since(from)) * u64::from(NOTCHES) + whole / 2) / whole
        }
        None => NOTCHES.into(),
    };
    let words = move || playhead.position().map_or_else(|| "Now".to_owned(), moment);
    let label = move |end: fn((Time, Time)) -> Time| {
        move || ends.get().map(|(from, to)| tick_label(end((from, to)), to.since(from)))
    };
    let span = move |(length, words): (u32, &'static str)| {
        view! {
            <a
                href=move || state.href_with(&[(SPAN, &length.to_string())])
                aria-current=move || (minutes() == length).then_some("true")
                data-noscroll=true
            >
                {words}
            </a>
        }
    };

    view! {
        <section class="replay" aria-label="Replay" data-past=playhead.is_past>
            <Controls playhead />
            <div class="replay-track">
                <small>{label(|ends| ends.0)}</small>
                <div>
                    {move || ends.get().and_then(|ends| bands.with(|bands| track(bands, ends, state)))}
                    <input
                        type="range"
                        aria-label="Time"
                        aria-valuetext=words
                        max=NOTCHES
                        value=NOTCHES
                        prop:value=move || notch().to_string()
                        on:input=move |event| _ = time_of(&event).map(|at| playhead.hold(at))
                        on:change=move |event| _ = time_of(&event).map(|at| playhead.seek(at))
                    />
                </div>
                <small>{label(|ends| ends.1)}</small>
            </div>
            <div class="cluster">
                <Menu label="Range">{SPANS.map(span)}</Menu>
                <MomentForm playhead />
                <button
                    type="button"
                    class="button"
                    data-look=move || playhead.is_past.get().then_some("primary")
                    aria-disabled=move || (!playhead.is_past.get()).then_some("true")
                    on:click=move |_| if playhead.is_past.get() { playhead.go_live() }
                >
                    "Back to live"
                </button>
            </div>
        </section>
    }
}

#[component]
fn Controls(playhead: Playhead) -> impl IntoView {
    browser::on_shortcut(move |event| match event.key().as_str() {
        _ if event.ctrl_key() || event.meta_key() || event.alt_key() => {}
        "," => playhead.step_back(),
        "." => playhead.step_on(),
        "k" => playhead.play_or_pause(),
        _ => {}
    });
    let is_live = move || (!playhead.is_past.get()).then_some("true");
    let is_playing = move || playhead.is_playing.get();
    let speed = move |speed: u32| {
        view! {
            <button
                type="button"
                aria-pressed=move || (playhead.speed.get() == speed).to_string()
                on:click=move |_| playhead.speed.set(speed)
            >
                {format!("{speed}×")}
            </button>
        }
    };
    view! {
        <div class="cluster">
            <div class="segments" role="group" aria-label="Steps">
                <button type="button" data-repeats aria-label="Previous change" title="Previous change, or press the comma" on:click=move |_| playhead.step_back()>
                    {Icon::StepBack.view()}
                </button>
                <button
                    type="button"
                    aria-label=move || if is_playing() { "Pause" } else { "Play" }
                    title="Play or pause, or press K"
                    aria-disabled=is_live
                    on:click=move |_| playhead.play_or_pause()
                >
                    {move || if is_playing() { Icon::Pause.view() } else { Icon::Play.view() }}
                </button>
                <button type="button" data-repeats aria-label="Next change" title="Next change, or press the full stop" aria-disabled=is_live on:click=move |_| playhead.step_on()>
                    {Icon::StepOn.view()}
                </button>
            </div>
            <div class="segments" role="group" aria-label="Speed">
                {SPEEDS.map(speed)}
            </div>
        </div>
    }
}

/// Shows the moment, and takes another as people type it.
#[component]
fn MomentForm(playhead: Playhead) -> impl IntoView {
    let input = NodeRef::<html::Input>::new();
    let written = Memo::new(move |_| playhead.position().map(moment).unwrap_or_default());
    let submit = move |event: ev::SubmitEvent| {
        event.prevent_default();
        match input.get_untracked().map(|it| it.value()).unwrap_or_default().trim() {
            "" | "now" => playhead.go_live(),
            typed => playhead.go_to(typed),
        }
    };
    view! {
        <form on:submit=submit>
            <input
                node_ref=input
                class="time-input"
                aria-label="Go to time"
                placeholder="Go to 03:12, or 2h ago"
                autocomplete="off"
                spellcheck="false"
                prop:value=move || written.get()
                on:focus=move |_| if playhead.is_playing.get() { playhead.play_or_pause() }
            />
        </form>
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_slider_covers_the_same_times_until_the_moment_leaves_them() {
        let (minute, length) = (|n: i64| Time::from_millis(n * 60_000), Duration::from_mins(10));
        let after = |last, at| Extent::holding(at, length, minute(100), last);
        let live = after(None, None);
        assert!(after(Some(live), Some(minute(91))) == live);
        let earlier = after(Some(live), Some(minute(50)));
        assert_eq!(earlier.end, Some(minute(55)));
        assert!(after(Some(earlier), Some(minute(54))) == earlier);
        assert!(after(Some(earlier), None) == live);
    }
}
