//! Moving agents and servers between groups: by pointer, by keyboard or from a menu, and back
//! again.
//!
//! A page makes a [`Selection`] and wraps its [`MemberList`]s and [`DropZone`]s in a [`DragArea`].

mod bar;
mod drag;
mod members;
mod selection;

use leptos::prelude::*;
use roost_model::{Assignment, GroupName, Members, Outcome, Regrouping};

pub use bar::{MoveMenu, SelectionBar};
pub use drag::{DragArea, DropZone};
pub use members::{AgentMark, MemberList, member_element};
pub use selection::{Member, Selection};

use crate::api;
use crate::console::Console;

/// What stands for no group at all, wherever groups are offered.
const NO_GROUP: &str = "No group";

pub fn title(group: Option<&GroupName>) -> String {
    group.map_or(NO_GROUP, GroupName::as_str).to_owned()
}

/// Puts `members` into `group`, and calls `done` unless that is refused.
pub fn assign(
    console: Console,
    group: Option<GroupName>,
    members: Members,
    done: impl FnOnce() + 'static,
) {
    console.perform(async move {
        let regrouping = Regrouping { assignments: vec![Assignment { group, members }] };
        let outcome: Outcome = api::post("memberships", &regrouping).await?;
        console.undo.write().extend(outcome.undo.clone());
        done();
        Ok(outcome)
    });
}

/// Takes one change back, by the regrouping that came with its outcome.
pub fn undo(console: Console, undo: Regrouping) {
    console.undo.update(|stack| {
        if let Some(position) = stack.iter().rposition(|other| *other == undo) {
            stack.remove(position);
        }
    });
    console.toasts.withdraw(&undo);
    console.perform(async move {
        let outcome: Outcome = api::post("memberships", &undo).await?;
        Ok(format!("Undone. {}", outcome.summary))
    });
}
