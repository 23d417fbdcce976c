//! Group membership from a spreadsheet: choose a file, read what it would do, and import it.

use gloo_net::http::Response;
use leptos::ev::Event;
use leptos::prelude::*;
use leptos::task::spawn_local;
use roost_model::action::Action;
use roost_model::{LARGEST_FILE, Problem};
use wasm_bindgen::JsCast;
use web_sys::{Blob, FormData, HtmlInputElement};

use crate::api::Proposal;
use crate::console::Console;
use crate::preview::{Previewed, RateField, Room, rate_in, refusal};
use crate::widgets::{Button, Dialog, Field, Fields, Form};
use crate::{browser, regroup};

const FIELD: &str = "sheet";

#[component]
pub fn ImportButton() -> impl IntoView {
    let dialogs = Console::current().dialogs;
    view! {
        <Button needs=Action::ChangeGroups on_press=move || dialogs.open(import_dialog, ())>
            "Import…"
        </Button>
    }
}

pub(super) fn import_dialog((): ()) -> impl IntoView {
    let console = Console::current();
    let chosen = RwSignal::new(None::<Result<Proposal, Problem>>);
    let previewed = Previewed::following(move || chosen.get()?.ok());
    let choose = move |event: Event| {
        let file = file_in(&event);
        chosen.set(None);
        spawn_local(async move {
            let Some(file) = file else { return };
            chosen.try_set(Some(read(&file).await.map(|bytes| Proposal::upload("imports", bytes))));
        });
    };
    // A browser tells of no change when the file that was just corrected is chosen again.
    let forget = move |event: leptos::ev::MouseEvent| {
        if let Some(input) = browser::closest(&event, "input") {
            input.unchecked_ref::<HtmlInputElement>().set_value("");
            chosen.set(None);
        }
    };
    let on_submit = async move |fields: Fields| {
        let import = chosen.get_untracked().ok_or_else(|| Problem::invalid("Choose a file."))??;
        let made = previewed.make(&import.at(rate_in(&fields)?)).await;
        // The preview lists the lines; they are no fields of this form.
        regroup::report(console, made.map_err(|it| Problem { errors: Vec::new(), ..it })?);
        console.dialogs.close();
        Ok(())
    };
    view! {
        <Dialog title="Import group membership">
            <Form submit="Import" on_submit>
                <p>
                    "A sheet with the columns " <code>"agent"</code> " and " <code>"group"</code>
                    ". Unknown groups are created, and an empty cell means no group."
                </p>
                <Field
                    label="File"
                    name=FIELD
                    kind="file"
                    hint=format!("Saved as CSV, and up to {} MiB.", LARGEST_FILE >> 20)
                    on:change=choose
                    on:click=forget
                />
                {move || chosen.get()?.err().map(refusal)}
                {previewed.view(Room::Everything)}
                <RateField />
            </Form>
        </Dialog>
    }
}

fn file_in(event: &Event) -> Option<Blob> {
    let input: HtmlInputElement = event_target(event);
    let form = input.form().filter(|_| !input.value().is_empty())?;
    FormData::new_with_form(&form).ok()?.get(FIELD).dyn_into().ok()
}

async fn read(file: &Blob) -> Result<Vec<u8>, Problem> {
    if file.size() > LARGEST_FILE as f64 {
        return Err(Problem::file_too_large());
    }
    let bytes = async { Response::builder().body(Some(file))?.binary().await };
    bytes.await.map_err(|error| Problem::invalid(format!("The file cannot be read: {error}")))
}
