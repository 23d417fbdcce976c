//! A button that unfolds more buttons or links. The browser places and dismisses it, as a popover.

use leptos::ev::{KeyboardEvent, MouseEvent};
use leptos::prelude::*;

use super::{Icon, Look};
use crate::browser;

#[component]
pub fn Menu(
    /// The name of the button, which must be the only one of that name on the page.
    #[prop(into)]
    label: String,
    /// Shows three dots in place of the label.
    #[prop(optional)]
    compact: bool,
    #[prop(optional)] look: Look,
    children: Children,
) -> impl IntoView {
    let id = menu_id(&label);
    let face =
        if compact { Icon::Dots.view() } else { (label.clone(), Icon::Chevron.view()).into_any() };
    let dismiss = |event: MouseEvent| {
        if let Some(menu) = browser::closest(&event, "[popover]") {
            _ = menu.hide_popover();
        }
    };
    view! {
        <span class="menu" data-compact=compact on:keydown=step>
            <button
                type="button"
                class="button"
                data-look=look.as_str()
                aria-label=label
                popovertarget=id.clone()
            >
                {face}
            </button>
            <span class="menu-items" id=id popover="auto" on:click=dismiss>
                {children()}
            </span>
        </span>
    }
}

/// Unfolds the menu called `label`, with the focus on its first item.
pub fn open_menu(label: &str) -> Option<()> {
    let id = menu_id(label);
    browser::find(&format!("[popovertarget='{id}']"))?.click();
    browser::find(&format!("[id='{id}'] :is(a, button)"))?.focus().ok()
}

fn menu_id(label: &str) -> String {
    format!("menu-{}", label.replace(' ', "-"))
}

/// The arrow keys go round the items.
fn step(event: KeyboardEvent) {
    let Some(menu) = browser::closest(&event, ".menu") else { return };
    let mut items = browser::find_all(&menu, ":popover-open :is(a, button, input:enabled)");
    match event.key().as_str() {
        "ArrowDown" => {}
        "ArrowUp" => items.reverse(),
        _ => return,
    }
    let focused = browser::closest(&event, "a, button, input");
    let after = items.iter().skip_while(|item| Some(*item) != focused.as_ref()).nth(1);
    if let Some(next) = after.or(items.first()) {
        event.prevent_default();
        _ = next.focus();
    }
}
