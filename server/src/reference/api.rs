//! The pages that come from the OpenAPI document: routes, objects and rights.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::{assert_page, code, paragraph, source, table};

fn document() -> Value {
    serde_json::to_value(roost_api::document()).unwrap()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// Each operation, with its method and path: `GET /agents`.
fn operations(document: &Value) -> Vec<(String, &Value)> {
    let mut all = Vec::new();
    for (path, methods) in entries(&document["paths"]) {
        all.extend(
            entries(methods).map(|(method, it)| (format!("{} {path}", method.to_uppercase()), it)),
        );
    }
    all
}

/// A schema's type in a few words, with links to the objects in it.
fn type_of(schema: &Value) -> String {
    let link = |name: &str| format!("[{name}](objects.md#{})", name.to_lowercase());
    let parts = |key: &str| Vec::from_iter(items(&schema[key]).map(type_of));
    if let Some((_, name)) = text(&schema["$ref"]).rsplit_once('/') {
        return match name.split_once('_') {
            Some((outer, inner)) => format!("{} of {}", link(outer), link(inner)),
            None => link(name),
        };
    }
    let mut types = match &schema["type"] {
        _ if schema["enum"].is_array() => items(&schema["enum"]).map(|it| code(text(it))).collect(),
        Value::String(one) => vec![one.clone()],
        Value::Array(several) => several.iter().map(|it| text(it).to_owned()).collect(),
        _ if schema["allOf"].is_array() => vec![parts("allOf").join(" and ")],
        _ => parts("oneOf"),
    };
    for name in &mut types {
        if name == "array" {
            *name = format!("list of {}", type_of(&schema["items"]));
        } else if name == "object" && schema["additionalProperties"].is_object() {
            *name = format!("map of {}", type_of(&schema["additionalProperties"]));
        }
    }
    if types.is_empty() { "any".to_owned() } else { types.join(" or ") }
}

/// utoipa puts the description of an optional object inside its `oneOf`.
fn meaning(described: &Value, schema: &Value) -> String {
    let places = [described].into_iter().chain(items(&schema["oneOf"]));
    let meaning =
        places.map(|it| text(&it["description"])).find(|it| !it.is_empty()).unwrap_or_default();
    match &schema["default"] {
        Value::Null => meaning.to_owned(),
        default => format!("{meaning} Default: `{default}`."),
    }
}

fn route(name: &str, operation: &Value) -> String {
    let mut facts = match operation["x-role"].as_str() {
        Some(role) if operation["x-within-groups"] == true => {
            format!("- Role: `{role}`, also one that is limited to some groups\n")
        }
        Some(role) => format!("- Role: `{role}`\n"),
        None => "- Role: none\n".to_owned(),
    };
    let mut bodies = vec![("Body".to_owned(), &operation["requestBody"])];
    let answers = entries(&operation["responses"]).filter(|(status, _)| *status != "default");
    bodies.extend(answers.map(|(status, answer)| (format!("Answer {status}"), answer)));
    for (label, body) in bodies.into_iter().filter(|(_, body)| !body.is_null()) {
        let mut forms =
            Vec::from_iter(entries(&body["content"]).map(|(media, it)| match media.as_str() {
                "application/json" => type_of(&it["schema"]),
                other => code(other),
            }));
        forms.extend(body["description"].as_str().filter(|it| !it.is_empty()).map(str::to_owned));
        facts += &format!(
            "- {label}: {}\n",
            if forms.is_empty() { "empty".to_owned() } else { forms.join("; ") }
        );
    }
    // The rules at the top of the page describe paging once.
    let parameters = items(&operation["parameters"])
        .filter(|it| !["limit", "offset", "descending"].contains(&text(&it["name"])));
    let row =
        |it: &Value| [code(text(&it["name"])), type_of(&it["schema"]), meaning(it, &it["schema"])];
    [
        format!("### {name}\n\n"),
        paragraph(text(&operation["summary"])),
        paragraph(text(&operation["description"])),
        paragraph(&facts),
        table(["Parameter", "Type", "Meaning"], parameters.map(row)),
    ]
    .concat()
}

#[test]
fn routes() {
    let (document, mut topics) = (document(), BTreeMap::<String, String>::new());
    for (name, operation) in operations(&document) {
        let topic = text(&operation["tags"][0]);
        topics
            .entry(topic[..1].to_uppercase() + &topic[1..])
            .or_default()
            .push_str(&route(&name, operation));
    }
    let mut body = paragraph(text(&document["info"]["description"]));
    body.extend(topics.iter().map(|(topic, routes)| format!("## {topic}\n\n{routes}")));
    assert_page("routes.md", "Routes", &body);
}

/// The fields of an object, or of each of its parts or alternatives.
fn fields(schema: &Value) -> String {
    let mut body = String::new();
    for (key, lead) in [("allOf", "It has the fields of"), ("oneOf", "It can be")] {
        for part in items(&schema[key]) {
            if part["$ref"].is_string() || part["enum"].is_array() {
                body += &paragraph(&format!(
                    "{lead} {}. {}",
                    type_of(part),
                    text(&part["description"])
                ));
            } else {
                body += &(paragraph(text(&part["description"])) + &fields(part));
            }
        }
    }
    let row = |(name, field): (&String, &Value)| {
        let is_required = items(&schema["required"]).any(|it| text(it) == name.as_str());
        let name = code(name) + if is_required { "" } else { " (optional)" };
        [name, type_of(field), meaning(field, field)]
    };
    body + &table(["Field", "Type", "Meaning"], entries(&schema["properties"]).map(row))
}

#[test]
fn objects() {
    let (document, words) = (document(), source::word_enums());
    let mut sections = BTreeMap::new();
    for (name, schema) in entries(&document["components"]["schemas"]) {
        // utoipa has a copy of a generic type for each use, such as `Page_Agent`. One of them describes it.
        let (name, example) = match name.split_once('_') {
            Some((outer, inner)) => (outer, format!("This shows it for `{inner}`.")),
            None => (name.as_str(), String::new()),
        };
        let details = match words.get(name).filter(|_| schema["enum"].is_array()) {
            Some(it) => table(
                ["Word", "Meaning"],
                it.words.iter().map(|(word, doc)| [code(word), doc.clone()]),
            ),
            None => Some(fields(schema))
                .filter(|it| !it.is_empty())
                .unwrap_or_else(|| paragraph(&format!("Type: {}.", type_of(schema)))),
        };
        sections
            .entry(name)
            .or_insert(paragraph(text(&schema["description"])) + &paragraph(&example) + &details);
    }
    let body: String =
        sections.iter().map(|(name, section)| format!("## {name}\n\n{section}")).collect();
    assert_page("objects.md", "Objects and their fields", &body);
}

#[test]
fn rights() {
    let (document, mut rights) = (document(), BTreeMap::<_, BTreeSet<String>>::new());
    for (name, operation) in operations(&document) {
        let Ok(role) = text(&operation["x-role"]).parse::<roost_model::Role>() else { continue };
        let right = (role, text(&operation["x-right"]), operation["x-within-groups"] == true);
        rights.entry(right).or_default().insert(code(name));
    }
    let rows = rights.into_iter().map(|((role, right, within_groups), routes)| {
        let within_groups = if within_groups { "yes" } else { "" };
        [right.to_owned(), code(role), within_groups.to_owned(), Vec::from_iter(routes).join(", ")]
    });
    let body = paragraph(&source::introduction("crates/model/src/action.rs"))
        + &table(["Right", "Least role", "Can be limited to groups", "Routes"], rows);
    assert_page("rights.md", "Rights by role", &body);
}
