//! What makes a check's definition valid. Every fault is reported, each against its field.

mod request;

use serde_json::{Map, Value, json};
use url::Url;

pub use self::request::check_headers;
use crate::search::{AgentField, On, Search};
use crate::words::excerpt;
use crate::{CheckKind, CheckSpec, Endpoint, FieldError, Problem, RunsOn, Thresholds};

const LONGEST_TARGET: usize = 500;
const LONGEST_BODY_MATCH: usize = 200;
/// What reading a check adds to its definition. It is ignored, so that what was read can be put back.
const READ_ONLY: [&str; 8] =
    ["name", "elsewhere", "status", "agents", "owner", "epoch", "since", "output"];

impl CheckSpec {
    /// Reads a definition, or says what is wrong with each of its fields.
    pub fn from_fields(mut fields: Map<String, Value>) -> Result<Self, Problem> {
        fields.retain(|field, value| !value.is_null() && !READ_ONLY.contains(&field.as_str()));
        let mut faults = Faults::default();
        for field in ["kind", "interval_ms"] {
            faults.unless(fields.contains_key(field), field, "is required");
        }
        fields.retain(|field, value| {
            let alone = Value::Object(Map::from_iter([(field.clone(), value.clone())]));
            let fault = match form_of(field) {
                Some(_) if serde_json::from_value::<Self>(alone).is_ok() => return true,
                Some(form) => format!("must be {form}"),
                None => "is not a field of a check".to_owned(),
            };
            faults.add(&excerpt(field, 40), fault);
            false
        });

        let mut spec: Self =
            serde_json::from_value(Value::Object(fields)).map_err(Problem::invalid)?;
        spec.target = spec.target.trim().to_owned();
        spec.query =
            spec.query.map(|query| query.trim().to_owned()).filter(|query| !query.is_empty());
        spec.method = spec.method.map(|method| method.trim().to_ascii_uppercase());
        spec.headers.take_if(|headers| headers.is_empty());
        spec.check_schedule_and_place(&mut faults);
        // Without a kind, nothing can be said of the fields that depend on it.
        if !faults.has("kind") {
            spec.check_target(&mut faults);
            spec.check_options(&mut faults);
            spec.check_request(&mut faults);
        }
        spec.check_size(&mut faults);
        if faults.0.is_empty() { Ok(spec) } else { Err(Problem::of_fields(faults.0)) }
    }

    /// The search that picks its agents.
    pub fn search(&self) -> Result<Search<AgentField>, Problem> {
        self.query.as_deref().unwrap_or_default().parse()
    }

    fn check_schedule_and_place(&self, faults: &mut Faults) {
        faults.unless(
            (100..=86_400_000).contains(&self.interval_ms),
            "interval_ms",
            "must be from 100 to 86400000",
        );
        let timely = self.timeout_ms.is_none_or(|ms| (1..=300_000).contains(&ms));
        faults.unless(timely, "timeout_ms", "must be from 1 to 300000");

        faults.unless(
            (1..=100).contains(&self.alert_after()),
            "alert_after",
            "must be from 1 to 100",
        );

        let on_agents = self.runs_on == RunsOn::Agents;
        let is_remote = matches!(self.kind, CheckKind::Http | CheckKind::Tcp);
        faults.unless(
            on_agents || is_remote,
            "runs_on",
            "must be agents: a monitor is an http or tcp check",
        );
        faults.unless(
            on_agents || self.query.is_none(),
            "query",
            "picks agents, and a monitor runs on none",
        );
        faults.unless(
            !on_agents || self.group.is_none(),
            "group",
            "is for a monitor; pick agents with the query",
        );
        if let Some(sites) = &self.sites {
            faults.unless(
                !on_agents,
                "sites",
                "is for a monitor; a check on agents stays at its site",
            );
            faults.unless(!sites.is_empty(), "sites", "must name at least one site");
        }
        // What a host watches must not change when it fails over.
        let is_stable = |on: &On<AgentField>| {
            matches!(on, On::Text | On::Label(_) | On::Field(AgentField::Name | AgentField::Group))
        };
        match Search::checked(self.query.as_deref().unwrap_or_default()) {
            Ok(search) => {
                let stable = search.terms.iter().all(|term| is_stable(&term.on));
                faults.unless(stable, "query", "may use only name:, group:, labels and text");
            }
            Err(problem) => faults
                .add("query", format!("is not valid: {}", problem.detail.trim_end_matches('.'))),
        }
    }

    fn check_target(&self, faults: &mut Faults) {
        let target = self.target.as_str();
        let fits = target.len() <= LONGEST_TARGET && !target.contains(char::is_control);
        faults.unless(
            fits,
            "target",
            &format!("must be one line of at most {LONGEST_TARGET} bytes"),
        );
        match self.kind {
            CheckKind::Http => {
                let url =
                    Url::parse(target).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
                faults.unless(
                    url.is_some(),
                    "target",
                    "must be a URL that starts with http:// or https://",
                );
                let is_bare =
                    url.is_none_or(|url| url.username().is_empty() && url.password().is_none());
                faults.unless(
                    is_bare,
                    "target",
                    "must hold no user or password; give them as username and password",
                );
            }
            CheckKind::Tcp => {
                let is_socket = !target.contains('/') && target.parse::<Endpoint>().is_ok();
                faults.unless(
                    is_socket,
                    "target",
                    "must be host:port, with a port from 1 to 65535",
                );
            }
            CheckKind::Plugin => {
                let is_command = shlex::split(target).is_some_and(|words| !words.is_empty());
                faults.unless(
                    is_command,
                    "target",
                    "must be a plugin and its arguments, with every quote closed",
                );
            }
            CheckKind::Host => {}
        }
    }

    fn check_options(&self, faults: &mut Faults) {
        let (http, host) = (self.kind == CheckKind::Http, self.kind == CheckKind::Host);
        let misplaced = format!("does not apply to {} checks", self.kind);
        faults.unless(http || self.expect_status.is_none(), "expect_status", &misplaced);
        faults.unless(http || self.body_contains.is_none(), "body_contains", &misplaced);
        let is_status = self.expect_status.is_none_or(|status| (200..=599).contains(&status));
        faults.unless(is_status, "expect_status", "must be from 200 to 599");
        let fits = self
            .body_contains
            .as_ref()
            .is_none_or(|text| (1..=LONGEST_BODY_MATCH).contains(&text.len()));
        faults.unless(fits, "body_contains", &format!("must be 1 to {LONGEST_BODY_MATCH} bytes"));

        for (field, thresholds, applies, most) in [
            ("latency_ms", self.latency_ms, http || self.kind == CheckKind::Tcp, 300_000.0),
            ("certificate_days", self.certificate_days, http, 3_650.0),
            ("cpu_percent", self.cpu_percent, host, 100.0),
            ("memory_percent", self.memory_percent, host, 100.0),
            ("disk_percent", self.disk_percent, host, 100.0),
            ("load_per_cpu", self.load_per_cpu, host, 1_000.0),
        ] {
            let Some(Thresholds { warning, critical }) = thresholds else { continue };
            faults.unless(applies, field, &misplaced);
            let in_range = [warning, critical]
                .into_iter()
                .flatten()
                .all(|value| (0.0..=most).contains(&value));
            faults.unless(in_range, field, &format!("must be from 0 to {most}"));
            let counts_down = field == "certificate_days";
            let in_order = warning
                .zip(critical)
                .is_none_or(|(w, c)| if counts_down { w >= c } else { w <= c });
            faults.unless(in_order, field, "must reach its warning before it is critical");
        }
    }

    /// Fields that each fit can be too large together, since JSON spends up to six bytes on one.
    fn check_size(&self, faults: &mut Faults) {
        let json = json!(self);
        let size = |value: &Value| value.to_string().len();
        let fields = json.as_object().into_iter().flatten();
        if size(&json) > Self::LONGEST_JSON
            && let Some((largest, _)) = fields.max_by_key(|(_, value)| size(value))
        {
            let most = Self::LONGEST_JSON / 1024;
            faults.add(largest, format!("makes the check larger than {most} KiB of JSON"));
        }
    }
}

/// What a field must be, in words for someone who gave something else. `None` if there is no such field.
fn form_of(field: &str) -> Option<String> {
    let one_of = |words: Vec<&str>| Some(format!("one of: {}", words.join(", ")));
    let form = match field {
        "kind" => return one_of(CheckKind::ALL.iter().map(|it| it.as_str()).collect()),
        "runs_on" => return one_of(RunsOn::ALL.iter().map(|it| it.as_str()).collect()),
        "target" | "query" | "method" | "body" | "username" | "password" | "ca_certificate"
        | "body_contains" => "text, in quotes",
        "interval_ms" => "a whole number from 100 to 86400000",
        "timeout_ms" => "a whole number from 1 to 300000",
        "alert_after" => "a whole number from 1 to 100",
        "expect_status" => "a whole number from 200 to 599",
        "group" => "the name of an affinity group",
        "sites" => "a list of the names of sites",
        "headers" => r#"names with a text for each, such as {"Accept": "text/html"}"#,
        "latency_ms" | "certificate_days" | "cpu_percent" | "memory_percent" | "disk_percent"
        | "load_per_cpu" => "a number named warning, a number named critical, or both",
        _ => return None,
    };
    Some(form.to_owned())
}

/// The first fault of each field.
#[derive(Default)]
struct Faults(Vec<FieldError>);

impl Faults {
    fn has(&self, field: &str) -> bool {
        self.0.iter().any(|fault| fault.field == field)
    }

    fn add(&mut self, field: &str, detail: String) {
        if !self.has(field) && self.0.len() < 20 {
            self.0.push(FieldError { field: field.to_owned(), detail });
        }
    }

    fn unless(&mut self, holds: bool, field: &str, detail: &str) {
        if !holds {
            self.add(field, detail.to_owned());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What is said of an http check with these further fields; nothing if it is valid.
    pub(super) fn refusal(more: Value) -> String {
        let http = json!({"kind": "http", "target": "https://shop.example", "interval_ms": 100});
        let fields = [http, more].into_iter().flat_map(|it| it.as_object().unwrap().clone());
        CheckSpec::from_fields(fields.collect()).err().map(|it| it.detail).unwrap_or_default()
    }

    fn faulty(definition: Value) -> Vec<String> {
        let fields = serde_json::from_value(definition).unwrap();
        let mut faulty: Vec<_> = CheckSpec::from_fields(fields)
            .map_or_else(|p| p.errors, |_| Vec::new())
            .into_iter()
            .map(|e| e.field)
            .collect();
        faulty.sort();
        faulty
    }

    #[test]
    fn every_bad_field_is_named_at_once() {
        let definition = json!({
            "kind": "http", "target": "ftp://x", "interval_ms": 99, "timeout_ms": "soon", "colour": "red",
            "query": "server:east-1", "cpu_percent": {"warning": 5}, "latency_ms": {"warning": 9, "critical": 1},
        });
        assert_eq!(
            faulty(definition),
            ["colour", "cpu_percent", "interval_ms", "latency_ms", "query", "target", "timeout_ms"]
        );
        assert_eq!(faulty(json!({})), ["interval_ms", "kind"]);
    }

    #[test]
    fn each_kind_has_its_own_form_of_target() {
        let is_valid = |kind, target| {
            faulty(json!({"kind": kind, "target": target, "interval_ms": 100})).is_empty()
        };
        assert!(
            is_valid("tcp", " db:5432 ")
                && is_valid("plugin", "check_dummy 0 'all well'")
                && is_valid("host", "")
        );
        assert!(
            !is_valid("tcp", "db")
                && !is_valid("plugin", "check_dummy 'oops")
                && !is_valid("http", "http://a:b@c/")
        );
    }

    #[test]
    fn a_value_of_the_wrong_type_is_refused_in_a_person_s_words() {
        for threshold in [json!({"warning": "high"}), json!({"warn": 5}), json!(500)] {
            assert_eq!(
                refusal(json!({"latency_ms": threshold})),
                "latency_ms must be a number named warning, a number named critical, or both."
            );
        }
        assert_eq!(
            refusal(json!({"kind": "ftp"})),
            "kind must be one of: http, tcp, plugin, host."
        );
        assert_eq!(refusal(json!({"kind": "HTTP", "runs_on": "Cloud"})), "");

        let unset = json!(CheckSpec::default());
        let fields = unset.as_object().unwrap().keys().map(String::as_str);
        for field in fields.chain(CheckSpec::OMITTED_WHEN_UNSET.iter().copied()) {
            let said = refusal(json!({field: true}));
            assert!(said.starts_with(&format!("{field} must be ")), "{said}");
        }
    }

    #[test]
    fn a_check_is_at_most_24_kib_of_json() {
        assert_eq!(refusal(json!({"body": "\"".repeat(8_192)})), "");
        assert_eq!(
            refusal(json!({"body": "\u{1}".repeat(8_192)})),
            "body makes the check larger than 24 KiB of JSON."
        );
    }

    #[test]
    fn a_check_that_was_read_can_be_put_back() {
        assert!(faulty(json!({"name": "x", "kind": "host", "interval_ms": 100, "status": "ok", "query": null})).is_empty());
    }
}
