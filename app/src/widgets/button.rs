//! The button, which says why when it is disabled.

use leptos::prelude::*;
use roost_model::Problem;
use roost_model::action::Action;

use super::Icon;
use crate::console::Console;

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
    // Not the `disabled` attribute: keyboard and touch must be able to ask why, too.
    let press = move |_| match refusal.get_untracked() {
        Some(refusal) => console.toasts.show(refusal),
        None => on_press.run(()),
    };
    view! {
        <button
            type="button"
            class="button"
            data-look=look.as_str()
            aria-disabled=move || refusal.read().is_some().then_some("true")
            title=move || refusal.get().map(|refusal| refusal.detail)
            on:click=press
        >
            {icon.map(Icon::view)}
            {children()}
        </button>
    }
}
