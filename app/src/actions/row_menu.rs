//! The menu that edits, renames or deletes the thing in a row, and the dialog that asks before deleting.

use leptos::prelude::*;
use roost_model::action::Action;
use roost_model::{Outcome, Problem};

use super::rename::rename_dialog;
use crate::api;
use crate::console::Console;
use crate::widgets::{Button, FormDialog, Look, Menu};

#[component]
pub fn RowMenu(
    /// What the API calls its kind.
    kind: &'static str,
    #[prop(into)] name: String,
    #[prop(default = Action::Read)] needs: Action,
    #[prop(into, default = Signal::stored(Ok(())))] possible: Signal<Result<(), Problem>>,
    #[prop(into)] on_edit: Callback<()>,
    #[prop(into)] on_delete: Callback<()>,
) -> impl IntoView {
    let dialogs = Console::current().dialogs;
    let label = format!("Actions for {kind} {name}");
    let rename = Callback::new(move |()| dialogs.open(rename_dialog, (kind, name.clone())));
    view! {
        <Menu compact=true label>
            <Button needs possible on_press=on_edit>
                "Edit…"
            </Button>
            <Button needs possible on_press=rename>
                "Rename…"
            </Button>
            <Button look=Look::Danger needs possible on_press=on_delete>
                "Delete…"
            </Button>
        </Menu>
    }
}

/// Asks whether to delete `name` from `list`, with its `effect` in a sentence or two.
pub fn confirm_deletion(list: &str, name: &str, submit: &'static str, effect: String) -> AnyView {
    let path = format!("{list}/{name}");
    let title = format!("Delete {name}?");
    let on_submit = async move |_| Ok(api::delete::<Outcome>(&path).await?.summary);
    view! {
        <FormDialog title submit look=Look::Danger on_submit>
            <p>{effect}</p>
        </FormDialog>
    }
    .into_any()
}
