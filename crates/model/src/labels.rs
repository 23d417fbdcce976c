//! The fields of what people author, and their values, in the words of the console's forms.

use serde_json::Value;

use crate::words::{exact_span, one_line};

/// Those whose label is not just their name with a capital and spaces.
const LABELS: &[(&str, &str)] = &[
    ("body", "Request body"),
    ("body_contains", "Body text"),
    ("ca_certificate", "Trusted certificate"),
    ("certificate_days", "Certificate life"),
    ("cpu_percent", "CPU"),
    ("disk_percent", "Each disk"),
    ("duration_ms", "Duration"),
    ("expect_status", "Expected status"),
    ("group", "Preferred group"),
    ("group_id", "Preferred group"),
    ("interval_ms", "Interval (ms)"),
    ("latency_ms", "Latency"),
    ("load_per_cpu", "Load per CPU"),
    ("maker", "Owner"),
    ("memory_percent", "Memory"),
    ("other_urls", "Other URLs"),
    ("password_hash", "Password"),
    ("remind_ms", "Reminder"),
    ("runbook_url", "Runbook URL"),
    ("search", "Saved search"),
    ("secret", "Signing secret"),
    ("sink", "Destination"),
    ("site_ids", "Probed at"),
    ("sites", "Probed at"),
    ("source", "Alerts"),
    ("timeout_ms", "Timeout (ms)"),
    ("url", "URL"),
    ("username", "User"),
    ("weekly", "Repeats"),
];

/// "Expected status", for `expect_status`.
pub fn label(field: &str) -> String {
    let known = LABELS.iter().find(|(name, _)| *name == field);
    let mut label = known.map_or(field, |(_, label)| label).replace('_', " ");
    if let Some(first) = label.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    label
}

/// The value of `field` on one line, with each of its parts named.
pub fn value(field: &str, value: &Value) -> String {
    let joined = |parts: Vec<String>| parts.join(", ");
    let words = match (field, value) {
        (_, Value::Null) => String::new(),
        ("weekly", Value::Bool(is)) => if *is { "every week" } else { "never" }.to_owned(),
        (_, Value::Bool(is)) => if *is { "yes" } else { "no" }.to_owned(),
        ("duration_ms" | "remind_ms", Value::Number(ms)) => {
            exact_span(ms.as_u64().unwrap_or_default())
        }
        (_, Value::Number(number)) => number.to_string().trim_end_matches(".0").to_owned(),
        (_, Value::String(text)) => one_line(text, 200),
        (_, Value::Array(items)) => joined(items.iter().map(|it| self::value("", it)).collect()),
        (_, Value::Object(parts)) => joined(match unit(field) {
            Some(unit) => ["warning", "critical"].map(|it| level(it, &value[it], unit)).into(),
            None => parts
                .iter()
                .map(|(name, it)| format!("{name}: {}", self::value(name, it)))
                .collect(),
        }),
    };
    if words.is_empty() { "not set".to_owned() } else { words }
}

/// The unit of a field that holds thresholds.
fn unit(field: &str) -> Option<&'static str> {
    match field {
        "latency_ms" => Some(" ms"),
        "certificate_days" => Some(" days"),
        "cpu_percent" | "memory_percent" | "disk_percent" => Some("%"),
        "load_per_cpu" => Some(""),
        _ => None,
    }
}

fn level(name: &str, at: &Value, unit: &str) -> String {
    match at {
        Value::Null => format!("never {name}"),
        at => format!("{name} at {}{unit}", value("", at)),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn fields_and_values_read_as_in_a_form() {
        let said = [
            ("latency_ms", json!({"critical": 500.0, "warning": 100.5})),
            ("disk_percent", json!({"critical": 90.0, "warning": null})),
            ("duration_ms", json!(5_400_000)),
            ("weekly", json!(true)),
            ("alert_after", json!(null)),
            ("sites", json!(["london", "tokyo"])),
            ("headers", json!({"Accept": "*/*"})),
        ]
        .map(|(field, it)| format!("{}: {}", label(field), value(field, &it)));
        assert_eq!(
            said,
            [
                "Latency: warning at 100.5 ms, critical at 500 ms",
                "Each disk: never warning, critical at 90%",
                "Duration: 90 min",
                "Repeats: every week",
                "Alert after: not set",
                "Probed at: london, tokyo",
                "Headers: Accept: */*",
            ]
        );
    }
}
