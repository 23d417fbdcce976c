//! Zooming and moving the timeline's range: by a drag across the bands, by buttons and by keys.

use std::time::Duration;

use leptos::ev::{self, PointerEvent};
use leptos::prelude::*;

use super::range::Range;
use crate::browser;
use crate::widgets::Icon;

/// A press that wanders less far than this, in pixels, is a click.
const SLACK: f64 = 5.0;
const SHORTEST: Duration = Duration::from_secs(1);

/// Each button's name and key, and the range that it leads to, in parts of the present one.
const STEPS: [(&str, &str, f64, f64); 4] = [
    ("Earlier", "[", -0.5, 0.5),
    ("Zoom out", "-", -0.5, 1.5),
    ("Zoom in", "+", 0.25, 0.75),
    ("Later", "]", 0.5, 1.5),
];

/// 0 is the start of the range that is shown, and 1 its end.
fn show_part(range: Range, start: f64, end: f64) -> Option<()> {
    let (from, to) = range.shown.get_untracked()?;
    let length = to.since(from).max(SHORTEST);
    let at = |part: f64| match length.mul_f64(part.abs()) {
        distance if part < 0.0 => from - distance,
        distance => from + distance,
    };
    range.show(at(start), at(end).max(at(start) + SHORTEST));
    Some(())
}

#[component]
pub fn ZoomButtons(range: Range) -> impl IntoView {
    browser::on_shortcut(move |event| {
        let is_plain = !(event.ctrl_key() || event.meta_key());
        let pressed = event.key().replace('=', "+");
        if let Some((.., start, end)) = STEPS.iter().find(|step| is_plain && step.1 == pressed) {
            show_part(range, *start, *end);
        }
    });
    let button = move |(label, key, start, end): (&'static str, &'static str, f64, f64)| {
        let face = match key {
            "-" => Icon::Minus.view(),
            "+" => Icon::Plus.view(),
            _ => label.into_any(),
        };
        view! {
            <button
                type="button"
                data-repeats
                aria-label=label
                title=format!("{label}, or press {key}")
                on:click=move |_| _ = show_part(range, start, end)
            >
                {face}
            </button>
        }
    };
    view! {
        <div class="segments" role="group" aria-label="Zoom">
            {STEPS.map(button)}
        </div>
    }
}

/// Positions are pixels from the left of the window.
#[derive(Clone, Copy)]
struct Drag {
    /// Where the bands begin and end, and where the box around them begins.
    bands: (f64, f64),
    origin: f64,
    from: f64,
    to: f64,
}

impl Drag {
    fn ends(self) -> Option<(f64, f64)> {
        ((self.to - self.from).abs() > SLACK)
            .then(|| (self.from.min(self.to), self.from.max(self.to)))
    }
}

/// Lets a drag across the bands among its children choose the range.
#[component]
pub fn Zoomable(range: Range, children: Children) -> impl IntoView {
    let drag = RwSignal::new(None::<Drag>);
    let begin = |event: &PointerEvent| {
        let frame = browser::closest(event, ".zoomable").filter(|_| event.button() == 0)?;
        let band = frame.query_selector(".band").ok()??.get_bounding_client_rect();
        let x = Some(f64::from(event.client_x())).filter(|x| *x >= band.left() - SLACK)?;
        let (origin, from) =
            (frame.get_bounding_client_rect().left(), x.max(band.left()).min(band.right()));
        let bands = (band.left(), band.right());
        browser::closest(event, "a").is_none().then_some(Drag { bands, origin, from, to: from })
    };
    browser::on_window(ev::pointermove, move |event| {
        if let Some(it) = drag.get_untracked() {
            let to = f64::from(event.client_x()).max(it.bands.0).min(it.bands.1);
            drag.set(Some(Drag { to, ..it }));
        }
    });
    browser::on_window(ev::pointerup, move |_| {
        let Some(done) = drag.write().take() else { return };
        let part = |x: f64| (x - done.bands.0) / (done.bands.1 - done.bands.0);
        done.ends().and_then(|(left, right)| show_part(range, part(left), part(right)));
    });
    browser::on_window(ev::pointercancel, move |_| drag.set(None));
    browser::on_shortcut(move |event| {
        if event.key() == "Escape" {
            drag.set(None);
        }
    });
    let chosen = move || {
        let drag = drag.get()?;
        let (left, right) = drag.ends()?;
        let style =
            format!("left: {}px; width: {}px", (left - drag.origin) as i32, (right - left) as i32);
        Some(view! { <div class="chosen-range" style=style /> })
    };
    view! {
        <div class="zoomable" on:pointerdown=move |event| drag.set(begin(&event))>
            {children()}
            {chosen}
        </div>
    }
}
