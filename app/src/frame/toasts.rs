//! The toasts on show.

use leptos::prelude::*;

use crate::console::{Console, Toast};
use crate::regroup;
use crate::widgets::Icon;

#[component]
pub fn ToastList() -> impl IntoView {
    let console = Console::current();
    let toast = move |(id, Toast { tone, text, undo }): (u64, Toast)| {
        let undo = undo.map(|undo| {
            view! {
                <button class="button" on:click=move |_| regroup::undo(console, undo.clone())>
                    "Undo"
                </button>
            }
        });
        view! {
            <div class="toast" data-tone=tone.as_str()>
                {Icon::of(tone).view()}
                <p>{text}</p>
                {undo}
                <button
                    class="button"
                    data-look="quiet"
                    aria-label="Dismiss"
                    on:click=move |_| console.toasts.dismiss(id)
                >
                    {Icon::Cross.view()}
                </button>
            </div>
        }
    };
    view! {
        <div class="toasts" role="log" aria-label="Notifications">
            <For each=move || console.toasts.shown() key=|(id, _)| *id children=toast />
        </div>
    }
}
