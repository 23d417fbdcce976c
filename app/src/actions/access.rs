//! Letting people and programs in, and shutting them out.

use leptos::prelude::*;
use roost_model::action::Action;
use roost_model::{
    Group, IssuedInvitation, IssuedToken, NewInvitation, NewToken, Page, Problem, Role, Token,
    User, UserPatch,
};

use super::fields::{follow, name_in, names, options};
use super::rename::rename_dialog;
use crate::api;
use crate::console::Console;
use crate::widgets::{
    Button, Choice, Command, Dialog, Field, Fields, Form, FormDialog, Icon, Look, Menu,
};

const NEEDS: Action = Action::ManageAccess;

fn roles(all: &[Role]) -> Vec<(String, String)> {
    let words = |role| match role {
        Role::Viewer => "Viewer: reads",
        Role::Operator => "Operator: also changes modes, groups, checks and rules",
        Role::Admin => "Admin: also removes things, and manages access",
        Role::Agent => "Agent: only enrols agents",
        Role::Peer => "Peer: only reads the feed, for another site",
    };
    options(all.iter().map(|role| (*role, words(*role))))
}

fn user_roles() -> Vec<(String, String)> {
    roles(&[Role::Viewer, Role::Operator, Role::Admin])
}

/// A dialog whose form gives way to a secret, which is shown this once.
fn secret_dialog(
    title: String,
    submit: &'static str,
    issue: impl AsyncFn(Fields) -> Result<(String, &'static str), Problem>
    + Clone
    + Send
    + Sync
    + 'static,
    fields: impl Fn() -> AnyView + Clone + Send + Sync + 'static,
) -> AnyView {
    let issued = RwSignal::new(None);
    let on_submit =
        async move |typed| issue(typed).await.map(|secret| _ = issued.try_set(Some(secret)));
    let stage = move || match issued.get() {
        Some((text, about)) => {
            view! { <div class="form"><p>{about}</p> <Command text /></div> }.into_any()
        }
        None => {
            let (on_submit, fields) = (on_submit.clone(), fields.clone());
            untrack(|| view! { <Form submit on_submit>{fields()}</Form> }.into_any())
        }
    };
    view! { <Dialog title>{stage}</Dialog> }.into_any()
}

#[component]
pub fn InviteButton() -> impl IntoView {
    let dialogs = Console::current().dialogs;
    view! {
        <Button look=Look::Primary icon=Icon::Plus needs=NEEDS on_press=move || dialogs.open(link_dialog, None)>
            "Invite user"
        </Button>
    }
}

/// A one-time link for a new user, or for a new password of the `present` one.
fn link_dialog(present: Option<User>) -> AnyView {
    let is_new = present.is_none();
    let title = present
        .as_ref()
        .map_or("Invite a user".into(), |user| format!("New password for {}", user.name));
    let issue = async move |fields: Fields| {
        let request = match &present {
            Some(user) => NewInvitation { name: Some(user.name.clone()), role: user.role },
            None => NewInvitation { name: Some(name_in(&fields)?), role: fields.required("role")? },
        };
        let IssuedInvitation { path, .. } = api::post("invitations", &request).await?;
        let root = window().location().origin().unwrap_or_default();
        Ok((
            root + &path,
            "Send them this link, with which they choose a password. It works once, for 24 hours.",
        ))
    };
    let fields = move || {
        match is_new {
        true => view! {
            <Field label="Name" name="name" required=true />
            <Choice label="Role" name="role" options=user_roles() />
        }
        .into_any(),
        false => view! { <p>"The old password works until the link is used. That signs them out everywhere."</p> }.into_any(),
    }
    };
    secret_dialog(title, "Create link", issue, fields)
}

#[component]
pub fn UserActions(user: Signal<User>) -> impl IntoView {
    let console = Console::current();
    let switch = move || {
        let User { name, disabled, .. } = user.get();
        console.perform(async move {
            let patch = UserPatch { disabled: Some(!disabled), ..UserPatch::default() };
            api::patch::<User>(&format!("users/{name}"), &patch).await?;
            Ok(format!("{} {name}.", if disabled { "Enabled" } else { "Disabled" }))
        });
    };
    let dialogs = console.dialogs;
    view! {
        <span class="cluster">
            <Button needs=NEEDS on_press=switch>
                {move || if user.read().disabled { "Enable" } else { "Disable" }}
            </Button>
            <Menu compact=true label=format!("Actions for user {}", user.read_untracked().name)>
                <Button needs=NEEDS on_press=move || dialogs.open(role_dialog, user.get())>
                    "Change role…"
                </Button>
                <Button needs=NEEDS on_press=move || dialogs.open(link_dialog, Some(user.get()))>
                    "New password…"
                </Button>
                <Button needs=NEEDS on_press=move || dialogs.open(rename_dialog, ("user", user.read().name.to_string()))>
                    "Rename…"
                </Button>
                <Button look=Look::Danger needs=NEEDS on_press=move || dialogs.open(remove_dialog, user.get())>
                    "Remove…"
                </Button>
            </Menu>
        </span>
    }
}

fn role_dialog(User { name, role, .. }: User) -> AnyView {
    let title = format!("Change the role of {name}");
    let on_submit = async move |fields: Fields| {
        let patch = UserPatch { role: Some(fields.required("role")?), ..UserPatch::default() };
        let User { role, .. } = api::patch(&format!("users/{name}"), &patch).await?;
        Ok(format!("{name} has the {role} role."))
    };
    view! {
        <FormDialog title submit="Save" on_submit>
            <Choice label="Role" name="role" options=user_roles() value=role.as_str() />
        </FormDialog>
    }
    .into_any()
}

fn remove_dialog(User { name, .. }: User) -> AnyView {
    let effect = "They are signed out at once, at every site. What they saved stays.";
    shut_out(
        format!("users/{name}"),
        format!("Remove {name}?"),
        "Remove user",
        effect,
        format!("Removed {name}."),
    )
}

fn shut_out(
    path: String,
    title: String,
    submit: &'static str,
    effect: &'static str,
    done: String,
) -> AnyView {
    let on_submit = async move |_| api::delete::<()>(&path).await.map(|()| done.clone());
    view! {
        <FormDialog title submit look=Look::Danger on_submit>
            <p>{effect}</p>
        </FormDialog>
    }
    .into_any()
}

#[component]
pub fn NewTokenButton() -> impl IntoView {
    let dialogs = Console::current().dialogs;
    view! {
        <Button look=Look::Primary icon=Icon::Plus needs=NEEDS on_press=move || dialogs.open(token_dialog, ())>
            "New token"
        </Button>
    }
}

fn token_dialog((): ()) -> AnyView {
    let (console, role) = (Console::current(), RwSignal::new(Role::Viewer));
    let groups = api::query::<Page<Group>>(|| "groups?limit=1000".into());
    let issue = async move |fields: Fields| {
        let days = fields.optional::<u16>("expires_at").ok().filter(|days| *days != Some(0));
        let days = days.ok_or_else(|| {
            Problem::of_field("expires_at", "must be a whole number, from 1 to 65535")
        })?;
        let request = NewToken {
            name: name_in(&fields)?,
            role: fields.required("role")?,
            group: fields.optional("group")?,
            expires_at: days
                .map(|days| console.now() + std::time::Duration::from_hours(24 * u64::from(days))),
        };
        let IssuedToken { token, .. } = api::post("tokens", &request).await?;
        Ok((token.expose().to_owned(), "Copy the token now. It is shown this once."))
    };
    let group = move || {
        let listed =
            groups.with(|page| names(page.items.iter().map(|it| it.name.to_string()), ""))?;
        let options = [(String::new(), "No group".to_owned())].into_iter().chain(listed).collect();
        (role.get() == Role::Agent).then(|| view! { <Choice label="Affinity group" name="group" options hint="Agents that enrol with it join this." /> })
    };
    let fields = move || {
        let all = roles(&[Role::Viewer, Role::Operator, Role::Admin, Role::Agent, Role::Peer]);
        view! {
            <Field label="Name" name="name" required=true />
            <div class="field" on:change=follow(role)>
                <Choice label="Role" name="role" options=all />
            </div>
            {group}
            <Field
                label="Days until it expires"
                name="expires_at"
                kind="number"
                hint="Left empty, an agent token lasts 30 days, and any other until it is revoked."
            />
        }
        .into_any()
    };
    secret_dialog("New token".into(), "Create token", issue, fields)
}

#[component]
pub fn RevokeButton(token: Signal<Token>) -> impl IntoView {
    let dialogs = Console::current().dialogs;
    let revoke_dialog = |Token { id, name, role, .. }| {
        let effect = match role {
            Role::Agent => {
                "It enrols no more agents. Those that it has enrolled have secrets of their own, and stay."
            }
            _ => "Whatever uses it is refused, and cut off, by every server.",
        };
        shut_out(
            format!("tokens/{id}"),
            format!("Revoke {name}?"),
            "Revoke token",
            effect,
            format!("Revoked {name}."),
        )
    };
    view! {
        <Button look=Look::Danger needs=NEEDS on_press=move || dialogs.open(revoke_dialog, token.get())>
            "Revoke…"
        </Button>
    }
}
