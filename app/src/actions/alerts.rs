//! Acknowledging an alert.

use leptos::prelude::*;
use roost_model::action::Action;
use roost_model::{Alert, Problem};

use crate::api;
use crate::console::Console;
use crate::widgets::Button;

/// It stays once it has been pressed, and so keeps the focus. A resolved alert has none.
#[component]
pub fn AcknowledgeButton(alert: Signal<Alert>) -> impl IntoView {
    let console = Console::current();
    let id = alert.read_untracked().id;
    let is_open = Memo::new(move |_| alert.read().resolved_at.is_none());
    let possible = Signal::derive(move || match &alert.read().acknowledged {
        Some(it) => Err(Problem::conflict(format!("{} has acknowledged it already.", it.by))),
        None => Ok(()),
    });
    let acknowledge = move || {
        console.perform(async move {
            let alert: Alert = api::post(&format!("alerts/{id}/acknowledge"), &()).await?;
            Ok(format!("Acknowledged: {}", alert.summary))
        });
    };
    move || {
        is_open.get().then(|| {
            view! {
                <Button needs=Action::Acknowledge possible on_press=acknowledge>
                    "Acknowledge"
                </Button>
            }
        })
    }
}
