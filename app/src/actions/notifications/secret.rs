//! Secrets in forms: they go in and never come back, but for one that is drawn and shown once.

use leptos::prelude::*;
use roost_model::Secret;

use crate::console::Console;
use crate::widgets::{Command, Dialog, Field};

/// The field for a URL, which may hold a password or a token. If one is `kept`, it can stay empty.
pub fn url_field(name: &'static str, hint: &'static str, kept: bool) -> AnyView {
    let placeholder = if kept { "unchanged" } else { "" };
    view! { <Field label="URL" name hint placeholder required=!kept /> }.into_any()
}

pub fn secret_field(kept: bool) -> AnyView {
    view! {
        <Field
            label="Signing secret"
            name="secret"
            placeholder=if kept { "unchanged" } else { "generate one for me" }
            hint="Each body is signed with it, so that the receiver can tell who is calling."
        />
    }
    .into_any()
}

/// Ends a form that has succeeded: it closes, or gives way to the secret that was `drawn`.
pub fn conclude(console: Console, report: String, drawn: Option<Secret>) {
    console.report(report);
    match drawn {
        Some(secret) => console.dialogs.open(secret_dialog, secret),
        None => console.dialogs.close(),
    }
}

fn secret_dialog(secret: Secret) -> impl IntoView {
    view! {
        <Dialog title="Copy the signing secret">
            <div class="form">
                <p>
                    "It is shown only this once. Give it to the receiver, which can then check the \
                     signature of each call."
                </p>
                <Command text=secret.expose() />
                <DoneButton />
            </div>
        </Dialog>
    }
}

/// Closes a dialog that only tells something. It takes the focus, even from a form that it replaces.
#[component]
pub fn DoneButton() -> impl IntoView {
    let dialogs = Console::current().dialogs;
    let button = NodeRef::<leptos::html::Button>::new();
    Effect::new(move || _ = button.get().map(|button| button.focus()));
    view! {
        <div class="form-actions">
            <button type="button" class="button" node_ref=button on:click=move |_| dialogs.close()>
                "Done"
            </button>
        </div>
    }
}
