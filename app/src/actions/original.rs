//! Keeps an edit form from undoing what someone else has saved while it was open.

use leptos::prelude::*;
use roost_model::words::excerpt;
use roost_model::{Problem, labels};
use serde::Serialize;
use serde_json::{Map, Value};

use crate::api;

/// A thing as it was when its form was opened.
#[derive(Clone, Copy)]
pub struct Original {
    /// The list that it is in, such as `rules`.
    list: &'static str,
    fields: StoredValue<Option<Map<String, Value>>>,
    /// The fields that change by themselves, and that no form writes.
    passing: &'static [&'static str],
}

impl Original {
    /// Without a `present` one the form creates something, and can undo nothing.
    pub fn of(
        list: &'static str,
        present: Option<&impl Serialize>,
        passing: &'static [&'static str],
    ) -> Self {
        let fields = serde_json::to_value(present).and_then(serde_json::from_value);
        Self { list, fields: StoredValue::new(fields.unwrap_or_default()), passing }
    }

    /// Refuses, with the difference, if it is no longer as it was.
    pub async fn confirm(self) -> Result<(), Problem> {
        let Some(then) = self.fields.get_value() else { return Ok(()) };
        let name = then.get("name").and_then(Value::as_str).unwrap_or_default();
        let now = api::get(&format!("{}/{name}", self.list)).await?;
        match differences(&then, &now, self.passing).join("; ") {
            none if none.is_empty() => Ok(()),
            differences => Err(Problem::conflict(format!(
                "Nothing was saved, because someone else has changed {name} since you opened this \
                 form: {differences}. Close the form and open it again to edit what they saved."
            ))),
        }
    }
}

fn differences(
    then: &Map<String, Value>,
    now: &Map<String, Value>,
    passing: &[&str],
) -> Vec<String> {
    let new_fields = now.keys().filter(|field| !then.contains_key(*field));
    let fields = then.keys().chain(new_fields).filter(|field| !passing.contains(&field.as_str()));
    let differing = |field: &String| {
        let [was, is] = [then, now].map(|fields| fields.get(field).unwrap_or(&Value::Null));
        let shown = |value| excerpt(&labels::value(field, value), 120);
        let label = labels::label(field);
        (was != is).then(|| match field.as_str() {
            "password" | "headers" => format!("“{label}” was changed"),
            _ => format!("“{label}” was {} and is now {}", shown(was), shown(is)),
        })
    };
    fields.filter_map(differing).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn only_what_a_person_can_change_is_a_difference() {
        let then = from_value(json!({"interval_ms": 100, "query": null, "status": "ok"})).unwrap();
        let now =
            from_value(json!({"interval_ms": 500, "body": "x", "status": "critical"})).unwrap();
        assert_eq!(
            differences(&then, &now, &["status"]),
            ["“Interval (ms)” was 100 and is now 500", "“Request body” was not set and is now x"]
        );
    }
}
