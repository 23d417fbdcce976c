//! What the time slider's track shows. However much has happened, it takes few elements.

use std::collections::BTreeMap;

use leptos::prelude::*;
use roost_model::{Mode, Severity, Time, TimelineBands, TimelineMarker, millis};

use super::playhead::AT;
use crate::url::PageState;
use crate::widgets::{BadgeState, moment, percent};

/// About as many markers as fit side by side.
const MOST_MARKERS: u64 = 32;
/// The width of the outages' `viewBox`.
const WIDTH: u64 = 1_000;

/// The times in which some server was out, and markers for failovers and actions.
pub fn track(bands: &TimelineBands, ends: (Time, Time), state: PageState) -> AnyView {
    let (from, to) = ends;
    let outages = |tone: Severity| {
        let periods = bands.servers.iter().flat_map(|band| &band.periods);
        let out = periods
            .filter(|it| it.mode != Mode::Normal)
            .map(|it| (it.from, it.to, it.shown_as().tone()));
        let unknown = bands.blackouts.iter().map(|it| (it.began_at, it.ended_at, Severity::Note));
        let shown = unknown.chain(out).filter(|(_, ended, own)| *ended > from && *own == tone);
        let stroke = |(began, ended, _): (Time, Time, Severity)| {
            format!("M{} 2H{}", step_of(began, ends, WIDTH), step_of(ended, ends, WIDTH))
        };
        let line = String::from_iter(shown.map(stroke));
        view! { <path data-tone=tone.as_str() d=line /> }
    };
    // The keyboard steps by change instead, so that the markers are not in its way.
    let marker = |it: &TimelineMarker| {
        let story = format!("{}: {} ({})", moment(it.at), it.summary, it.actor);
        let href = state.href_with(&[(AT, &it.at.to_string())]);
        let left = percent(it.at.since(from).as_secs_f64(), to.since(from).as_secs_f64());
        let is_failover = it.failover.is_some();
        view! {
            <a class="pin" tabindex="-1" href=href data-noscroll=true data-failover=is_failover aria-label=story.clone() title=story style:left=left />
        }
    };
    let outages = [Severity::Note, Severity::Warning, Severity::Critical].map(outages);
    let markers = thinned(&bands.markers, ends).into_iter().map(marker).collect_view();
    view! {
        <svg class="outages" viewBox="0 0 1000 4" preserveAspectRatio="none" aria-hidden="true">
            {outages}
        </svg>
        {markers}
    }
    .into_any()
}

/// In which of the track's equal `steps` a time lies. One beyond an end counts as at that end.
fn step_of(at: Time, (from, to): (Time, Time), steps: u64) -> u64 {
    let whole = millis(to.since(from)).max(1);
    (millis(at.max(from).since(from)) * steps / whole).min(steps - 1)
}

/// Of markers that would cover each other, the latest failover, or without one the latest of all.
fn thinned(markers: &[TimelineMarker], ends: (Time, Time)) -> Vec<&TimelineMarker> {
    let mut kept = BTreeMap::new();
    for marker in markers.iter().filter(|it| it.at >= ends.0) {
        let holder = kept.entry(step_of(marker.at, ends, MOST_MARKERS)).or_insert(marker);
        if marker.failover.is_some() || holder.failover.is_none() {
            *holder = marker;
        }
    }
    kept.into_values().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn crowded_markers_are_thinned_and_a_failover_stays() {
        let marker = |event: i64| TimelineMarker {
            event,
            at: Time::from_millis(event * 1_000),
            actor: String::new(),
            summary: String::new(),
            server: None,
            failover: (event == 13).then_some(event),
        };
        let markers = Vec::from_iter((0..320).map(marker));
        let kept = thinned(&markers, (Time::from_millis(0), Time::from_millis(320_000)));
        let events = Vec::from_iter(kept.iter().map(|it| it.event));
        assert_eq!(events.len(), 32);
        assert_eq!(events[..3], [9, 13, 29]);
    }
}
