//! The dialog that changes the labels of one agent or many.

use leptos::prelude::*;
use roost_model::{AgentEdit, AgentName, LabelPatch, Labels, Outcome, Problem, words};

use super::fields::as_typed;
use crate::api::Proposal;
use crate::preview::{Previewed, Room};
use crate::widgets::{Field, Fields, FormDialog};

fn read(fields: &Fields, agents: &[AgentName]) -> Result<Proposal, Problem> {
    let mut labels = LabelPatch::new();
    for key in fields.verbatim("unset").split_whitespace() {
        labels.insert(key.parse().map_err(Problem::invalid)?, None);
    }
    labels.extend(fields.required::<Labels>("set")?.as_patch());
    if labels.is_empty() {
        return Err(Problem::invalid("Give a label to set, or a key to remove."));
    }
    Ok(Proposal::post(
        "agent-edits",
        &AgentEdit { agents: agents.to_vec(), labels, ..AgentEdit::default() },
    ))
}

pub fn labels_dialog(agents: Vec<AgentName>) -> AnyView {
    let title = format!("Labels of {}", words::few_or_count(&agents, "agent"));
    let (agents, typed) = (StoredValue::new(agents), RwSignal::new(None));
    let previewed = Previewed::following(move || typed.get());
    let follow = move || as_typed(move |fields| typed.set(read(fields, &agents.read_value()).ok()));
    let on_submit = async move |fields: Fields| {
        let change = read(&fields, &agents.read_value())?;
        typed.set(Some(change.clone()));
        Ok(previewed.make::<Outcome>(&change).await?.summary)
    };
    view! {
        <FormDialog title submit="Save" on_submit>
            <div class="field" on:input=follow()>
                <Field
                    label="Set"
                    name="set"
                    hint="Such as env=prod rack=\"row 4\". They override labels from the host or \
                        the token that have the same keys."
                />
            </div>
            <div class="field" on:input=follow()>
                <Field
                    label="Remove"
                    name="unset"
                    hint="The keys of labels that an operator has set. Labels from the host or \
                        the token cannot be removed here."
                />
            </div>
            {previewed.view(Room::Everything)}
        </FormDialog>
    }
    .into_any()
}
