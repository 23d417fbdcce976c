//! The menu of what one page has on one kind, by folder.

use std::collections::BTreeMap;

use leptos::prelude::*;
use roost_model::{Page, Problem, Saved, SavedKind, SavedSpec};

use super::dialogs::{Draft, delete_dialog, save_dialog};
use super::saved_kind::{contents, href, noun, title, worth_saving};
use crate::actions::rename::rename_dialog;
use crate::api::{self, State};
use crate::console::Console;
use crate::url::PageState;
use crate::widgets::{Button, Icon, Keyed, Look, Menu};

/// A folder's name, which is empty for what is in none, and what it holds.
type Folder = (String, Vec<Saved>);

#[component]
pub fn SavedMenu(
    saved_kind: SavedKind,
    /// What the page shows now.
    present: Signal<SavedSpec>,
) -> impl IntoView {
    let dialogs = Console::current().dialogs;
    let page = present.read_untracked().page;
    let all = api::query::<Page<Saved>>(move || format!("{saved_kind}?limit=1000"));
    let here = Memo::new(move |_| -> Vec<Saved> {
        let all = all.with(|all| all.items.clone()).unwrap_or_default();
        // To the API, a name means the caller's private one before a shared one.
        let is_shadowed = |it: &Saved| {
            it.spec.shared && all.iter().any(|own| !own.spec.shared && own.name == it.name)
        };
        let listed = |it: &Saved| Saved { editable: it.editable && !is_shadowed(it), ..it.clone() };
        all.iter().filter(|it| it.spec.page == page).map(listed).collect()
    });
    let folders = Signal::derive(move || by_folder(here.get()));
    let why_none = move || match all.state() {
        State::Loading => "Loading…".to_owned(),
        State::Ready(_) => "None yet".to_owned(),
        State::Failed(problem) => problem.detail,
    };
    let save = move || {
        let own = here.get().into_iter().filter(|it| it.editable).collect();
        dialogs.open(save_dialog, Draft { saved_kind, spec: present.get(), own });
    };
    view! {
        <Menu label=title(saved_kind)>
            <Keyed items=folders key={|folder: &Folder| folder.0.clone()} let:held>
                {folder(saved_kind, held, present)}
            </Keyed>
            <small hidden=move || !here.read().is_empty()>{why_none}</small>
            <hr />
            <Button possible=move || worth_saving(saved_kind, &present.read()) on_press=save>
                {format!("Save this {}…", noun(saved_kind))}
            </Button>
        </Menu>
    }
}

fn by_folder(saved: Vec<Saved>) -> Vec<Folder> {
    let mut folders = BTreeMap::<String, Vec<Saved>>::new();
    for it in saved {
        folders.entry(it.spec.folder.clone().unwrap_or_default()).or_default().push(it);
    }
    folders.into_iter().collect()
}

fn folder(saved_kind: SavedKind, held: Signal<Folder>, present: Signal<SavedSpec>) -> AnyView {
    let name = Some(held.get_untracked().0).filter(|name| !name.is_empty());
    let heading = name.clone().map(|name| view! { <small aria-hidden="true">{name}</small> });
    let items = Signal::derive(move || held.get().1);
    let key: fn(&Saved) -> String = |it| format!("{} {}", it.name, it.spec.shared);
    view! {
        <span class="menu-folder" role="group" aria-label=name>
            {heading}
            <Keyed items key let:saved>
                {row(saved_kind, saved, present)}
            </Keyed>
        </span>
    }
    .into_any()
}

fn row(saved_kind: SavedKind, saved: Signal<Saved>, present: Signal<SavedSpec>) -> AnyView {
    let dialogs = Console::current().dialogs;
    let state = PageState::current();
    let name = saved.read_untracked().name.to_string();
    let [rename, delete] = ["Rename", "Delete"].map(|deed| format!("{deed} {name}"));
    let held = move || contents(saved_kind, &saved.read().spec);
    let editable = move || match saved.get() {
        Saved { editable: true, .. } => Ok(()),
        Saved { name, owner, .. } => Err(Problem::conflict(format!(
            "{name} belongs to {owner}. Its owner or an operator can change it, unless they have \
             a private one with the same name."
        ))),
    };
    view! {
        <span class="menu-row">
            <a
                href=move || href(saved_kind, &saved.read().spec, state)
                title=held
                aria-current=move || (held() == contents(saved_kind, &present.read())).then_some("true")
                data-noscroll=true
            >
                <span class="name">{name}</span>
                <small>{move || if saved.read().spec.shared { "shared" } else { "private" }}</small>
            </a>
            <Button
                look=Look::Quiet
                icon=Icon::Pencil
                possible=editable
                on_press=move || dialogs.open(rename_dialog, (noun(saved_kind), saved.get().name.to_string()))
            >
                <span class="unseen">{rename}</span>
            </Button>
            <Button
                look=Look::Quiet
                icon=Icon::Cross
                possible=editable
                on_press=move || dialogs.open(delete_dialog, (saved_kind, saved.get()))
            >
                <span class="unseen">{delete}</span>
            </Button>
        </span>
    }
    .into_any()
}
