//! Times on the reader's clock or in UTC, and the switch between the two.
//!
//! The server renders in UTC. The reader's zone applies once the wasm has arrived, and
//! its rules are the browser's. Every time that is written names its zone.

use std::sync::LazyLock;

use leptos::prelude::*;
use roost_model::Time;
use web_sys::js_sys::{Date, Intl, Reflect};

use crate::browser;

const STORAGE_KEY: &str = "zone";
const DAY_MS: i64 = 86_400_000;

/// Not a context, since a time can be written outside any component. The server never touches it.
static IS_LOCAL: LazyLock<ArcRwSignal<bool>> = LazyLock::new(ArcRwSignal::default);

pub fn is_local_time() -> bool {
    cfg!(feature = "browser") && IS_LOCAL.get()
}

pub fn choose_local_time(is_local: bool) {
    IS_LOCAL.set(is_local);
    browser::remember(STORAGE_KEY, if is_local { "local" } else { "utc" });
}

/// A moment as the clocks of the chosen zone show it.
pub struct Local {
    /// "2026-03-01".
    pub date: String,
    /// "14:03:07".
    pub clock: String,
    /// "UTC" or "UTC+5:30": abbreviations such as "IST" stand for several zones.
    pub zone: String,
}

impl Local {
    /// What is drawn from this follows the switch.
    pub fn of(time: Time) -> Self {
        let ahead = || -Date::new(&(time.millis() as f64).into()).get_timezone_offset() as i64;
        Self::ahead_of_utc(time, if is_local_time() { ahead() } else { 0 })
    }

    fn ahead_of_utc(time: Time, minutes: i64) -> Self {
        let shifted = Time::from_millis(time.millis().saturating_add(minutes * 60_000));
        let sign = if minutes < 0 { '-' } else { '+' };
        let zone = match (minutes.abs() / 60, minutes.abs() % 60) {
            (0, 0) => "UTC".to_owned(),
            (hours, 0) => format!("UTC{sign}{hours}"),
            (hours, minutes) => format!("UTC{sign}{hours}:{minutes:02}"),
        };
        let before = |text: String, end| text.split(end).next().unwrap_or_default().to_owned();
        Self {
            date: before(shifted.to_string(), 'T'),
            clock: before(shifted.time_of_day(), ' '),
            zone,
        }
    }
}

/// "2026-03-01 14:03:07 UTC+9".
pub fn moment(time: Time) -> String {
    let Local { date, clock, zone } = Local::of(time);
    format!("{date} {clock} {zone}")
}

/// "14:03:07 UTC+9".
pub fn time_of_day(time: Time) -> String {
    let Local { clock, zone, .. } = Local::of(time);
    format!("{clock} {zone}")
}

/// A sentence of the server's, with each "14:03:07 UTC" in the chosen zone. Such a time has no date,
/// so it is taken to be within half a day of `near`.
pub fn localized(sentence: &str, near: Time) -> String {
    with_times(sentence, near, time_of_day)
}

fn with_times(sentence: &str, near: Time, write: fn(Time) -> String) -> String {
    let mut written = String::new();
    for piece in sentence.split_inclusive(" UTC") {
        let start = piece.len().saturating_sub("14:03:07 UTC".len());
        match piece.get(start..).and_then(|end| nearest(end.strip_suffix(" UTC")?, near)) {
            Some(time) => written.extend([&piece[..start], &write(time)]),
            None => written.push_str(piece),
        }
    }
    written
}

fn nearest(clock: &str, near: Time) -> Option<Time> {
    let field = |at: usize| clock.get(at..at + 2)?.parse::<i64>().ok();
    let ms = ((field(0)? * 60 + field(3)?) * 60 + field(6)?) * 1_000;
    let ahead = (ms - near.millis() + DAY_MS / 2).rem_euclid(DAY_MS) - DAY_MS / 2;
    let time = Time::from_millis(near.millis() + ahead);
    time.time_of_day().starts_with(clock).then_some(time)
}

/// Shows which zone is chosen, and applies the remembered choice once the page is in the browser.
#[component]
pub fn ZoneSwitch() -> impl IntoView {
    let place = RwSignal::new(None::<String>);
    Effect::new(move || {
        place.set(place_of_zone());
        IS_LOCAL.set(browser::remembered(STORAGE_KEY).as_deref() != Some("utc"));
    });
    let option = move |is_local: bool| {
        let words = move || match is_local {
            true => place.get().unwrap_or_else(|| "Local".to_owned()),
            false => "UTC".to_owned(),
        };
        view! {
            <button
                title=move || format!("Show times in {} time", words())
                aria-pressed=move || (is_local_time() == is_local).to_string()
                on:click=move |_| choose_local_time(is_local)
            >
                <span>{words}</span>
            </button>
        }
    };
    view! {
        <div class="segments zones" role="group" aria-label="Time zone">
            {[true, false].map(option)}
        </div>
    }
}

/// The zone in which a time that the reader types is meant, as the API takes it.
pub fn chosen_zone() -> String {
    is_local_time().then(browser_zone).flatten().unwrap_or_else(|| "UTC".to_owned())
}

fn browser_zone() -> Option<String> {
    let options = Intl::DateTimeFormat::default().resolved_options();
    Reflect::get(&options, &"timeZone".into()).ok()?.as_string()
}

/// "New York", if the browser's zone is `America/New_York`.
fn place_of_zone() -> Option<String> {
    let zone = browser_zone()?;
    let (area, place) = zone.rsplit_once('/')?;
    // `Etc/GMT-9` is no place, and is nine hours ahead.
    (area != "Etc").then(|| place.replace('_', " "))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// 2026-03-01 01:00:00 UTC.
    const EARLY: Time = Time::from_millis(1_772_326_800_000);

    fn written(time: Time, minutes: i64) -> String {
        let Local { date, clock, zone } = Local::ahead_of_utc(time, minutes);
        format!("{date} {clock} {zone}")
    }

    #[test]
    fn a_zone_moves_the_date_with_the_clock_and_is_named() {
        assert_eq!(written(EARLY, 0), "2026-03-01 01:00:00 UTC");
        assert_eq!(written(EARLY, 540), "2026-03-01 10:00:00 UTC+9");
        assert_eq!(written(EARLY, -210), "2026-02-28 21:30:00 UTC-3:30");
    }

    #[test]
    fn the_times_in_a_sentence_get_the_nearest_date_and_the_rest_stays() {
        let rewrite = |sentence| with_times(sentence, EARLY, |time| written(time, 60));
        assert_eq!(
            rewrite("From 23:10:00 UTC to 01:05:00 UTC."),
            "From 2026-03-01 00:10:00 UTC+1 to 2026-03-01 02:05:00 UTC+1."
        );
        for other in ["in UTC", "東京東京 UTC", "at 25:00:00 UTC", "at 01-05-00 UTC", ""] {
            assert_eq!(rewrite(other), other);
        }
    }
}
