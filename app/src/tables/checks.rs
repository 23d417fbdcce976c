//! How a check is put in a few words, in lists and on its own page.

use leptos::prelude::*;
use roost_model::{Check, CheckKind, CheckName, CheckSpec, CheckStatus, RunsOn, StatusCounts};

use crate::url;
use crate::widgets::{BadgeState, Part, breakdown, muted, name, state_badge, tag};

pub fn key(check: &Check) -> CheckName {
    check.name.clone()
}

pub fn status(check: Check) -> AnyView {
    if check.elsewhere { tag("other sites") } else { state_badge(check.status, check.since) }
}

pub fn is_monitor(check: &Check) -> bool {
    check.spec.runs_on == RunsOn::Cloud
}

pub fn target(spec: &CheckSpec) -> AnyView {
    if spec.kind == CheckKind::Host {
        muted("CPU, memory, disks and load")
    } else {
        name(&spec.target)
    }
}

/// The query of a check on agents, which leads to the agents that it picks.
pub fn picked(spec: &CheckSpec) -> AnyView {
    let query = spec.query.clone();
    let href = url::agents(query.as_deref().unwrap_or_default());
    let class = query.is_some().then_some("name");
    view! {
        <a class=class href=href>
            {query.unwrap_or_else(|| "every agent".into())}
        </a>
    }
    .into_any()
}

/// What a probe said. It comes from outside, and is only ever text.
pub fn output(text: String) -> AnyView {
    view! { <span class="output">{text}</span> }.into_any()
}

pub fn total(StatusCounts { ok, warning, critical, unknown }: StatusCounts) -> usize {
    ok + warning + critical + unknown
}

pub fn count(statuses: impl IntoIterator<Item = CheckStatus>) -> StatusCounts {
    let mut counts = StatusCounts::default();
    statuses.into_iter().for_each(|status| counts.add(status));
    counts
}

pub fn by_status(counts: StatusCounts) -> AnyView {
    breakdown(status_parts(counts))
}

pub fn status_parts(counts: StatusCounts) -> [Part; 4] {
    let parts = [
        (CheckStatus::Ok, counts.ok),
        (CheckStatus::Warning, counts.warning),
        (CheckStatus::Critical, counts.critical),
        (CheckStatus::Unknown, counts.unknown),
    ];
    parts.map(|(it, count)| Part { word: it.word(), count, tone: it.tone(), href: None })
}
