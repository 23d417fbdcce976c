//! The dialog, and the dialog that is one form.

use leptos::html;
use leptos::prelude::*;
use roost_model::Problem;

use super::{Fields, Form, Icon, Look};
use crate::console::Console;

#[component]
pub fn Dialog(#[prop(into)] title: String, children: Children) -> impl IntoView {
    let dialogs = Console::current().dialogs;
    let element = NodeRef::<html::Dialog>::new();
    Effect::new(move || _ = element.get().map(|dialog| dialog.show_modal()));
    view! {
        <dialog
            class="dialog"
            node_ref=element
            aria-labelledby="dialog-title"
            on:close=move |_: leptos::ev::Event| dialogs.closed()
        >
            <h2 id="dialog-title">{title}</h2>
            {children()}
            // Last, so that the first field is what takes the focus.
            <button
                type="button"
                class="button dialog-close"
                data-look="quiet"
                aria-label="Close"
                on:click=move |_| dialogs.close()
            >
                {Icon::Cross.view()}
            </button>
        </dialog>
    }
}

/// A dialog that makes one change. It stays open to show a refusal, and otherwise closes and
/// reports the sentence that `on_submit` gives.
#[component]
pub fn FormDialog<F>(
    #[prop(into)] title: String,
    submit: &'static str,
    #[prop(default = Look::Primary)] look: Look,
    on_submit: F,
    children: Children,
) -> impl IntoView
where
    F: AsyncFn(Fields) -> Result<String, Problem> + Clone + Send + 'static,
{
    let console = Console::current();
    let on_submit = async move |fields| {
        console.report(on_submit(fields).await?);
        console.dialogs.close();
        Ok(())
    };
    let form = move || view! { <Form submit look on_submit children /> }.into_any();
    view! { <Dialog title children=Box::new(form) /> }
}
