//! Handing the lease to another server.

use leptos::prelude::*;
use roost_model::{Handover, Master, ServerName};

use crate::api;
use crate::widgets::{Field, Fields, FormDialog};

pub fn handover_dialog(to: ServerName) -> impl IntoView {
    let title = format!("Hand the lease to {to}?");
    let effect = format!("{to} becomes master, in a new epoch. No agent moves.");
    let on_submit = async move |fields: Fields| {
        let handover = Handover { to: to.clone(), reason: fields.optional("reason")? };
        api::post::<Master>("master/handover", &handover).await?;
        Ok(format!("Handed the lease to {to}."))
    };
    view! {
        <FormDialog title submit="Hand over" on_submit>
            <p>{effect}</p>
            <Field label="Reason" name="reason" hint="Optional. It is recorded with the event." />
        </FormDialog>
    }
}
