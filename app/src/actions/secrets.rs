//! Creating, replacing and deleting named secrets.

use leptos::prelude::*;
use roost_model::action::Action;
use roost_model::secrets::{NamedSecret, SecretValue};
use roost_model::{Problem, SecretName};

use super::fields::{name_in, path_of, saved, text};
use super::row_menu::confirm_deletion;
use crate::api;
use crate::console::Console;
use crate::widgets::{Button, Field, Fields, FormDialog, Icon, Look, Menu};

#[component]
pub fn NewSecretButton() -> impl IntoView {
    let dialogs = Console::current().dialogs;
    view! {
        <Button icon=Icon::Plus needs=Action::ChangeSecrets on_press=move || dialogs.open(secret_dialog, None)>
            "New secret"
        </Button>
    }
}

#[component]
pub fn SecretActions(secret: Signal<NamedSecret>) -> impl IntoView {
    let dialogs = Console::current().dialogs;
    let is_unused = move || match secret.read().users() {
        None => Ok(()),
        Some(users) => Err(Problem::conflict(format!("It is in use by {users}."))),
    };
    let delete = |name: SecretName| {
        confirm_deletion(
            "secrets",
            name.as_str(),
            "Delete secret",
            "Its value is deleted permanently.".into(),
        )
    };
    view! {
        <Menu compact=true label=format!("Actions for secret {}", secret.read_untracked().name)>
            <Button needs=Action::ChangeSecrets on_press=move || dialogs.open(secret_dialog, Some(secret.get().name))>
                "Replace its value…"
            </Button>
            <Button
                look=Look::Danger
                needs=Action::ChangeSecrets
                possible=is_unused
                on_press=move || dialogs.open(delete, secret.get().name)
            >
                "Delete…"
            </Button>
        </Menu>
    }
}

pub(super) fn secret_dialog(present: Option<SecretName>) -> impl IntoView {
    let is_new = present.is_none();
    let (title, submit) = match &present {
        Some(name) => (format!("Replace the value of {name}"), "Replace"),
        None => ("New secret".to_owned(), "Create"),
    };
    let on_submit = async move |fields: Fields| {
        let name: SecretName = name_in(&fields)?;
        let value = SecretValue { value: fields.verbatim("value").into() };
        api::put::<NamedSecret>(&path_of("secrets", &name, is_new), &value).await?;
        Ok(saved(name, is_new))
    };
    view! {
        <FormDialog title submit on_submit>
            <Field
                label="Name"
                name="name"
                value=text(present)
                required=true
                readonly=!is_new
                hint="A check refers to it as ${secret:NAME}."
            />
            <Field label="Value" name="value" kind="password" autocomplete="new-password" required=true hint="It is never shown again." />
        </FormDialog>
    }
}
