//! Notices as alerts of Alertmanager's API v2.

use std::collections::BTreeMap;
use std::time::Duration;

use roost_model::{AlertKind, AlertState, AlertSubject, Notice, Time};
use serde_json::{Value, json};
use url::Url;

/// How often open alerts are sent again. An Alertmanager that has restarted knows none until then.
pub const RENEWAL: Duration = Duration::from_secs(15);
/// How long Alertmanager keeps an alert that it hears no more of. It outlasts any change of master.
const LIFETIME: Duration = Duration::from_mins(10);
/// A test outlasts Alertmanager's default `group_wait` of 30 s. One that ended at once would be routed to nobody.
const TEST_LIFETIME: Duration = Duration::from_mins(1);

/// Where alerts are posted, below an Alertmanager's root.
pub fn alerts_url(mut root: Url) -> Url {
    root.set_path(&format!("{}/api/v2/alerts", root.path().trim_end_matches('/')));
    root
}

pub fn alert(notice: &Notice, now: Time) -> Value {
    let starts_at = notice.opened_at.unwrap_or(notice.at);
    let lifetime = if notice.subject.kind == AlertKind::Test { TEST_LIFETIME } else { LIFETIME };
    let ends_at = if notice.state == AlertState::Resolved { notice.at } else { now + lifetime };
    let annotations = [
        ("summary", Some(notice.summary.clone())),
        ("output", notice.output.clone()),
        ("incident_id", notice.incident_id.map(|id| id.to_string())),
        ("runbook_url", notice.runbook_url.clone()),
    ];
    let annotations =
        BTreeMap::from_iter(annotations.into_iter().filter_map(|(key, it)| Some((key, it?))));
    let mut alert = json!({
        "labels": labels(notice),
        "annotations": annotations,
        "startsAt": starts_at,
        "endsAt": ends_at.max(starts_at),
    });
    if let Some(url) = &notice.console_url {
        alert["generatorURL"] = url.as_str().into();
    }
    alert
}

/// Roost's own labels, and the agent's under names that are valid and free.
fn labels(notice: &Notice) -> BTreeMap<String, String> {
    let AlertSubject { kind, agent, check, server, group, peer, destination, token } =
        &notice.subject;
    let (id, check) = (notice.alert_id.to_string(), check.as_ref().map(|it| it.as_str()));
    let own = [
        ("alertname", check.or(Some(kind.as_str()))),
        // Sites can have servers and agents of the same names, and one Alertmanager.
        ("alert_id", Some(id.as_str())),
        ("severity", Some(notice.severity.as_str())),
        ("check", check),
        ("agent", agent.as_ref().map(|it| it.as_str())),
        ("server", server.as_ref().map(|it| it.as_str())),
        ("group", group.as_ref().map(|it| it.as_str())),
        ("peer", peer.as_ref().map(|it| it.as_str())),
        ("destination", destination.as_deref()),
        ("token", token.as_ref().map(|it| it.as_str())),
    ];
    let mut labels = BTreeMap::from_iter(
        own.into_iter().filter_map(|(key, it)| Some((key.to_owned(), it?.to_owned()))),
    );
    let mut of_agent = Vec::from_iter(notice.labels.iter().filter(|(_, value)| !value.is_empty()));
    // A name that is valid as it is goes before one that only becomes the same.
    of_agent.sort_by_key(|(key, _)| key.as_str().contains(['.', '-']));
    for (key, value) in of_agent {
        let mut name = key.as_str().replace(['.', '-'], "_");
        if name.starts_with(|first: char| first.is_ascii_digit()) {
            name.insert(0, '_');
        }
        while labels.contains_key(&name) {
            name.insert_str(0, "agent_");
        }
        labels.insert(name, value.clone());
    }
    labels
}

#[cfg(test)]
mod tests {
    use roost_model::CheckStatus;
    use roost_state::State;
    use roost_state::alerting::{new_alert, notice_of};
    use uuid::Uuid;

    use super::*;

    #[test]
    fn a_test_ends_sooner_than_a_real_alert() {
        let now = Time::default();
        for (kind, minutes) in [(AlertKind::Test, 1), (AlertKind::ServerDown, 10)] {
            let subject = AlertSubject::of(kind);
            let row = new_alert(Uuid::nil(), subject, CheckStatus::Ok, String::new(), now);
            let notice = notice_of(&State::default(), Uuid::nil(), &row, None);
            assert_eq!(alert(&notice, now)["endsAt"], json!(now + Duration::from_mins(minutes)));
        }
    }
}
