//! A notice as an event of PagerDuty's Events API v2.

use std::time::Duration;

use roost_model::words::one_line;
use roost_model::{AlertState, CheckStatus, Notice};
use serde_json::{Value, json};

/// PagerDuty takes 120 events a minute for one routing key.
pub const PAUSE: Duration = Duration::from_millis(550);
const LONGEST_SUMMARY: usize = 1_024;

/// An event may have 512 KB. A notice lists few alerts and an output is short, so this stays far below that.
pub fn event(routing_key: &str, notice: &Notice) -> Value {
    let action = match &notice.incident {
        _ if notice.state == AlertState::Resolved => "resolve",
        Some(incident) if incident.acknowledged => "acknowledge",
        _ => "trigger",
    };
    let key = notice.incident_id.unwrap_or(notice.alert_id);
    let mut event = json!({"routing_key": routing_key, "dedup_key": key, "event_action": action});
    if action == "trigger" {
        let links = [("Open in Roost", &notice.console_url), ("Runbook", &notice.runbook_url)];
        let links = links
            .into_iter()
            .filter_map(|(text, url)| Some(json!({"text": text, "href": url.as_ref()?})));
        event["payload"] = payload(notice);
        event["links"] = links.collect();
        event["client"] = "Roost".into();
        event["client_url"] = json!(notice.console_url);
    }
    without_nulls(event)
}

fn payload(notice: &Notice) -> Value {
    let (subject, incident) = (&notice.subject, notice.incident.as_ref());
    let host = subject
        .agent
        .as_ref()
        .map(|it| it.as_str())
        .or(subject.server.as_ref().map(|it| it.as_str()));
    without_nulls(json!({
        "summary": within_bytes(&notice.summary, LONGEST_SUMMARY),
        "source": host.unwrap_or("roost"),
        "severity": match notice.severity {
            CheckStatus::Critical => "critical",
            CheckStatus::Warning | CheckStatus::Unknown => "warning",
            CheckStatus::Ok => "info",
        },
        "timestamp": notice.at,
        "class": subject.kind,
        "component": subject.check,
        "group": subject.group,
        "custom_details": without_nulls(json!({
            "labels": Some(&notice.labels).filter(|labels| !labels.is_empty()),
            "output": notice.output,
            "open_alerts": incident.map(|it| it.alert_count),
            "alerts": incident.map(|it| &it.alerts).filter(|alerts| !alerts.is_empty()),
        })),
    }))
}

/// One line that fits whether its length is counted in characters or in bytes.
fn within_bytes(text: &str, most: usize) -> String {
    let line = one_line(text, most);
    match line.len() <= most {
        true => line,
        false => format!("{}…", &line[..line.floor_char_boundary(most - '…'.len_utf8())]),
    }
}

fn without_nulls(mut value: Value) -> Value {
    if let Some(fields) = value.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    value
}
