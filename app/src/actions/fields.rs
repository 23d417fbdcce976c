//! What the forms that define a named thing have in common.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::str::FromStr;

use leptos::ev::Event;
use leptos::prelude::*;
use roost_model::Problem;
use wasm_bindgen::JsCast;

use crate::browser;
use crate::widgets::Fields;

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
