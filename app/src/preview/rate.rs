//! The field that sets the pace of the moves that a change causes.

use leptos::prelude::*;
use roost_model::Problem;

use crate::widgets::{Field, Fields};

#[component]
pub fn RateField(#[prop(default = None)] value: Option<u32>) -> impl IntoView {
    view! {
        <Field
            label="Agents a minute"
            name="per_minute"
            value=value.map(|rate| rate.to_string()).unwrap_or_default()
            placeholder="The usual pace"
            hint="Optional. You can change the rate, pause or cancel while agents are moving."
        />
    }
}

pub fn rate_in(fields: &Fields) -> Result<Option<u32>, Problem> {
    fields
        .optional("per_minute")
        .map_err(|_| Problem::of_field("per_minute", "must be a whole number"))
}
