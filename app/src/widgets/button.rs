//! The button, which says why when it is disabled, and the rule that a double click is one click.

use std::time::Duration;

use leptos::prelude::*;
use roost_model::Problem;
use roost_model::action::Action;

use super::Icon;
use crate::console::Console;

/// How long a button ignores further presses. By then its words may be those of the opposite action.
const REST: Duration = Duration::from_millis(500);

/// How much a button stands out.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Look {
    #[default]
    Plain,
    Primary,
    Danger,
    Quiet,
}

impl Look {
    pub(super) const fn as_str(self) -> &'static str {
        match self {
            Self::Plain => "plain",
            Self::Primary => "primary",
            Self::Danger => "danger",
            Self::Quiet => "quiet",
        }
    }
}

#[component]
pub fn Button(
    #[prop(optional)] look: Look,
    #[prop(optional)] icon: Option<Icon>,
    /// What the caller's role must allow.
    #[prop(default = Action::Read)]
    needs: Action,
    /// Whether the state of the cloud allows it.
    #[prop(into, default = Signal::stored(Ok(())))]
    possible: Signal<Result<(), Problem>>,
    #[prop(into)] on_press: Callback<()>,
    children: Children,
) -> impl IntoView {
    let console = Console::current();
    let refusal = Memo::new(move |_| console.allow(needs).and_then(|()| possible.get()).err());
    let is_resting = RwSignal::new(false);
    // Not the `disabled` attribute: keyboard and touch must be able to ask why, too.
    let press = move |_| match refusal.get_untracked() {
        _ if is_resting.get_untracked() => {}
        Some(refusal) => console.toasts.show(refusal),
        None => {
            is_resting.set(true);
            set_timeout(move || _ = is_resting.try_set(false), REST);
            on_press.run(());
        }
    };
    view! {
        <button
            type="button"
            class="button"
            data-look=look.as_str()
            aria-disabled=move || (is_resting.get() || refusal.read().is_some()).then_some("true")
            data-resting=move || is_resting.get() && refusal.read().is_none()
            title=move || refusal.get().map(|refusal| refusal.detail)
            on:click=press
        >
            {icon.map(Icon::view)}
            {children()}
        </button>
    }
}

/// Stops the second click of a double click, and the repeats of a held Enter key, before any button hears them.
/// That includes a button which the first click has put under the pointer, such as that of the next row.
/// One that only steps through something, as in a pager, opts out with `data-repeats`.
#[cfg(feature = "browser")]
pub fn ignore_second_clicks() {
    use leptos::ev::{Event, KeyboardEvent, MouseEvent};
    use wasm_bindgen::JsCast;
    use wasm_bindgen::closure::Closure;

    let guard = Closure::<dyn Fn(Event)>::new(|event: Event| {
        let is_again = match event.dyn_ref::<KeyboardEvent>() {
            Some(key) => key.repeat() && key.key() == "Enter",
            None => event.dyn_ref::<MouseEvent>().is_some_and(|click| click.detail() > 1),
        };
        if is_again && crate::browser::closest(&event, "button:not([data-repeats])").is_some() {
            event.prevent_default();
            event.stop_immediate_propagation();
        }
    })
    .into_js_value();
    for name in ["click", "keydown"] {
        _ = window().add_event_listener_with_callback_and_bool(name, guard.unchecked_ref(), true);
    }
}
