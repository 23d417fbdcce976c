//! The changes of membership that this tab can take back.

use leptos::prelude::*;
use roost_model::Reversal;

/// What takes back each change of membership made from this tab, oldest first.
#[derive(Clone, Copy, Default)]
pub struct UndoStack {
    reversals: StoredValue<Vec<Reversal>>,
    pub is_busy: StoredValue<bool>,
}

impl UndoStack {
    pub fn remember(self, reversal: Option<Reversal>) {
        self.reversals.write_value().extend(reversal);
    }

    pub fn forget(self, reversal: &Reversal) {
        self.reversals.write_value().retain(|other| other != reversal);
    }

    pub fn last(self) -> Option<Reversal> {
        self.reversals.read_value().last().cloned()
    }
}
