//! Trusting a caller, changing its key or role, and ending the trust.

use leptos::prelude::*;
use roost_model::action::Action;
use roost_model::{CallerName, Problem, PublicKey, Role, Trust, TrustedCaller};

use crate::actions::fields::{name_in, options, path_of, text};
use crate::actions::row_menu::confirm_deletion;
use crate::api;
use crate::console::Console;
use crate::widgets::{Button, Choice, Field, Fields, FormDialog, Icon, Look, Menu};

#[component]
pub fn TrustButton() -> impl IntoView {
    let dialogs = Console::current().dialogs;
    view! {
        <Button
            icon=Icon::Plus
            needs=Action::ManageCallers
            on_press=move || dialogs.open(trust_dialog, None)
        >
            "Trust a caller"
        </Button>
    }
}

#[component]
pub fn CallerActions(caller: Signal<TrustedCaller>) -> impl IntoView {
    let dialogs = Console::current().dialogs;
    let (needs, name) = (Action::ManageCallers, caller.get_untracked().name);
    view! {
        <Menu compact=true label=format!("Actions for caller {name}")>
            <Button needs on_press=move || dialogs.open(trust_dialog, Some(caller.get()))>
                "Edit…"
            </Button>
            <Button
                look=Look::Danger
                needs
                on_press=move || dialogs.open(delete_dialog, caller.get().name)
            >
                "Delete…"
            </Button>
        </Menu>
    }
}

pub fn trust_dialog(present: Option<TrustedCaller>) -> impl IntoView {
    let is_new = present.is_none();
    let title = present.as_ref().map_or("Trust a caller".into(), |it| format!("Edit {}", it.name));
    let on_submit = async move |fields: Fields| {
        let name: CallerName = name_in(&fields)?;
        let public_key = fields.verbatim("public_key").parse::<PublicKey>();
        let trust = Trust {
            public_key: public_key.map_err(|rule| Problem::of_field("public_key", rule))?,
            role: fields.required("role")?,
        };
        api::put::<TrustedCaller>(&path_of("callers", &name, is_new), &trust).await?;
        Ok(format!("Trusted {name} as {}.", trust.role))
    };
    let roles = options([
        (Role::Viewer, "Viewer: looks at this site"),
        (Role::Operator, "Operator: also sends commands"),
        (Role::Admin, "Admin: the same rights as an operator"),
    ]);
    let name = text(present.as_ref().map(|it| &it.name));
    let (key, role) = present.map(|it| (it.public_key, it.role)).unzip();
    view! {
        <FormDialog title submit=if is_new { "Trust" } else { "Save" } on_submit>
            <Field label="Name" name="name" value=name required=true readonly=!is_new />
            <Field
                label="Public key"
                name="public_key"
                value=text(key)
                hint="The public key that roost key create printed for the caller."
                required=true
            />
            <Choice label="Role" name="role" options=roles value=text(role) />
        </FormDialog>
    }
}

fn delete_dialog(name: CallerName) -> AnyView {
    let effect =
        "From now on, every server of this site refuses this caller's requests.".to_owned();
    confirm_deletion("callers", name.as_str(), "Stop trusting", effect)
}
