//! Time from left to right: one band a server, with markers where somebody acted.

use std::time::Duration;

use leptos::prelude::*;
use roost_model::{Blackout, Mode, Period, Time, words};

use super::{BadgeState, Local, moment, percent};

const DIVISIONS: u32 = 4;

/// One band, such as a server's.
pub struct Lane {
    pub label: AnyView,
    pub stretches: Vec<Stretch>,
    pub pins: Vec<Pin>,
}

/// A length of a band.
pub struct Stretch {
    pub from: Time,
    pub to: Time,
    /// Its `data-tone`.
    pub tone: &'static str,
    pub words: String,
}

impl From<Period> for Stretch {
    fn from(period @ Period { mode, planned, from, to }: Period) -> Self {
        let words = if planned && mode == Mode::Down { "down in maintenance" } else { mode.word() };
        Self { from, to, tone: period.shown_as().tone().as_str(), words: words.into() }
    }
}

impl Stretch {
    /// The part of a blackout that lies within a chart.
    pub fn unknown(blackout: &Blackout, from: Time, to: Time) -> Self {
        let (from, to) = (blackout.began_at.max(from), blackout.ended_at.min(to));
        Self { from, to, tone: "note", words: "not known".into() }
    }
}

/// A moment on a band, which leads to its story.
pub struct Pin {
    pub at: Time,
    pub words: String,
    pub href: String,
}

pub fn timeline(from: Time, to: Time, lanes: impl IntoIterator<Item = Lane>) -> AnyView {
    let whole = to.since(from);
    let share = move |part: Duration| percent(part.as_secs_f64(), whole.as_secs_f64());

    let stretch = move |it: Stretch| {
        let length = it.to.since(it.from);
        let story = format!("{} for {}, from {}", it.words, words::span(length), moment(it.from));
        // Placed by its end, so that one too short to draw to scale still stays on the band.
        view! {
            <span
                class="stretch"
                role="img"
                data-tone=it.tone
                aria-label=story.clone()
                title=story
                style:right=share(to.since(it.to))
                style:width=share(length)
            >
                <span>{it.words}</span>
            </span>
        }
    };
    let pin = move |it: Pin| {
        let story = format!("{}: {}", moment(it.at), it.words);
        view! {
            <a
                class="pin"
                href=it.href
                aria-label=story.clone()
                title=story
                style:left=share(it.at.since(from))
            />
        }
    };
    let lane = move |it: Lane| {
        view! {
            <li>
                {it.label}
                <div class="band">
                    {it.stretches.into_iter().map(stretch).collect_view()}
                    {it.pins.into_iter().map(pin).collect_view()}
                </div>
            </li>
        }
    };
    let tick = move |division| view! { <span>{tick_label(from + whole * division / DIVISIONS, whole)}</span> };

    view! {
        <div class="timeline">
            <ul>{lanes.into_iter().map(lane).collect_view()}</ul>
            <div class="axis" aria-hidden="true">
                <span>{Local::of(to).zone}</span>
                <div>{(0..=DIVISIONS).map(tick).collect_view()}</div>
            </div>
        </div>
    }
    .into_any()
}

/// As much of a time as tells the ticks of an axis that long apart.
pub fn tick_label(time: Time, whole: Duration) -> String {
    let Local { date, clock, .. } = Local::of(time);
    match whole.as_secs() {
        ..1_200 => clock,
        1_200..172_800 => clock[.."14:03".len()].to_owned(),
        _ => date,
    }
}
