//! What was typed in the check form, as the API takes it.
//!
//! Nothing is judged here. What is not a number is sent as text, so that the server names every
//! fault at once, in the same words as for any other client.

use roost_model::CheckKind;
use serde_json::{Map, Value, json};

use super::limits::{Limit, NEVER};

/// `typed` gives the text of a field, which is empty for one that the form does not show.
pub fn definition(kind: CheckKind, typed: impl Fn(&str) -> String) -> Map<String, Value> {
    let mut definition = Map::new();
    let mut add = |field: &str, value: Option<Value>| {
        definition.extend(value.map(|value| (field.to_owned(), value)));
    };
    let given = |field: &str| Some(typed(field)).filter(|text| !text.is_empty());

    for field in ["kind", "runs_on", "target", "query", "group", "body_contains"] {
        add(field, given(field).map(Value::String));
    }
    for field in ["interval_ms", "timeout_ms", "expect_status", "alert_after"] {
        add(field, given(field).map(number));
    }
    for Limit { field, default, .. } in Limit::all_of(kind) {
        let level = |word| match given(&format!("{field}.{word}"))?.trim() {
            "" => None,
            text if text.eq_ignore_ascii_case(NEVER) => Some(Value::Null),
            text => Some(number(text.to_owned())),
        };
        // The API turns off a level that is left out, where the form has promised its default.
        let thresholds = match (level("warning"), level("critical")) {
            (None, None) => None,
            (warning, critical) => Some(json!({
                "warning": warning.unwrap_or(default.warning.into()),
                "critical": critical.unwrap_or(default.critical.into()),
            })),
        };
        add(field, thresholds);
    }
    definition
}

fn number(text: String) -> Value {
    match (text.parse::<u64>(), text.parse::<f64>()) {
        (Ok(whole), _) => whole.into(),
        (_, Ok(fraction)) if fraction.is_finite() => fraction.into(),
        _ => text.into(),
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    #[test]
    fn an_empty_level_keeps_its_default_and_never_turns_it_off() {
        let typed = HashMap::from([
            ("kind", "host"),
            ("interval_ms", "soon"),
            ("memory_percent.warning", "80"),
            ("disk_percent.critical", "Never"),
            ("load_per_cpu.critical", " 8.5 "),
        ]);
        let typed = |field: &str| typed.get(field).copied().unwrap_or_default().to_owned();
        assert_eq!(
            Value::Object(definition(CheckKind::Host, typed)),
            json!({
                "kind": "host",
                "interval_ms": "soon",
                "memory_percent": {"warning": 80, "critical": 97.0},
                "disk_percent": {"warning": 85.0, "critical": null},
                "load_per_cpu": {"warning": 4.0, "critical": 8.5},
            })
        );
    }
}
