//! Moving agents and servers between groups: by pointer, by keyboard or from a menu, and back
//! again.
//!
//! A page makes a [`Selection`] and wraps its [`MemberList`]s and [`DropZone`]s in a [`DragArea`].

mod bar;
mod drag;
mod members;
mod pins;
mod removals;
mod scenario;
mod selection;
mod undo;

use std::sync::Arc;

use leptos::prelude::*;
use leptos::task::spawn_local;
use roost_model::{Assignment, GroupName, Members, Outcome, Preview, Regrouping};

pub use bar::{MoveMenu, SelectionBar};
pub use drag::{DragArea, DropTarget, DropZone};
pub use members::{AgentMark, MemberList, agent_checkbox, member_element, whereabouts};
pub use pins::pin_dialog;
pub use scenario::SupposedMoves;
pub use selection::{Member, Selection};
pub use undo::undo;

use crate::api::Proposal;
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
    fn make(self, console: Console, supposed: Option<SupposedMoves>, seen: Option<Preview>) {
        if let Err(refusal) = console.own_group("This move", self.group.as_ref()) {
            console.toasts.show(refusal);
            return;
        }
        if let Some(supposed) = supposed.and_then(SupposedMoves::if_on) {
            _ = self.selection.map(Selection::clear);
            return supposed.add(Assignment { group: self.group, members: self.members });
        }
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

    fn dialog(self) -> AnyView {
        let console = Console::current();
        let question = format!(
            "Move {} to {}?",
            selection::describe(&self.members),
            title(self.group.as_ref())
        );
        let proposal = self.proposal();
        let conclude = Arc::new(move |outcome| self.conclude(console, outcome));
        confirmation(question, "Move", proposal, Room::Dialog, conclude)
    }
}

/// The dialog that asks before a change of membership, with its preview and its pace.
fn confirmation(
    question: String,
    submit: &'static str,
    proposal: Proposal,
    room: Room,
    conclude: Arc<dyn Fn(Outcome) + Send + Sync>,
) -> AnyView {
    let dialogs = Console::current().dialogs;
    let previewed = Previewed::of(proposal.clone());
    let on_submit = async move |fields: Fields| {
        conclude(previewed.make(&proposal.at(rate_in(&fields)?)).await?);
        dialogs.close();
        Ok(())
    };
    view! {
        <Dialog title=question>
            <Form submit on_submit>
                {previewed.view(room)}
                <RateField />
            </Form>
        </Dialog>
    }
    .into_any()
}

/// Tells of a change of membership, and offers to take it back.
pub fn report(console: Console, outcome: Outcome) {
    console.undo.remember(outcome.reversal.clone());
    console.report(outcome);
}
