//! Toasts: how an action went, and the way to take it back.

use std::time::Duration;

use leptos::prelude::*;
use roost_model::{Outcome, Problem, Reversal, Severity};

use crate::browser;

const SHOWN_FOR: Duration = Duration::from_secs(8);
const MOST: usize = 3;

/// One message.
#[derive(Clone, PartialEq)]
pub struct Toast {
    pub tone: Severity,
    pub text: String,
    pub undo: Option<Reversal>,
}

impl Toast {
    /// Says why an Undo failed, and offers it again.
    pub fn failed_undo(problem: &Problem, undo: Reversal) -> Self {
        let text = format!("Undo failed. {}", problem.detail);
        Self { tone: Severity::Critical, text, undo: Some(undo) }
    }
}

impl From<String> for Toast {
    fn from(text: String) -> Self {
        Self { tone: Severity::Ok, text, undo: None }
    }
}

impl From<Problem> for Toast {
    fn from(problem: Problem) -> Self {
        Self { tone: Severity::Critical, text: problem.detail, undo: None }
    }
}

impl From<Outcome> for Toast {
    fn from(outcome: Outcome) -> Self {
        let tone = if outcome.event.is_some() { Severity::Ok } else { Severity::Note };
        Self { tone, text: outcome.summary, undo: outcome.reversal }
    }
}

/// The messages on show, oldest first, each with a number of its own.
#[derive(Clone, Copy, Default)]
pub struct Toasts {
    shown: RwSignal<Vec<(u64, Toast)>>,
    issued: StoredValue<u64>,
}

impl Toasts {
    pub fn show(self, toast: impl Into<Toast>) {
        let toast = toast.into();
        *self.issued.write_value() += 1;
        let id = self.issued.get_value();
        self.shown.update(|shown| {
            shown.retain(|(_, other)| *other != toast);
            shown.push((id, toast));
            shown.drain(..shown.len().saturating_sub(MOST));
        });
        self.expire(id);
    }

    /// Takes away the offer of `undo`, which has been taken up.
    pub fn withdraw(self, undo: &Reversal) {
        self.shown.write().retain(|(_, toast)| toast.undo.as_ref() != Some(undo));
    }

    fn expire(self, id: u64) {
        let in_use = || browser::find(".toast:hover, .toast:focus-within").is_some();
        set_timeout(move || if in_use() { self.expire(id) } else { self.dismiss(id) }, SHOWN_FOR);
    }

    pub fn dismiss(self, id: u64) {
        self.shown.write().retain(|(other, _)| *other != id);
    }

    pub fn shown(self) -> Vec<(u64, Toast)> {
        self.shown.get()
    }
}
