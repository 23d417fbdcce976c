//! Which of the listed alerts are selected, and the bar that acts on them.

use leptos::prelude::*;
use roost_model::{Alert, AlertId, Page, words};

use crate::actions::alerts::{Scope, every_alert_button};
use crate::api::Query;
use crate::widgets::{Button, Look};

#[derive(Clone, Copy)]
pub struct Selection {
    ticked: RwSignal<Vec<AlertId>>,
    listed: Query<Page<Alert>>,
}

impl Selection {
    pub fn new(listed: Query<Page<Alert>>) -> Self {
        Self { ticked: RwSignal::default(), listed }
    }

    fn selectable(self) -> Vec<AlertId> {
        let open = |page: &Page<Alert>| {
            page.items.iter().filter(|it| it.resolved_at.is_none()).map(|it| it.id).collect()
        };
        self.listed.with(open).unwrap_or_default()
    }

    /// An alert that has resolved or left the page is no longer among them, so nothing unseen is acted on.
    fn selected(self) -> Vec<AlertId> {
        self.selectable().into_iter().filter(|id| self.ticked.read().contains(id)).collect()
    }

    pub fn checkbox(self, alert: Signal<Alert>) -> impl IntoView {
        let id = alert.read_untracked().id;
        let tick = move |event| {
            let mut ticked = self.ticked.write();
            ticked.retain(|other| *other != id);
            ticked.extend(event_target_checked(&event).then_some(id));
        };
        view! {
            <input
                type="checkbox"
                aria-label=move || format!("Select: {}", alert.read().summary)
                disabled=move || alert.read().resolved_at.is_some()
                prop:checked=move || self.ticked.read().contains(&id)
                on:change=tick
            />
        }
    }

    pub fn page_checkbox(self) -> impl IntoView {
        let is_whole = move || self.selected().len() == self.selectable().len().max(1);
        let tick = move |event| {
            self.ticked.set(if event_target_checked(&event) {
                self.selectable()
            } else {
                Vec::new()
            })
        };
        view! { <input type="checkbox" aria-label="Select the open alerts on this page" prop:checked=is_whole on:change=tick /> }
    }

    pub fn bar(self) -> impl IntoView {
        let scope = Signal::derive(move || Scope::These(self.selected()));
        view! {
            <div class="selection-bar" role="group" aria-label="Selection" hidden=move || self.selected().is_empty()>
                <p aria-live="polite">
                    <strong>{move || words::count(self.selected().len(), "alert")}</strong>
                    " selected"
                </p>
                {every_alert_button(scope, false)}
                <Button look=Look::Quiet on_press=move || self.ticked.set(Vec::new())>
                    "Clear"
                </Button>
            </div>
        }
    }
}
