//! The range of time that the timeline shows, and the way to another.

use leptos::prelude::*;
use leptos_router::NavigateOptions;
use leptos_router::hooks::use_navigate;
use roost_model::Time;

use crate::console::Console;
use crate::url::PageState;

#[derive(Clone, Copy)]
pub struct Range {
    /// What the bands show, once they have come.
    pub shown: Signal<Option<(Time, Time)>>,
    console: Console,
    /// Puts both ends into the URL, in place of the present entry of the browser's history or after it.
    go: Callback<([String; 2], bool)>,
}

impl Range {
    pub fn start(shown: Signal<Option<(Time, Time)>>) -> Self {
        let (state, navigate) = (PageState::current(), use_navigate());
        let go = Callback::new(move |([from, to], replace): ([String; 2], bool)| {
            let href =
                state.href_with(&[("from", &from), ("to", &to), ("zone", ""), ("window", "")]);
            navigate(&href, NavigateOptions { replace, scroll: false, ..Default::default() });
        });
        // "03:12" means another moment tomorrow, so once the server has read what was typed, the URL gets that.
        Effect::new(move || {
            let Some((from, to)) = shown.get() else { return };
            let lasting = |key, exact: Time| match state.text(key) {
                typed if ["", "now"].contains(&&*typed) || typed.ends_with(" ago") => typed,
                _ => exact.to_string(),
            };
            untrack(|| {
                let ends = [lasting("from", from), lasting("to", to)];
                if !state.text("zone").is_empty() && !ends[0].is_empty() {
                    go.run((ends, true));
                }
            });
        });
        Self { shown, console: Console::current(), go }
    }

    /// A range that reaches the present stays open, and so goes on to show what happens.
    pub fn show(self, from: Time, to: Time) {
        let to = Some(to).filter(|to| *to < self.console.now());
        self.go.run(([from.to_string(), to.map(|to| to.to_string()).unwrap_or_default()], false));
    }
}
