//! Small conveniences over the browser's own interfaces. On the server, the hooks here do nothing.

use std::pin::pin;
use std::time::Duration;

use futures::future::{Either, select};
use gloo_timers::future::sleep;
use leptos::ev::{self, KeyboardEvent};
use leptos::prelude::*;
use leptos_use_event_listener::use_event_listener;
use leptos_use_interval_fn::use_interval_fn;
use leptos_use_window::use_window;
use roost_model::millis;
use wasm_bindgen::JsCast;
use web_sys::{Element, Event, HtmlElement};

/// How long the page has been open, on a clock that never steps.
pub fn uptime() -> Duration {
    Duration::from_secs_f64(window().performance().map_or(0.0, |clock| clock.now()) / 1e3)
}

/// What `work` gives, unless it takes longer than `deadline`.
pub async fn within<T>(deadline: Duration, work: impl Future<Output = T>) -> Option<T> {
    match select(pin!(work), sleep(deadline)).await {
        Either::Left((done, _)) => Some(done),
        Either::Right(_) => None,
    }
}

/// Calls `tick` at intervals, for as long as the calling component lives and the tab is in view.
pub fn every(period: Duration, tick: impl Fn() + Clone + 'static) {
    let (timer, is_visible) = (use_interval_fn(tick, millis(period)), is_visible());
    Effect::new(move || if is_visible.get() { (timer.resume)() } else { (timer.pause)() });
}

/// Whether the tab is in view. One that is not does no work.
pub fn is_visible() -> ReadSignal<bool> {
    let (is_visible, set) = signal(true);
    let look = move || set.set(!document().hidden());
    Effect::new(look);
    on_window(ev::visibilitychange, move |_| look());
    is_visible
}

/// Listens on the window, for as long as the calling component lives.
pub fn on_window<E: ev::EventDescriptor + 'static>(
    event: E,
    handle: impl FnMut(E::EventType) + 'static,
) {
    _ = use_event_listener(use_window(), event, handle);
}

/// Listens for keys, except those meant for a field, a dialog or an open menu.
pub fn on_shortcut(handle: impl Fn(KeyboardEvent) + 'static) {
    on_window(ev::keydown, move |event| {
        let typing = closest(&event, "input:not([type=checkbox]), select, textarea").is_some();
        if !typing && find("dialog[open], [popover]:popover-open").is_none() {
            handle(event);
        }
    });
}

/// The event's target, or its nearest ancestor that matches `selector`.
pub fn closest(event: &Event, selector: &str) -> Option<HtmlElement> {
    event.target()?.dyn_into::<Element>().ok()?.closest(selector).ok()??.dyn_into().ok()
}

pub fn find(selector: &str) -> Option<HtmlElement> {
    document().query_selector(selector).ok()??.dyn_into().ok()
}

pub fn find_all(inside: &Element, selector: &str) -> Vec<HtmlElement> {
    let Ok(nodes) = inside.query_selector_all(selector) else { return Vec::new() };
    (0..nodes.length()).filter_map(|index| nodes.item(index)?.dyn_into().ok()).collect()
}

/// What this browser has been asked to remember as `key`. A browser may forbid storage.
pub fn remembered(key: &str) -> Option<String> {
    window().local_storage().ok()??.get_item(key).ok()?
}

pub fn remember(key: &str, value: &str) {
    if let Ok(Some(storage)) = window().local_storage() {
        _ = storage.set_item(key, value);
    }
}

/// Loads another page from the server, as a change of who is signed in calls for.
pub fn load(href: &str) {
    _ = location().assign(href);
}

pub fn computed_style(element: &Element, property: &str) -> Option<String> {
    window().get_computed_style(element).ok()??.get_property_value(property).ok()
}
