//! The delivery log: each notification, how far it has come, and what its receiver last said.

use leptos::prelude::*;
use roost_model::{DeliveryState, Notification, Page, Severity, words};

use crate::api;
use crate::pages::alerts::summary;
use crate::tables::checks::output;
use crate::tables::{Listing, nothing};
use crate::url::PageState;
use crate::widgets::{Card, Column, badge, muted, name, relative, sorted_page, tag};

#[component]
pub fn DeliveryLog() -> impl IntoView {
    let state = PageState::current();
    let log = api::polled::<Page<Notification>>(move || {
        sorted_page::<Notification>("notifications", state)
    });
    let columns = || {
        vec![
            Column::new("Queued", |it: Notification| relative(it.queued_at))
                .sorted_by("queued_at")
                .usually_descending(),
            Column::new("Rule", |it: Notification| {
                (name(it.rule), it.recipient.map(|to| view! { <small>{to}</small> }))
            })
            .sorted_by("rule"),
            Column::new("Says", |it: Notification| tag(it.notice.state.as_str())),
            Column::new("Alert", |Notification { notice, .. }| {
                summary(notice.subject.kind, notice.summary, notice.at)
            })
            .prose(),
            Column::new("Delivery", delivery).sorted_by("delivery"),
            Column::new("Last answer", last_answer).sorted_by("attempted_at").prose(),
        ]
    };
    view! {
        <Card title="Delivery log">
            <Listing
                label="Delivery log"
                query=log
                key={|it: &Notification| format!("{} {:?}", it.notice.id, it.recipient)}
                columns
                paged=true
                empty=nothing("Nothing has been sent. Each notification shows here, with its retries.")
            />
        </Card>
    }
}

fn delivery(notification: Notification) -> AnyView {
    let tone = match notification.delivery {
        DeliveryState::Delivered => Severity::Ok,
        DeliveryState::Pending if notification.answer.is_none() => Severity::Note,
        DeliveryState::Pending => Severity::Warning,
        DeliveryState::Cancelled => Severity::Note,
        DeliveryState::Failed => Severity::Critical,
    };
    badge(tone, notification.delivery.as_str())
}

fn last_answer(it: Notification) -> AnyView {
    let Some(at) = it.attempted_at else {
        return muted(it.answer.unwrap_or("not tried yet".into()));
    };
    let attempts = words::count(it.attempts as usize, "attempt");
    let by = it.attempted_by.map(|server| format!(" by {server}"));
    view! {
        {it.answer.map_or_else(|| muted("none recorded"), output)}
        <small>{attempts} ", " {relative(at)} {by}</small>
    }
    .into_any()
}
