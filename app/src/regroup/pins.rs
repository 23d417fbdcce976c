//! Pinning agents to their groups, and letting the rules place them again.

use std::sync::Arc;

use leptos::prelude::*;
use roost_model::{AgentEdit, AgentName, Outcome, words};

use super::{Selection, confirmation};
use crate::api::Proposal;
use crate::console::Console;
use crate::preview::Room;

/// Pins or unpins the agents, and then clears the selection that they came from, if they did.
pub fn pin_dialog(
    (agents, pinned, selection): (Vec<AgentName>, bool, Option<Selection>),
) -> AnyView {
    let (console, verb) = (Console::current(), if pinned { "Pin" } else { "Unpin" });
    let question = format!("{verb} {}?", words::few_or_count(&agents, "agent"));
    let edit = AgentEdit { agents, group_pinned: Some(pinned), ..AgentEdit::default() };
    let conclude = Arc::new(move |outcome: Outcome| {
        _ = selection.map(Selection::clear);
        console.report(outcome);
    });
    confirmation(question, verb, Proposal::post("agent-edits", &edit), Room::Everything, conclude)
}
