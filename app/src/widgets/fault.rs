//! What the server said of one field, shown beside that field.

use leptos::prelude::*;
use roost_model::Problem;

use crate::browser;

/// Context: why the form around a field was last refused.
#[derive(Clone, Copy)]
pub(super) struct Refusal(RwSignal<Option<Problem>>);

impl Refusal {
    pub(super) fn provide(refusal: RwSignal<Option<Problem>>) {
        provide_context(Self(refusal));
        // In a long form, the first fault may be out of sight. It is marked by the next frame.
        Effect::new(move || {
            if refusal.read().as_ref().is_some_and(|problem| !problem.errors.is_empty()) {
                request_animation_frame(|| {
                    _ = browser::find(".form [aria-invalid=true]").map(|field| field.focus());
                });
            }
        });
    }
}

/// The fault of one field, if it has one.
#[derive(Clone, Copy)]
pub struct Fault(Memo<Option<String>>);

impl Fault {
    /// `field` is the name that the API knows it by.
    pub fn of(field: &'static str) -> Self {
        let refusal = use_context::<Refusal>();
        Self(Memo::new(move |_| {
            let errors = refusal?.0.get()?.errors;
            errors.into_iter().find(|error| error.field == field).map(|error| error.detail)
        }))
    }

    /// The field's `aria-invalid`.
    pub fn invalid(self) -> Signal<Option<&'static str>> {
        Signal::derive(move || self.0.read().is_some().then_some("true"))
    }

    /// The line below the field called `label`: its fault, or else its hint.
    pub fn or_hint(self, id: String, label: &'static str, hint: String) -> AnyView {
        let text = Memo::new(move |_| {
            self.0.get().map_or_else(|| hint.clone(), |detail| format!("{label} {detail}."))
        });
        view! {
            <small
                id=id
                class:fault=move || self.0.read().is_some()
                hidden=move || text.read().is_empty()
            >
                {text}
            </small>
        }
        .into_any()
    }
}
