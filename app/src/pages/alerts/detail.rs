//! One alert: how it stands, who was told of it, and what people have noted.

use leptos::prelude::*;
use roost_model::{Alert, AlertAudience, AlertId, Comment, MatchedRule, Severity};

use crate::actions::alerts::{Scope, own_alert_buttons};
use crate::console::Console;
use crate::tables::alerts::{about, severity, state, summary};
use crate::tables::deliveries;
use crate::widgets::{
    Card, Loaded, Notice, PageHeader, Table, dated, fact, more, muted, name, relative,
};
use crate::{api, url};

pub fn alert_page(id: AlertId) -> impl IntoView {
    let alert = api::query::<Alert>(move || format!("alerts/{id}"));
    view! { <Loaded query=alert children=detail /> }
}

fn detail(alert: Signal<Alert>) -> impl IntoView {
    let id = alert.read_untracked().id;
    let audience = api::polled::<AlertAudience>(move || format!("alerts/{id}/audience"));
    let is_acknowledged = Signal::derive(move || alert.read().acknowledged.is_some());
    let console = Console::current();
    let possible = Signal::derive(move || console.own_alert(&alert.read()));
    view! {
        <PageHeader title=move || alert.with(|it| summary(it.subject.kind, it.summary.clone(), it.opened_at))>
            <span class="cluster" hidden=move || alert.read().resolved_at.is_some()>
                {own_alert_buttons(Scope::These(vec![id]), is_acknowledged, true, possible)}
            </span>
        </PageHeader>
        <div class="card alerting">{move || facts(alert.get())}</div>
        <Card title="Who was told?">
            <Loaded query=audience children=told />
        </Card>
        <Card title="Comments">{move || comments(alert.get().comments)}</Card>
    }
}

fn facts(alert: Alert) -> impl IntoView {
    let incident =
        alert.incident_id.map(|id| fact("Incident", more("Show its alerts", url::incident(id))));
    // It is no page of the console, so the router must leave the link alone.
    let manual = alert.manual_path.clone().map(|href| {
        fact("What to do", view! { <a class="more" href=href rel="external">"Read the manual"</a> })
    });
    view! {
        <dl class="facts">
            {fact("Severity", severity(alert.severity, alert.resolved_at))}
            {fact("About", about(&alert.subject))}
            {incident}
            <div class="double">
                <dt>"Opened"</dt>
                <dd>{dated(alert.opened_at)}</dd>
            </div>
            {fact("State", state(alert))}
            {manual}
        </dl>
    }
}

fn told(audience: Signal<AlertAudience>) -> impl IntoView {
    let rule = |MatchedRule { rule, destination }| {
        view! { <li>"The rule " {name(rule)} " matched" {destination.map(|it| (", and sends to ", name(it)))} "."</li> }
    };
    let silence = |reason: String| view! { <Notice tone=Severity::Note><p>{reason}</p></Notice> };
    let newest_first =
        Signal::derive(move || Vec::from_iter(audience.get().deliveries.into_iter().rev()));
    view! {
        <div class="audience">
            {move || audience.get().silence.map(silence)}
            <ul>{move || audience.get().rules.into_iter().map(rule).collect_view()}</ul>
        </div>
        <Table label="Deliveries" rows=newest_first key=deliveries::key columns=deliveries::columns(false) />
    }
}

fn comments(all: Vec<Comment>) -> AnyView {
    if all.is_empty() {
        return view! { <p class="padded">{muted("Nobody has commented.")}</p> }.into_any();
    }
    let comment = |Comment { by, at, text }| view! { <li>{text} <small>{by} ", " {relative(at)}</small></li> };
    view! { <ul class="comments">{all.into_iter().map(comment).collect_view()}</ul> }.into_any()
}
