//! The thresholds that each kind of check has, and the pair of fields that sets one.

use leptos::prelude::*;
use roost_model::{CheckKind, CheckSpec, Thresholds};

use crate::widgets::{Fault, quantity};

/// What is typed for a level that never applies, where an empty field would mean the default.
pub const NEVER: &str = "never";

/// One reading that can become a warning, and critical.
pub struct Limit {
    /// Its name in the API.
    pub field: &'static str,
    pub label: &'static str,
    pub default: Thresholds,
    unit: &'static str,
    kinds: &'static [CheckKind],
    set_in: fn(&CheckSpec) -> Option<Thresholds>,
}

const LIMITS: &[Limit] = &[
    Limit {
        field: "latency_ms",
        label: "Latency",
        default: Thresholds { warning: None, critical: None },
        unit: "ms",
        kinds: &[CheckKind::Http, CheckKind::Tcp],
        set_in: |spec| spec.latency_ms,
    },
    Limit {
        field: "certificate_days",
        label: "Certificate life",
        default: Thresholds::CERTIFICATE_DAYS,
        unit: "days",
        kinds: &[CheckKind::Http],
        set_in: |spec| spec.certificate_days,
    },
    Limit::of_host("cpu_percent", "CPU", Thresholds::CPU_PERCENT, |spec| spec.cpu_percent),
    Limit::of_host("memory_percent", "Memory", Thresholds::MEMORY_PERCENT, |it| it.memory_percent),
    Limit::of_host("disk_percent", "Each disk", Thresholds::DISK_PERCENT, |it| it.disk_percent),
    Limit {
        unit: "",
        ..Limit::of_host("load_per_cpu", "Load per CPU", Thresholds::LOAD_PER_CPU, |it| {
            it.load_per_cpu
        })
    },
];

impl Limit {
    const fn of_host(
        field: &'static str,
        label: &'static str,
        default: Thresholds,
        set_in: fn(&CheckSpec) -> Option<Thresholds>,
    ) -> Self {
        Self { field, label, default, unit: "%", kinds: &[CheckKind::Host], set_in }
    }

    pub fn all_of(kind: CheckKind) -> impl Iterator<Item = &'static Self> {
        LIMITS.iter().filter(move |limit| limit.kinds.contains(&kind))
    }

    /// "warning at 90%, critical at 97%", or nothing if `spec` can never reach it.
    pub fn in_words(&self, spec: &CheckSpec) -> Option<String> {
        let Thresholds { warning, critical } = (self.set_in)(spec).unwrap_or(self.default);
        let say =
            |word, level: Option<f64>| Some(format!("{word} at {}", quantity(level?, self.unit)));
        let levels: Vec<_> =
            [say("warning", warning), say("critical", critical)].into_iter().flatten().collect();
        let is_plain = spec.target.get(..5).is_some_and(|it| it.eq_ignore_ascii_case("http:"));
        let is_moot = self.field == "certificate_days" && is_plain;
        (!levels.is_empty() && !is_moot).then(|| levels.join(", "))
    }

    fn fields(&self, spec: &CheckSpec) -> AnyView {
        let fault = Fault::of(self.field);
        let fault_id = format!("fault-{}", self.field);
        let set = (self.set_in)(spec);
        let written = |level: Option<f64>| level.map_or(NEVER.to_owned(), |it| it.to_string());
        let input = |word: &str, level: fn(Thresholds) -> Option<f64>| {
            let default = level(self.default);
            let value = set.map(level).filter(|it| *it != default).map(written);
            view! {
                <input
                    name=format!("{}.{word}", self.field)
                    value=value
                    placeholder=written(default)
                    autocomplete="off"
                    autocapitalize="none"
                    aria-label=format!("{}: {word} at", self.label)
                    aria-describedby=fault_id.clone()
                    aria-invalid=fault.invalid()
                />
            }
        };
        view! {
            <div class="field">
                <span>{self.label} " " <small>{self.unit}</small></span>
                {input("warning", |it| it.warning)}
                {input("critical", |it| it.critical)}
                {fault.or_hint(fault_id.clone(), self.label, String::new())}
            </div>
        }
        .into_any()
    }
}

/// The fields of every threshold that `kind` has, filled in from `spec`.
pub fn limit_fields(kind: CheckKind, spec: &CheckSpec) -> Option<AnyView> {
    let rows: Vec<_> = Limit::all_of(kind).map(|limit| limit.fields(spec)).collect();
    (!rows.is_empty()).then(|| {
        view! {
            <div class="limits" role="group" aria-label="Thresholds">
                <p aria-hidden="true">
                    <span>"Thresholds"</span>
                    <small>"Warning at"</small>
                    <small>"Critical at"</small>
                </p>
                {rows}
                <small>
                    {format!("An empty field keeps its default; “{NEVER}” turns a level off.")}
                </small>
            </div>
        }
        .into_any()
    })
}
