//! Spoils JSON and keeps it JSON, so that the damage gets past the syntax.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};

use crate::text::TOKENS;

const NUMBERS: &[u64] =
    &[0, 1, 2, 3, 1 << 32, 1 << 53, (1 << 60) - 1, (1 << 63) - 1, 1 << 63, u64::MAX];
const TIMES: &[&str] =
    &["-009999-01-02T01:59:59Z", "1969-12-31T23:59:59.9999Z", "9999-12-30T22:00:00Z"];

/// One of the samples, after up to three edits.
pub fn mutated_json(samples: Vec<Value>) -> impl Strategy<Value = Value> {
    let edit = (0..8_u8, any::<Index>(), any::<Index>());
    (select(samples), prop::collection::vec(edit, 0..=3)).prop_map(|(mut sample, edits)| {
        for (kind, place, choice) in edits {
            let mut places = Vec::new();
            gather(&sample, String::new(), &mut places);
            let donor = sample.pointer(choice.get::<String>(&places)).unwrap().clone();
            spoil(sample.pointer_mut(place.get::<String>(&places)).unwrap(), kind, choice, donor);
        }
        sample
    })
}

/// The pointer to each part of a value.
fn gather(value: &Value, pointer: String, places: &mut Vec<String>) {
    for (index, item) in value.as_array().into_iter().flatten().enumerate().take(8) {
        gather(item, format!("{pointer}/{index}"), places);
    }
    for (key, item) in value.as_object().into_iter().flatten() {
        gather(item, format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1")), places);
    }
    places.push(pointer);
}

/// Most edits keep the type, or nearly all would be turned away at the door.
fn spoil(value: &mut Value, kind: u8, choice: Index, donor: Value) {
    match (kind, &mut *value) {
        (0, _) => *value = donor,
        (1, Value::Number(_)) => {
            *value = choice.get(&[json!(-1), json!(i64::MIN), json!(1e308)]).clone()
        }
        (_, Value::Number(_)) => *value = json!(choice.get(NUMBERS)),
        (_, Value::Bool(flag)) => *flag ^= true,
        (1, Value::String(text)) => text.clear(),
        (2, Value::String(text)) if text.len() < 100 => *text = text.repeat(300),
        (3, Value::String(_)) => *value = json!(choice.get(TIMES)),
        (_, Value::String(text)) => text.push_str(choice.get::<&str>(TOKENS)),
        (1, Value::Array(items)) => items.clear(),
        (2, Value::Array(items)) => items.reverse(),
        (3, Value::Array(items)) => *items = items.iter().cycle().take(60).cloned().collect(),
        (_, Value::Array(items)) if !items.is_empty() => items.push(choice.get(items).clone()),
        (_, Value::Object(fields)) if !fields.is_empty() => {
            let key = fields.keys().nth(choice.index(fields.len())).unwrap().clone();
            let removed = fields.remove(&key).filter(|_| kind < 3);
            fields.extend(removed.map(|value| (key + choice.get::<&str>(TOKENS), value)));
        }
        _ => *value = choice.get(&[json!(null), json!(""), json!(0), json!([]), json!({})]).clone(),
    }
}
