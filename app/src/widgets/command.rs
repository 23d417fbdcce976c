//! A command for a terminal, ready to copy.

use leptos::html;
use leptos::prelude::*;

use super::Icon;

#[component]
pub fn Command(#[prop(into)] text: String) -> impl IntoView {
    let code = NodeRef::<html::Code>::new();
    let label = RwSignal::new("Copy");
    let copy = move |_| {
        let Some(code) = code.get_untracked() else { return };
        // Over plain HTTP to another host, a page has no clipboard.
        if window().is_secure_context() {
            let text = code.text_content().unwrap_or_default();
            _ = window().navigator().clipboard().write_text(&text);
            label.set("Copied");
        } else if let Ok(Some(selection)) = window().get_selection() {
            _ = selection.select_all_children(&code);
            label.set("Selected");
        }
    };
    view! {
        <div class="command">
            <code node_ref=code>{text}</code>
            <button type="button" class="button" on:click=copy>
                {Icon::Copy.view()}
                {label}
            </button>
        </div>
    }
}
