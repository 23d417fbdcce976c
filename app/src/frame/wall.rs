//! What surrounds the wall: the time and the cloud's status, and no navigation.

use leptos::prelude::*;
use leptos_router::hooks::use_location;

use super::status::{StaleBanner, StatusBar};
use crate::console::Console;
use crate::url::PageState;
use crate::widgets::{Brand, ZoneSwitch, time_of_day};
use crate::{browser, url};

/// Greys and reloads the wall. It is a script of its own, so that it also works when the wasm does not.
#[cfg(feature = "ssr")]
pub const WATCHDOG: &str = include_str!("watchdog.js");

#[component]
pub fn WallLayout(children: Children) -> impl IntoView {
    let Console { feed, caller, .. } = Console::current();
    let stale = Memo::new(move |_| feed.stale_since().is_some());
    let clock = Memo::new(move |_| time_of_day(feed.now.get()));
    // The watchdog takes a change of this as the sign that the page is alive.
    let heard = move || feed.status.read().now.millis().to_string();

    // The wall has no routes, so a link on it loads the console.
    let location = use_location();
    Effect::new(move || {
        let path = location.pathname.get();
        if path != url::WALL {
            browser::load(
                format!("{path}?{}", location.search.get_untracked()).trim_end_matches('?'),
            );
        }
    });

    let expiry = caller.read_untracked().user.map(|_| {
        let here = untrack(|| PageState::current().href_with(&[]));
        let href = url::with_query(url::SIGN_IN, [("next", &*here)]);
        view! {
            <p>
                "A session ends after seven days. For a screen that stays on, "
                <a href=href rel="external">
                    "use a viewer's token"
                </a>
                "."
            </p>
        }
    });

    view! {
        <div class="wall" data-stale=stale data-heard=heard>
            <header>
                <Brand />
                <p class="wall-clock">{move || clock.get()}</p>
                <StatusBar />
                <p class="wall-silent">"Not live"</p>
            </header>
            <StaleBanner />
            <main>{children()}</main>
            <footer>
                <a href="/" rel="external">
                    "Leave wall mode"
                </a>
                {expiry}
                <ZoneSwitch />
            </footer>
        </div>
    }
}
