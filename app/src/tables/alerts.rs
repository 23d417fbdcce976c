//! The parts of an alert, as lists and pages show them.

use leptos::prelude::*;
use roost_model::{Alert, AlertKind, AlertSubject, CheckStatus, Severity, Time};

use crate::widgets::{badge, link, localized, muted, relative, state_badge, tag};

/// What a check said comes from outside, and is shown as it came.
pub fn summary(kind: AlertKind, summary: String, at: Time) -> String {
    if kind == AlertKind::Check { summary } else { localized(&summary, at) }
}

/// What is over has no colour.
pub fn severity(severity: CheckStatus, resolved_at: Option<Time>) -> AnyView {
    match resolved_at {
        Some(_) => tag(severity.as_str()),
        None => state_badge(severity, None),
    }
}

pub fn about(
    AlertSubject { agent, check, server, group, peer, destination, .. }: &AlertSubject,
) -> AnyView {
    let links = [
        check.as_ref().map(link),
        agent.as_ref().map(link),
        server.as_ref().map(link),
        group.as_ref().map(link),
        peer.as_ref().map(link),
        destination
            .clone()
            .map(|it| view! { <a class="name" href="/notifications">{it}</a> }.into_any()),
    ];
    match links.into_iter().flatten().collect::<Vec<_>>() {
        links if links.is_empty() => muted("the cloud"),
        links => view! { <span class="cluster">{links}</span> }.into_any(),
    }
}

pub fn state(alert: Alert) -> impl IntoView {
    let word = match alert.resolved_at {
        Some(at) => (badge(Severity::Ok, "resolved"), " ", relative(at)).into_any(),
        None if alert.flapping => ("open ", tag("flapping")).into_any(),
        None => "open".into_any(),
    };
    let acknowledged = alert
        .acknowledged
        .map(|it| view! { <small>"acknowledged by " {it.by} ", " {relative(it.at)}</small> });
    let silenced = alert.silenced_by.map(|window| {
        view! { <small>"silenced by " <a href="/maintenance">{window.to_string()}</a></small> }
    });
    (word, acknowledged, silenced)
}
