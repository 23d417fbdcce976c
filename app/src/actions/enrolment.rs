//! The fields of an agent token that say what becomes of its agents.

use leptos::prelude::*;
use roost_model::{NewToken, Problem};

use super::fields::options;
use crate::widgets::{Choice, Field, Fields};

const TAKEN_NAMES: [(bool, &str); 2] = [
    (false, "Refuse it, until an admin admits it"),
    (true, "Give it the name, if that agent is gone"),
];

pub fn enrolment_fields() -> AnyView {
    view! {
        <Field label="Labels" name="labels" hint="Such as env=prod dc=east. They override an \
            agent's own labels that have the same keys." />
        <Field
            label="Minutes until a gone agent is removed"
            name="ephemeral_ms"
            placeholder="never"
            hint="For hosts that come and go. Nobody is notified when such an agent stops."
        />
        <Choice
            label="If an agent's name is taken"
            name="reclaims_names"
            options=options(TAKEN_NAMES)
            hint="This happens when a reinstalled host enrols under its old name."
        />
    }
    .into_any()
}

/// `token`, with its group and with what those fields say, if the form has them.
pub fn with_enrolment(fields: &Fields, token: NewToken) -> Result<NewToken, Problem> {
    let minutes = fields.optional::<u32>("ephemeral_ms");
    let minutes =
        minutes.map_err(|_| Problem::of_field("ephemeral_ms", "must be a whole number"))?;
    Ok(NewToken {
        group: fields.optional("group")?,
        labels: fields.required("labels").map_err(|problem| problem.in_field("labels"))?,
        ephemeral_ms: minutes.map(|minutes| 60_000 * u64::from(minutes)),
        reclaims_names: fields.optional("reclaims_names")?.unwrap_or_default(),
        ..token
    })
}
