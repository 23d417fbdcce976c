//! Which dialog is open. It belongs to the console and not to a row, so no live update can close it.

use leptos::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::HtmlDialogElement;

use crate::browser;

/// The one dialog that may be open.
#[derive(Clone, Copy, Default)]
pub struct Dialogs(RwSignal<Option<ViewFn>>);

impl Dialogs {
    /// Opens what `dialog` draws from a copy of `subject`, as that was when the operator chose it.
    pub fn open<T, V>(self, dialog: fn(T) -> V, subject: T)
    where
        T: Clone + Send + Sync + 'static,
        V: IntoView + 'static,
    {
        self.0.set(Some(ViewFn::from(move || dialog(subject.clone()))));
    }

    /// Closes it by way of the browser, which then puts the focus back where it was.
    pub fn close(self) {
        if let Some(dialog) = browser::find("dialog[open]") {
            dialog.unchecked_ref::<HtmlDialogElement>().close();
        }
    }

    /// Drops its contents, once the browser has closed it.
    pub fn closed(self) {
        self.0.set(None);
    }

    pub fn view(self) -> impl IntoView {
        move || self.0.get().map(|dialog| untrack(|| dialog.run()))
    }
}
