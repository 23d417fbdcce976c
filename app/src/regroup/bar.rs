//! The bar that appears with a selection. It does all that a drag does, for the keyboard.

use leptos::prelude::*;
use roost_model::action::Action;
use roost_model::{Group, GroupName, Members, Page, Problem};

use super::removals::drop_removed;
use super::selection::describe;
use super::{Selection, SupposedMoves, Transfer, pin_dialog, title, undo};
use crate::console::Console;
use crate::widgets::{Button, Keyed, Look, Menu, open_menu};
use crate::{api, browser};

const MOVE_TO: &str = "Move to";

/// The page's own actions on the selection are its children.
#[component]
pub fn SelectionBar(#[prop(optional)] children: Option<Children>) -> impl IntoView {
    let console = Console::current();
    let selection = Selection::current();
    let supposed = use_context::<SupposedMoves>();
    let own = console.own_members();
    let all_own = Memo::new(move |_| own.permit(&selection.members()));
    let all_own = Signal::derive(move || all_own.get());
    let has_members = Memo::new(move |_| !selection.is_empty());
    Effect::new(move || {
        if has_members.get() {
            untrack(|| drop_removed(selection));
        }
    });
    browser::on_shortcut(move |event| {
        let command = event.ctrl_key() || event.meta_key();
        match event.key().as_str() {
            "Escape" => selection.clear(),
            "m" if !command && !selection.is_empty() => _ = open_menu(MOVE_TO),
            "z" if command && !event.shift_key() => {
                if let Some(supposed) = supposed.and_then(SupposedMoves::if_on) {
                    supposed.undo();
                } else if let Some(last) = console.undo.last().filter(|_| !event.repeat()) {
                    undo(console, last);
                }
            }
            _ => return,
        }
        event.prevent_default();
    });

    let can_unpin = move || match supposed.and_then(SupposedMoves::if_on) {
        Some(_) => {
            Err(Problem::conflict("You cannot unpin agents in a what-if. Choose “As it is” first."))
        }
        None if selection.members().agents.is_empty() => {
            Err(Problem::conflict("Only agents can be pinned."))
        }
        None => all_own.get(),
    };
    let unpin = move || {
        console.dialogs.open(pin_dialog, (selection.members().agents, false, Some(selection)))
    };

    view! {
        <div
            class="selection-bar"
            role="group"
            aria-label="Selection"
            hidden=move || selection.is_empty()
        >
            <p aria-live="polite">
                <strong>{move || describe(&selection.members())}</strong>
                " selected"
            </p>
            <MoveMenu members=move || selection.members() possible=all_own />
            <Button needs=Action::EditAgents possible=can_unpin on_press=unpin>
                "Unpin…"
            </Button>
            {children.map(|actions| actions())}
            <Button look=Look::Quiet on_press=move || selection.clear()>
                "Clear"
            </Button>
        </div>
    }
}

/// Offers every group to `members`. Once they have moved, the page's selection is cleared.
#[component]
pub fn MoveMenu(
    #[prop(into)] members: Signal<Members>,
    #[prop(into, default = Signal::stored(Ok(())))] possible: Signal<Result<(), Problem>>,
) -> impl IntoView {
    let console = Console::current();
    let (selection, supposed) = (use_context::<Selection>(), use_context::<SupposedMoves>());
    let groups = api::query::<Page<Group>>(|| "groups?limit=1000".into());
    let groups = Signal::derive(move || groups.with(|page| page.items.clone()).unwrap_or_default());
    let item = move |group: Option<GroupName>| {
        let words = title(group.as_ref());
        let target = group.clone();
        let can_move =
            move || possible.get().and_then(|()| console.own_group("This move", target.as_ref()));
        let press = move || {
            Transfer { group: group.clone(), members: members.get(), selection }
                .make(console, supposed, None)
        };
        view! {
            <Button needs=Action::ChangeGroups possible=can_move on_press=press>
                {words}
            </Button>
        }
    };
    view! {
        <Menu label=MOVE_TO>
            <Keyed items=groups key={|group: &Group| group.name.clone()} let:group>
                {item(Some(group.get().name))}
            </Keyed>
            {item(None)}
        </Menu>
    }
}
