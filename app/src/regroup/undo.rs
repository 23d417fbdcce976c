//! Taking changes of membership back. Each is offered until the server has dealt with it.
//!
//! Undo takes back the last move that was made in this tab, even if a group has been renamed since. It skips members
//! that have been removed or moved again, and says which. Like a drag, it asks first if the change is large or
//! dangerous.

use std::sync::Arc;

use leptos::prelude::*;
use leptos::task::spawn_local;
use roost_model::{Outcome, Reversal};

use super::confirmation;
use crate::api::Proposal;
use crate::console::{Console, Toast};
use crate::preview::{self, Room};

/// Takes one change back. Like a drag, it asks first if that is large or dangerous.
pub fn undo(console: Console, reversal: Reversal) {
    let is_busy = console.undo.is_busy;
    if std::mem::replace(&mut *is_busy.write_value(), true) {
        return;
    }
    spawn_local(async move {
        match preview::attempt(&proposal(&reversal), None).await {
            Ok(Some(outcome)) => conclude(console, &reversal, outcome),
            Ok(None) => console.dialogs.open(dialog, reversal),
            Err(refusal) => {
                console.toasts.withdraw(&reversal);
                console.report(Toast::failed_undo(&refusal, reversal));
            }
        }
        is_busy.set_value(false);
    });
}

fn proposal(reversal: &Reversal) -> Proposal {
    Proposal::post("membership-reversals", reversal)
}

fn conclude(console: Console, reversal: &Reversal, outcome: Outcome) {
    console.undo.forget(reversal);
    console.toasts.withdraw(reversal);
    // Were this offered in its turn, a second Ctrl+Z would redo the move and never reach an older one.
    console.report(Outcome { reversal: None, ..outcome });
}

fn dialog(reversal: Reversal) -> AnyView {
    let (console, proposal) = (Console::current(), proposal(&reversal));
    let conclude = Arc::new(move |outcome| conclude(console, &reversal, outcome));
    confirmation("Undo the move?".to_owned(), "Undo", proposal, Room::Everything, conclude)
}
