//! Moving agents and servers between groups: by pointer, by keyboard or from a menu, and back
//! again.
//!
//! A page makes a [`Selection`] and wraps its [`MemberList`]s and [`DropZone`]s in a [`DragArea`].

mod bar;
mod drag;
mod members;
mod selection;

use leptos::prelude::*;
use leptos::task::spawn_local;
use roost_model::{Assignment, GroupName, Members, Outcome, Preview, Regrouping};

pub use bar::{MoveMenu, SelectionBar};
pub use drag::{DragArea, DropZone};
pub use members::{AgentMark, MemberList, member_element};
pub use selection::{Member, Selection};

use crate::api::{self, Proposal};
use crate::console::Console;
use crate::preview::{self, Previewed, RateField, Room, rate_in};
use crate::widgets::{Dialog, Fields, Form};

/// What stands for no group at all, wherever groups are offered.
const NO_GROUP: &str = "No group";

pub fn title(group: Option<&GroupName>) -> String {
    group.map_or(NO_GROUP, GroupName::as_str).to_owned()
}

/// Members on their way into a group.
#[derive(Clone)]
pub struct Transfer {
    pub group: Option<GroupName>,
    pub members: Members,
    /// The selection that they came from, which is cleared once they have moved.
    pub selection: Option<Selection>,
}

impl Transfer {
    fn proposal(&self) -> Proposal {
        let assignment = Assignment { group: self.group.clone(), members: self.members.clone() };
        Proposal::post("memberships", &Regrouping { assignments: vec![assignment] })
    }

    /// Makes it at once, or asks first if it is large, dangerous, or no longer as it was `seen`.
    fn make(self, console: Console, seen: Option<Preview>) {
        spawn_local(async move {
            match preview::attempt(&self.proposal(), seen).await {
                Ok(Some(outcome)) => self.conclude(console, outcome),
                Ok(None) => console.dialogs.open(Self::dialog, self),
                Err(refusal) => console.report(refusal),
            }
        });
    }

    fn conclude(&self, console: Console, outcome: Outcome) {
        _ = self.selection.map(Selection::clear);
        report(console, outcome);
    }

    fn dialog(self) -> impl IntoView {
        let console = Console::current();
        let question = format!(
            "Move {} to {}?",
            selection::describe(&self.members),
            title(self.group.as_ref())
        );
        let previewed = Previewed::of(self.proposal());
        let on_submit = async move |fields: Fields| {
            self.conclude(console, previewed.make(&self.proposal().at(rate_in(&fields)?)).await?);
            console.dialogs.close();
            Ok(())
        };
        view! {
            <Dialog title=question>
                <Form submit="Move" on_submit>
                    {previewed.view(Room::Dialog)}
                    <RateField />
                </Form>
            </Dialog>
        }
    }
}

/// Tells of a change of membership, and offers to take it back.
pub fn report(console: Console, outcome: Outcome) {
    console.undo.write().extend(outcome.undo.clone());
    console.report(outcome);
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
