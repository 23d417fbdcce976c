//! Saving a search, a view or a layout, and deleting one.

use std::collections::BTreeSet;

use leptos::prelude::*;
use roost_model::{Outcome, Saved, SavedKind, SavedName, SavedSpec};

use super::saved_kind::{contents, noun};
use crate::api;
use crate::console::Console;
use crate::widgets::{Choice, Field, Fields, FormDialog, Look};

/// What is about to be saved.
#[derive(Clone)]
pub struct Draft {
    pub saved_kind: SavedKind,
    pub spec: SavedSpec,
    /// What the caller may replace. A name in use on another page is always refused.
    pub own: Vec<Saved>,
}

pub fn save_dialog(Draft { saved_kind, spec, own }: Draft) -> impl IntoView {
    let is_token = Console::current().caller.read_untracked().user.is_none();
    let title = format!("Save this {}", noun(saved_kind));
    let held = contents(saved_kind, &spec);
    let folder_hint = folder_hint(&own);
    let can_replace = !own.is_empty();
    let on_submit = async move |fields: Fields| {
        let name: SavedName = fields.required("name")?;
        let old = own.iter().find(|it| it.name == name && fields.verbatim("taken") == "replace");
        let spec = SavedSpec {
            folder: fields.optional("folder")?.or_else(|| old?.spec.folder.clone()),
            shared: match fields.verbatim("audience").as_str() {
                "" => is_token || old.is_some_and(|old| old.spec.shared),
                audience => audience == "shared",
            },
            ..spec.clone()
        };
        let guard = if old.is_some() { "" } else { "?create=true" };
        api::put::<Saved>(&format!("{saved_kind}/{name}{guard}"), &spec).await?;
        Ok(format!("Saved the {} {name}.", noun(saved_kind)))
    };
    view! {
        <FormDialog title submit="Save" on_submit>
            <p class="saved-contents">{held}</p>
            <Field
                label="Name"
                name="name"
                required=true
                hint="Letters, digits, dots, dashes and underscores."
            />
            <Field label="Folder" name="folder" placeholder="none" hint=folder_hint />
            {can_replace.then(if_taken)}
            {audience(is_token, can_replace)}
        </FormDialog>
    }
}

fn if_taken() -> AnyView {
    let ways = [("refuse", "Keep the old one"), ("replace", "Replace the old one")];
    choice("If the name is taken", "taken", &ways)
}

fn audience(is_token: bool, can_replace: bool) -> AnyView {
    if is_token {
        let words = "You are signed in with a token, so what you save is shared with everyone.";
        return view! { <p>{words}</p> }.into_any();
    }
    let who = [
        ("", "As before, or private if it is new"),
        ("private", "Private: only you"),
        ("shared", "Shared: everyone"),
    ];
    choice("Who sees it", "audience", &who[usize::from(!can_replace)..])
}

fn folder_hint(own: &[Saved]) -> String {
    let folders: BTreeSet<&str> = own.iter().filter_map(|it| it.spec.folder.as_deref()).collect();
    if folders.is_empty() {
        return "A heading in the menu.".to_owned();
    }
    format!(
        "A heading in the menu. If you replace an entry, it keeps its heading. In use: {}.",
        Vec::from_iter(folders).join(", ")
    )
}

/// Call it among the children of the form, whose refusals a field looks up as it is made.
fn choice(label: &'static str, name: &'static str, options: &[(&str, &str)]) -> AnyView {
    let options =
        options.iter().map(|&(value, words)| (value.to_owned(), words.to_owned())).collect();
    view! { <Choice label name options /> }.into_any()
}

pub fn delete_dialog((saved_kind, Saved { name, spec, .. }): (SavedKind, Saved)) -> impl IntoView {
    let title = format!("Delete the {} {name}?", noun(saved_kind));
    let held = contents(saved_kind, &spec);
    let effect = if spec.shared {
        "It is shared, so it leaves everyone's menu."
    } else {
        "It is private, so it leaves only your menu."
    };
    let on_submit =
        async move |_| Ok(api::delete::<Outcome>(&format!("{saved_kind}/{name}")).await?.summary);
    view! {
        <FormDialog title submit="Delete" look=Look::Danger on_submit>
            <p class="saved-contents">{held}</p>
            <p>{effect}</p>
        </FormDialog>
    }
}
