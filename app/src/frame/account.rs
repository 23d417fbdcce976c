//! The foot of the sidebar: who is signed in, their sessions and password, and the time zone and theme that they prefer.

use leptos::prelude::*;

use crate::actions::access::password_dialog;
use crate::actions::sessions::sessions_dialog;
use crate::console::{Console, Toast};
use crate::widgets::{Icon, ZoneSwitch};
use crate::{api, browser, url};

/// Runs before the first paint, so that a chosen theme never flashes the other.
#[cfg(feature = "ssr")]
pub const RESTORE_THEME: &str =
    "try { document.documentElement.dataset.theme = localStorage.theme ?? 'system' } catch {}";

const THEMES: [(&str, &str, Icon); 3] = [
    ("system", "System theme", Icon::Screen),
    ("light", "Light theme", Icon::Sun),
    ("dark", "Dark theme", Icon::Moon),
];

#[component]
pub fn Account() -> impl IntoView {
    let console = Console::current();
    let caller = console.caller;
    // A token has no password, and no sign-in to end.
    let own_actions = caller.read_untracked().user.map(|_| {
        view! {
            <button
                class="button"
                data-look="quiet"
                aria-label="Your sessions"
                title="Your sessions"
                on:click=move |_| console.dialogs.open(sessions_dialog, None)
            >
                {Icon::Person.view()}
            </button>
            <button
                class="button"
                data-look="quiet"
                aria-label="Change password"
                title="Change password"
                on:click=move |_| console.dialogs.open(password_dialog, ())
            >
                {Icon::Token.view()}
            </button>
            <button
                class="button"
                data-look="quiet"
                aria-label="Sign out"
                title="Sign out"
                on:click=move |_| sign_out(console)
            >
                {Icon::Leave.view()}
            </button>
        }
    });

    view! {
        <div class="account">
            <p>
                <strong>{move || caller.get().name}</strong>
                <span>{move || caller.with(|it| it.role.within(it.groups.as_deref()))}</span>
            </p>
            <a
                class="button"
                data-look="quiet"
                href=url::WALL
                rel="external"
                aria-label="Wall mode"
                title="Wall mode"
            >
                {Icon::Expand.view()}
            </a>
            {own_actions}
            <div class="preferences">
                <ZoneSwitch />
                <ThemeSwitch />
            </div>
        </div>
    }
}

pub(super) fn sign_out(console: Console) {
    console.perform(async {
        api::post::<()>("sign-out", &()).await?;
        browser::load(url::SIGN_IN);
        Ok(Toast::from("Signed out.".to_owned()))
    });
}

#[component]
fn ThemeSwitch() -> impl IntoView {
    let chosen = RwSignal::new(None::<String>);
    Effect::new(move || chosen.set(browser::find("html").and_then(|it| it.dataset().get("theme"))));
    let choose = move |theme: &str| {
        chosen.set(Some(theme.to_owned()));
        if let Some(root) = browser::find("html") {
            _ = root.dataset().set("theme", theme);
        }
        browser::remember("theme", theme);
    };
    let option = move |(theme, label, icon): (&'static str, &'static str, Icon)| {
        view! {
            <button
                aria-label=label
                title=label
                aria-pressed=move || (chosen.read().as_deref() == Some(theme)).to_string()
                on:click=move |_| choose(theme)
            >
                {icon.view()}
            </button>
        }
    };
    view! {
        <div class="segments" role="group" aria-label="Theme">
            {THEMES.map(option)}
        </div>
    }
}
