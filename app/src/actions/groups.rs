//! Creating, renaming and deleting affinity groups, and editing their rules.

use leptos::prelude::*;
use roost_model::action::Action;
use roost_model::{Group, GroupName, GroupNaming, GroupPatch, Outcome, Problem, words};

use super::fields::as_typed;
use crate::api::{self, Proposal};
use crate::console::Console;
use crate::preview::{Previewed, RateField, Room, rate_in};
use crate::url::Linked;
use crate::widgets::{Button, Field, Fields, FormDialog, Icon, Look, Menu};

#[component]
pub fn NewGroupButton() -> impl IntoView {
    let dialogs = Console::current().dialogs;
    view! {
        <Button
            look=Look::Primary
            icon=Icon::Plus
            needs=Action::NameGroups
            on_press=move || dialogs.open(naming_dialog, None)
        >
            "New group"
        </Button>
    }
}

#[component]
pub fn GroupActions(group: Signal<Group>) -> impl IntoView {
    let console = Console::current();
    let dialogs = console.dialogs;
    let own = move || console.own_group("Changing its rule", Some(&group.read().name));
    view! {
        <Menu
            compact=true
            look=Look::Quiet
            label=format!("Actions for {}", group.read_untracked().name)
        >
            <a href=move || group.read().name.href()>"Members and history"</a>
            <Button
                needs=Action::NameGroups
                on_press=move || dialogs.open(naming_dialog, Some(group.get().name))
            >
                "Rename…"
            </Button>
            <Button needs=Action::ChangeGroups possible=own on_press=move || dialogs.open(rule_dialog, group.get())>
                "Edit rule…"
            </Button>
            <Button
                look=Look::Danger
                needs=Action::NameGroups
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

fn read_rule(fields: &Fields, group: &GroupName) -> Result<Proposal, Problem> {
    let query = fields.verbatim("query");
    let priority = fields
        .optional("priority")
        .map_err(|_| Problem::of_field("priority", "must be a whole number"))?;
    let priority = (!query.trim().is_empty()).then(|| priority.unwrap_or(0));
    Ok(Proposal::patch(
        format!("groups/{group}"),
        &GroupPatch { name: None, query: Some(query), priority },
    ))
}

pub(super) fn rule_dialog(Group { name, query, priority, .. }: Group) -> AnyView {
    let title = format!("Rule of {name}");
    let (name, typed) = (StoredValue::new(name), RwSignal::new(None));
    let previewed = Previewed::following(move || typed.get());
    let follow =
        move || as_typed(move |fields| typed.set(read_rule(fields, &name.read_value()).ok()));
    let on_submit = async move |fields: Fields| {
        let change = read_rule(&fields, &name.read_value())?;
        typed.set(Some(change.clone()));
        let Group { name, agent_count, .. } = previewed.make(&change.at(rate_in(&fields)?)).await?;
        Ok(format!("Saved the rule of {name}, which has {}.", words::count(agent_count, "agent")))
    };
    view! {
        <FormDialog title submit="Save" on_submit>
            <div class="field" on:input=follow()>
                <Field
                    label="Agents"
                    name="query"
                    value=query.unwrap_or_default()
                    placeholder="no rule"
                    hint="Labels, name: and text, such as dc=east -env=test. Agents join and leave as their labels change, unless they are pinned."
                />
            </div>
            <div class="field" on:input=follow()>
                <Field
                    label="Priority"
                    name="priority"
                    value=priority.to_string()
                    hint="If several rules match an agent, the highest priority wins. A tie goes \
                        to the group whose name sorts first."
                />
            </div>
            {previewed.view(Room::Everything)}
            <RateField />
        </FormDialog>
    }
    .into_any()
}

pub(super) fn delete_dialog(
    Group { name, servers, agent_count, query, .. }: Group,
) -> impl IntoView {
    let title = format!("Delete {name}?");
    let returning = match query {
        Some(_) => " An agent that its rule took from another group goes back there.",
        None => "",
    };
    let effect = format!(
        "Its {} and {} stay in the cloud. They will have no group, unless another group's rule \
         matches them.{returning}",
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
