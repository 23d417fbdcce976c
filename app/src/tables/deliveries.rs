//! Notifications as the rows of a table: how far each has come, and what its receiver last said.

use leptos::prelude::*;
use roost_model::{DeliveryState, Notification, Severity, words};

use super::alerts::summary;
use super::checks::output;
use crate::widgets::{Column, badge, muted, name, relative, tag};

pub fn key(line: &Notification) -> String {
    format!("{} {:?}", line.notice.id, line.recipient)
}

/// The server can sort them if they are the `whole` log.
pub fn columns(whole: bool) -> Vec<Column<Notification>> {
    let sorted =
        |column: Column<Notification>, key| if whole { column.sorted_by(key) } else { column };
    let rule = |it: Notification| {
        let receiver = format!("to {}", it.receiver());
        (name(it.rule), view! { <small>{receiver}</small> })
    };
    vec![
        sorted(Column::new("Queued", |it: Notification| relative(it.queued_at)), "queued_at")
            .usually_descending(),
        sorted(Column::new("Rule", rule), "rule"),
        Column::new("Says", |it: Notification| tag(it.notice.verb())),
        Column::new("Alert", |Notification { notice, .. }| {
            summary(notice.subject.kind, notice.summary, notice.at)
        })
        .prose(),
        sorted(Column::new("Delivery", delivery), "delivery"),
        sorted(Column::new("Last answer", last_answer), "attempted_at").prose(),
    ]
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
