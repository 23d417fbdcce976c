//! What the forms that define a named thing have in common.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::str::FromStr;

use leptos::ev::Event;
use leptos::prelude::*;
use roost_model::Problem;
use serde_json::{Map, Value};
use wasm_bindgen::JsCast;

use crate::browser;
use crate::widgets::{Fault, Fields};

/// The name is part of the request's path, so it cannot be left for the server to judge.
pub fn name_in<T: FromStr<Err: Display>>(fields: &Fields) -> Result<T, Problem> {
    fields
        .required("name")
        .map_err(|problem| Problem::of_field("name", problem.detail.trim_end_matches('.')))
}

/// Where to `PUT` a definition. A new one must not replace another of its name.
pub fn path_of(list: &str, name: impl Display, is_new: bool) -> String {
    format!("{list}/{name}{}", if is_new { "?create=true" } else { "" })
}

/// A form's title and the word on its button.
pub fn headings(what: &str, present: Option<impl Display>) -> (String, &'static str) {
    match present {
        Some(name) => (format!("Edit {name}"), "Save"),
        None => (format!("New {what}"), "Create"),
    }
}

/// What a form reports when it is done.
pub fn saved(name: impl Display, is_new: bool) -> String {
    format!("{} {name}.", if is_new { "Created" } else { "Saved" })
}

/// Names as the options of a choice. `present` is among them even if it is not listed, so that an
/// edit does not change it unasked.
pub fn names(listed: impl Iterator<Item = String>, present: &str) -> Vec<(String, String)> {
    let present = (!present.is_empty()).then(|| present.to_owned());
    let all: BTreeSet<_> = listed.chain(present).collect();
    all.into_iter().map(|name| (name.clone(), name)).collect()
}

/// Keeps `chosen` in step with the choice inside the element that it listens on.
pub fn follow<T: FromStr + Send + Sync + 'static>(chosen: RwSignal<T>) -> impl Fn(Event) {
    move |event| _ = event_target_value(&event).parse().map(|it| chosen.set(it))
}

/// Hands the whole form to `read` after each edit inside the element that it listens on.
pub fn as_typed(read: impl Fn(&Fields) + Clone + 'static) -> impl Fn(Event) {
    move |event| {
        let (form, read) = (browser::closest(&event, "form"), read.clone());
        // A choice may add or remove fields, which it has done by the next frame.
        request_animation_frame(move || {
            let form = form.filter(|form| form.is_connected());
            if let Some(fields) = form.and_then(|form| Fields::of(form.unchecked_ref())) {
                read(&fields);
            }
        });
    }
}

pub fn options<T: ToString>(
    all: impl IntoIterator<Item = (T, &'static str)>,
) -> Vec<(String, String)> {
    all.into_iter().map(|(value, words)| (value.to_string(), words.to_owned())).collect()
}

pub fn text(value: Option<impl ToString>) -> String {
    value.map(|it| it.to_string()).unwrap_or_default()
}

/// Headers, typed one on each line.
pub fn headers_in(typed: &str) -> Result<Map<String, Value>, Problem> {
    let refuse = |fault| Problem::of_field("headers", fault);
    let mut headers = Map::new();
    for line in typed.lines().filter(|line| !line.trim().is_empty()) {
        let (name, value) =
            line.split_once(':').ok_or_else(|| refuse("must each be written as Name: value"))?;
        if headers.insert(name.trim().to_owned(), value.trim().into()).is_some() {
            return Err(refuse("must each be named only once"));
        }
    }
    Ok(headers)
}

/// A field of several lines. Its value is a property, since the children of a `textarea` are not escaped.
pub fn lines(label: &'static str, name: &'static str, value: String, hint: &str) -> AnyView {
    let (id, hint_id, fault) = (format!("field-{name}"), format!("hint-{name}"), Fault::of(name));
    view! {
        <div class="field">
            <label for=id.clone()>{label}</label>
            <textarea
                id=id
                name=name
                rows="2"
                prop:value=value
                autocapitalize="none"
                spellcheck="false"
                aria-describedby=hint_id.clone()
                aria-invalid=fault.invalid()
            />
            {fault.or_hint(hint_id.clone(), label, hint.to_owned())}
        </div>
    }
    .into_any()
}
