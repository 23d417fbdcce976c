//! Creating, renaming and deleting affinity groups.

use leptos::prelude::*;
use roost_model::action::Action;
use roost_model::{Group, GroupName, GroupNaming, Outcome, words};

use crate::api::{self, Proposal};
use crate::console::Console;
use crate::preview::{Previewed, Room};
use crate::widgets::{Button, Field, Fields, FormDialog, Icon, Look, Menu};

#[component]
pub fn NewGroupButton() -> impl IntoView {
    let dialogs = Console::current().dialogs;
    view! {
        <Button
            look=Look::Primary
            icon=Icon::Plus
            needs=Action::ChangeGroups
            on_press=move || dialogs.open(naming_dialog, None)
        >
            "New group"
        </Button>
    }
}

#[component]
pub fn GroupActions(group: Signal<Group>) -> impl IntoView {
    let dialogs = Console::current().dialogs;
    view! {
        <Menu
            compact=true
            look=Look::Quiet
            label=format!("Actions for {}", group.read_untracked().name)
        >
            <Button
                needs=Action::ChangeGroups
                on_press=move || dialogs.open(naming_dialog, Some(group.get().name))
            >
                "Rename…"
            </Button>
            <Button
                look=Look::Danger
                needs=Action::ChangeGroups
                on_press=move || dialogs.open(delete_dialog, group.get())
            >
                "Delete…"
            </Button>
        </Menu>
    }
}

/// Renames the `present` group, or without one creates a group.
pub(super) fn naming_dialog(present: Option<GroupName>) -> impl IntoView {
    let (title, submit, value) = match &present {
        Some(name) => (format!("Rename {name}"), "Rename", name.to_string()),
        None => ("New affinity group".to_owned(), "Create", String::new()),
    };
    let on_submit = async move |fields: Fields| {
        let naming = GroupNaming { name: fields.required("name")? };
        Ok(match &present {
            Some(old) => {
                api::patch::<Group>(&format!("groups/{old}"), &naming).await?;
                format!("Renamed {old} to {}.", naming.name)
            }
            None => format!("Created {}.", api::post::<Group>("groups", &naming).await?.name),
        })
    };
    view! {
        <FormDialog title submit on_submit>
            <Field
                label="Name"
                name="name"
                value
                required=true
                hint="Often a place: a region, a data centre or a rack."
            />
        </FormDialog>
    }
}

pub(super) fn delete_dialog(Group { name, servers, agent_count }: Group) -> impl IntoView {
    let title = format!("Delete {name}?");
    let effect = format!(
        "Its {} and {} stay in the cloud, in no group.",
        words::count(servers.len(), "server"),
        words::count(agent_count, "agent"),
    );
    let deletion = Proposal::delete(format!("groups/{name}"));
    let previewed = Previewed::of(deletion.clone());
    let on_submit = async move |_| Ok(previewed.make::<Outcome>(&deletion).await?.summary);
    view! {
        <FormDialog title submit="Delete group" look=Look::Danger on_submit>
            <p>{effect}</p>
            {previewed.view(Room::Dialog)}
        </FormDialog>
    }
}
