//! The text of a message to people, in Slack or by e-mail.

use roost_model::words::{count, number};
use roost_model::{AlertState, Notice};

/// Slack cuts a message off at 40,000 characters, and people stop reading long before.
const SLACK_LINES: usize = 40;

fn line(notice: &Notice) -> String {
    format!("{}: {}", notice.verb().to_uppercase(), notice.summary)
}

pub fn heading(notices: &[&Notice]) -> String {
    if let [only] = notices {
        return line(only);
    }
    let firing = notices.iter().filter(|notice| notice.state == AlertState::Firing).count();
    format!(
        "{}: {firing} firing, {} resolved",
        count(notices.len(), "incident"),
        notices.len() - firing
    )
}

/// What stands below a notice's own line: its alerts, and where to go next.
fn details(notice: &Notice) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(incident) = notice.incident.as_ref().filter(|it| !it.alerts.is_empty()) {
        lines.extend(incident.alerts.iter().map(|alert| format!("- {alert}")));
        lines.extend(and_more(incident.alert_count, incident.alerts.len()));
    }
    lines.extend(notice.runbook_url.iter().map(|url| format!("Runbook: {url}")));
    lines.extend(notice.console_url.iter().map(|url| format!("In Roost: {url}")));
    lines
}

fn and_more(all: usize, shown: usize) -> Option<String> {
    (all > shown).then(|| format!("… and {} more", number(all - shown)))
}

/// Slack takes `<…>` for a link or a mention, such as one of a whole channel.
pub fn slack_text(notices: &[&Notice]) -> String {
    let mut lines = vec![heading(notices)];
    match notices {
        [only] => lines.extend(details(only)),
        _ => {
            lines.extend(notices.iter().take(SLACK_LINES).map(|notice| line(notice)));
            lines.extend(and_more(notices.len(), SLACK_LINES));
        }
    }
    lines.join("\n").replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

pub fn mail_text(notices: &[&Notice]) -> String {
    let entry = |notice: &&Notice| {
        let (incident, Notice { at, id, .. }) =
            (notice.incident_id.unwrap_or(notice.alert_id), notice);
        let details = String::from_iter(details(notice).iter().map(|line| format!("  {line}\n")));
        format!("{}\n{details}  at {at}, incident {incident}, id {id}\n\n", line(notice))
    };
    notices.iter().map(entry).collect()
}
