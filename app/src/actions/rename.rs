//! The dialog that renames anything that sites share.

use leptos::prelude::*;
use roost_model::{Outcome, Renaming};

use super::use_retreat;
use crate::api;
use crate::widgets::{Field, Fields, FormDialog};

/// `kind` is what the API calls the thing.
pub fn rename_dialog((kind, name): (&'static str, String)) -> AnyView {
    let retreat = use_retreat("/checks");
    let title = format!("Rename {name}");
    let value = name.split('@').next().unwrap_or_default().to_owned();
    let on_submit = async move |fields: Fields| {
        let renaming =
            Renaming { kind: kind.into(), name: name.clone(), to: fields.verbatim("to") };
        let outcome: Outcome = api::post("renames", &renaming).await?;
        retreat();
        Ok(outcome.summary)
    };
    view! {
        <FormDialog title submit="Rename" on_submit>
            <Field
                label="New name"
                name="to"
                value
                required=true
                hint="Everything that refers to it follows the new name, at every site."
            />
        </FormDialog>
    }
    .into_any()
}
