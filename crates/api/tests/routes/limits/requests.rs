//! Draws requests from the OpenAPI document, with the names of things that exist.

use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use serde_json::{Map, Value, json};

use super::teams::{AGENTS, Teams, check};

const SERVERS: &[&str] = &["a", "b", "c"];
const GROUPS: &[&str] = &["east", "east", "north", "west", "south"];
const OBJECTS: &[&str] = &["mine", "ours", "theirs"];
const QUERIES: &[&str] = &[
    "",
    "group:east",
    "group:east,north",
    "group:north team=east",
    "group:east,west",
    "group:west",
    "-group:west",
    "group:*",
    "team=west",
    "name:east-1",
    "name:*-1",
    "kind:*",
];

pub struct Requests<'a> {
    pub teams: &'a Teams,
    pub document: &'a Value,
    pub rng: StdRng,
}

impl Requests<'_> {
    fn pick(&mut self, words: &[&str]) -> String {
        (*words.choose(&mut self.rng).unwrap()).to_owned()
    }

    /// A value for a field or for the list in a path, if its name says what it takes. No request gets an address
    /// other than the test's own.
    fn named(&mut self, name: &str) -> Option<Value> {
        let (teams, state) = (self.teams, self.teams.a.cloud.state());
        Some(match name {
            "server" | "servers" | "to" => json!(self.pick(SERVERS)),
            "agent" | "agents" => json!(self.pick(&AGENTS)),
            "group" | "groups" => json!(self.pick(GROUPS)),
            "query" | "q" => json!(self.pick(QUERIES)),
            "alerts" | "ids" => json!(teams.alert_of(&self.pick(&AGENTS))),
            "drills" => json!(state.drill.as_ref().map_or(1, |it| it.id)),
            "rollouts" => json!(state.rollout.as_ref().map_or(1, |it| it.id)),
            "labels" | "set" => json!({"team": self.pick(&["east", "west"])}),
            "kind" => json!(self.pick(&["window", "search", "destination", "rule", "monitor"])),
            "name" | "check" | "checks" | "windows" | "rules" | "destinations" | "secrets"
            | "searches" | "views" | "layouts" | "reason" | "comment" => json!(self.pick(OBJECTS)),
            "weight" | "capacity" | "priority" | "per_minute" => json!(self.rng.random_range(1..5)),
            "address" => json!("localhost"),
            "url" => json!(format!("{}/healthz", teams.a.url)),
            _ => return None,
        })
    }

    /// What is required, and some of the rest.
    fn value(&mut self, name: &str, schema: &Value) -> Value {
        let document = self.document;
        if let Some(path) = schema["$ref"].as_str() {
            return self.value(name, document.pointer(&path[1..]).unwrap());
        }
        if let Some(choices) = schema["oneOf"].as_array() {
            let choice = choices.choose(&mut self.rng).unwrap();
            return self.value(name, choice);
        }
        if let Some(words) = schema["enum"].as_array() {
            return words.choose(&mut self.rng).unwrap().clone();
        }
        if let Some(parts) = schema["allOf"].as_array() {
            let parts = parts.iter().filter_map(|part| self.value(name, part).as_object().cloned());
            return Value::Object(parts.flatten().collect());
        }
        let kind = schema["type"].as_str().or(schema["type"][0].as_str()).unwrap_or_default();
        match (kind, schema["properties"].as_object()) {
            ("null", _) => Value::Null,
            ("boolean", _) => json!(self.rng.random_bool(0.5)),
            ("array", _) => {
                let length = self.rng.random_range(1..3);
                (0..length).map(|_| self.value(name, &schema["items"])).collect()
            }
            (_, Some(properties)) => self.object(properties, &schema["required"]),
            ("object", None) if !["labels", "set"].contains(&name) => match self.named(name) {
                Some(Value::String(key)) => {
                    let entry = self.value("", &schema["additionalProperties"]);
                    Value::Object(Map::from_iter([(key, entry)]))
                }
                _ => json!({}),
            },
            _ => self.named(name).unwrap_or(Value::Null),
        }
    }

    fn object(&mut self, properties: &Map<String, Value>, required: &Value) -> Value {
        let mut fields = Map::new();
        for (name, schema) in properties {
            let is_required = required.as_array().is_some_and(|all| all.contains(&json!(name)));
            if is_required || self.rng.random_bool(0.4) {
                let value = self.value(name, schema);
                if is_required || !value.is_null() {
                    fields.insert(name.clone(), value);
                }
            }
        }
        Value::Object(fields)
    }

    /// The path with its parameters filled in, ending in `?` or `&`.
    pub fn url(&mut self, path: &str, operation: &Value) -> String {
        let (mut url, list) = (format!("/api/v1{path}?"), path.split('/').nth(1).unwrap());
        for parameter in operation["parameters"].as_array().into_iter().flatten() {
            let name = parameter["name"].as_str().unwrap();
            let is_in_path = parameter["in"] == "path";
            if is_in_path || parameter["required"] == true {
                let value = self.named(if is_in_path { list } else { name }).unwrap_or(json!("1"));
                let value = value.to_string().replace('"', "");
                url = match is_in_path {
                    true => url.replace(&format!("{{{name}}}"), &value),
                    false => format!("{url}{name}={value}&"),
                };
            }
        }
        url
    }

    /// A body from the route's schema. Where chance would almost never meet a route's rules, half of the bodies
    /// are drawn from a valid form.
    pub fn body(&mut self, path: &str, operation: &Value) -> String {
        let (teams, query) = (self.teams, self.pick(QUERIES));
        let is_formed = self.rng.random_bool(0.5);
        let body = match path {
            "/imports" => {
                return format!("agent,group\n{},{}\n", self.pick(&AGENTS), self.pick(GROUPS));
            }
            "/checks/{name}" if is_formed => check(&teams.a, &query),
            "/windows/{name}" if is_formed => {
                let server = self.named("server").filter(|_| self.rng.random_bool(0.3));
                json!({"reason": "work", "query": query, "server": server, "duration_ms": 60_000})
            }
            // Without a URL, a destination for PagerDuty would get the real one.
            "/destinations/{name}" => json!({"kind": "webhook", "url": self.named("url")}),
            "/membership-reversals" => {
                let ids = Vec::from_iter(teams.a.cloud.state().groups.keys().copied());
                let [from, to] = [(); 2].map(|()| *ids.choose(&mut self.rng).unwrap());
                let members =
                    json!({"agents": [self.pick(&AGENTS)], "servers": [self.pick(SERVERS)]});
                let step =
                    json!({"from": from, "to": to, "members": members, "pinned_them": is_formed});
                json!({"at": teams.a.cloud.now(), "moves": [step]})
            }
            _ => self.value("", &operation["requestBody"]["content"]["application/json"]["schema"]),
        };
        body.to_string()
    }
}
