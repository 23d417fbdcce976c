//! Puts the timeline's records into words.

use roost_model::words::{count, measured};
use roost_model::{
    DeliveryState, EntryKind, EntryType, Event, MoveCause, Severity, Time, TimelineEntry,
};
use roost_store::timeline::{AFTER_SILENCE, Tally};

pub fn of_event(
    Event { id, at, kind, actor, summary, reason, failover, .. }: Event,
) -> TimelineEntry {
    TimelineEntry {
        severity: kind.severity(),
        detail: reason,
        actor: Some(actor),
        event: Some(id),
        failover,
        ..plain(EntryType::Event, kind.as_str(), &id.to_string(), at, summary)
    }
}

pub fn overflow(at: Time) -> TimelineEntry {
    let summary = format!(
        "This range holds too much, so what came before {at} is left out. Choose a shorter range, or search."
    );
    let entry = plain(EntryType::Overflow, EntryType::Overflow.as_str(), "", at, summary);
    TimelineEntry { severity: Severity::Warning, count: 0, ..entry }
}

pub fn of_tally(kind: EntryKind, tally: Tally) -> TimelineEntry {
    let subject = tally.subject.as_deref().unwrap_or_default();
    let (severity, summary, detail) = match kind {
        EntryKind::Moved => of_moves(&tally),
        EntryKind::LinkLost => of_lost_links(&tally),
        EntryKind::AlertOpened | EntryKind::AlertResolved => of_alerts(kind, &tally),
        EntryKind::Notified => of_notifications(&tally),
        EntryKind::WindowBegan => (
            Severity::Note,
            format!("The maintenance window {subject} began."),
            tally.detail.as_ref().map(|query| format!("It silences {query}.")),
        ),
        EntryKind::WindowEnded => {
            (Severity::Note, format!("The maintenance window {subject} ended."), None)
        }
    };
    let Tally { id, cause, scope, at, until, count, actor, .. } = tally;
    let cause = if cause.is_empty() { cause } else { format!("cause:{cause}") };
    TimelineEntry {
        until,
        severity,
        detail,
        actor: actor.filter(|_| count == 1),
        count,
        parts: (count > 1).then(|| format!("kind:{kind} {cause} {scope}").trim_end().to_owned()),
        ..plain(kind.entry_type(), kind.as_str(), &id, at, summary)
    }
}

fn plain(entry_type: EntryType, kind: &str, id: &str, at: Time, summary: String) -> TimelineEntry {
    TimelineEntry {
        at,
        until: at,
        entry_type,
        kind: kind.to_owned(),
        severity: Severity::Note,
        summary,
        detail: None,
        actor: None,
        count: 1,
        parts: None,
        event: None,
        failover: None,
        key: format!("{kind} {id}"),
    }
}

/// An entry's severity, summary and detail.
type Words = (Severity, String, Option<String>);

fn of_moves(tally: &Tally) -> Words {
    let is_one = tally.count == 1;
    let who =
        tally.subject.clone().filter(|_| is_one).unwrap_or_else(|| count(tally.count, "agent"));
    let origin = tally.origin.as_ref().filter(|_| is_one || tally.scope.starts_with("from:"));
    let from = origin.map(|origin| format!(" from {origin}")).unwrap_or_default();
    let to = match &tally.targets {
        [Some(least), Some(greatest)] if least == greatest => format!(" to {least}"),
        _ => " to several servers".to_owned(),
    };
    let is_back = origin.is_some() && tally.targets.iter().all(|it| it.as_ref() == origin);
    let (severity, summary) = match tally.cause.parse().ok() {
        Some(MoveCause::Started) => (Severity::Note, format!("{who} started, and connected{to}.")),
        Some(MoveCause::Failover) if tally.generation == AFTER_SILENCE => {
            let on = origin.map(|origin| format!(" on {origin}")).unwrap_or_default();
            (Severity::Warning, format!("{who} had gone silent{on}, and reconnected{to}."))
        }
        Some(MoveCause::Failover | MoveCause::Unhealthy) if is_back => {
            (Severity::Warning, format!("{who} reconnected{to}."))
        }
        _ if is_back => (Severity::Note, format!("{who} reconnected{to}.")),
        Some(MoveCause::Home) => (
            Severity::Note,
            format!("{who} moved{from}{to}, which is earlier on the failover list."),
        ),
        Some(MoveCause::Failover) => (Severity::Warning, format!("{who} failed over{from}{to}.")),
        Some(MoveCause::Unhealthy) => (
            Severity::Warning,
            format!("{who} moved{from}{to}, away from a server with no database."),
        ),
        cause => {
            let why = match cause {
                Some(MoveCause::Maintenance) => " because of maintenance",
                Some(MoveCause::Drain) => " in a drain",
                Some(MoveCause::Shutdown) => " for a clean stop",
                Some(MoveCause::Reassigned) => " in a rebalance",
                Some(MoveCause::Switch) => ", switched by hand",
                _ => "",
            };
            (Severity::Note, format!("{who} moved{from}{to}{why}."))
        }
    };
    (severity, summary, time_without_server(tally))
}

fn of_lost_links(tally: &Tally) -> Words {
    let summary = match (tally.count, &tally.subject, &tally.origin) {
        (1, Some(agent), Some(server)) => format!("{agent} lost its link to {server}."),
        (several, ..) => format!("{} lost their links.", count(several, "agent")),
    };
    let detail = match (&tally.detail, tally.count) {
        (None, _) => time_without_server(tally),
        (Some(_), 1) => Some("It still has no server.".to_owned()),
        (Some(_), _) => Some("Not all of them have a server again.".to_owned()),
    };
    (Severity::Warning, summary, detail)
}

fn time_without_server(tally: &Tally) -> Option<String> {
    let gap = measured(tally.worst);
    (tally.worst > 0).then(|| match tally.count {
        1 => format!("It had no server for {gap}."),
        _ => format!("The longest time without a server was {gap}."),
    })
}

fn of_alerts(kind: EntryKind, tally: &Tally) -> Words {
    let (severity, deed) = match (kind, tally.worst) {
        (EntryKind::AlertResolved, _) => (Severity::Note, "resolved"),
        (_, 0) => (Severity::Warning, "opened"),
        _ => (Severity::Critical, "opened"),
    };
    let example = tally.summary.clone().unwrap_or_default();
    if tally.count == 1 {
        return (severity, format!("An alert {deed}: {example}"), None);
    }
    let about = match tally.scope.split_once(':') {
        Some((what, name)) => format!("about the {what} {name}"),
        None => format!("of the kind {}", tally.cause),
    };
    let summary = format!("{} {about} {deed}.", count(tally.count, "alert"));
    (severity, summary, Some(format!("One of them: {example}")))
}

fn of_notifications(tally: &Tally) -> Words {
    let (severity, deed) = match tally.cause.parse().ok() {
        Some(DeliveryState::Delivered) => (Severity::Note, "delivered"),
        Some(DeliveryState::Failed) => (Severity::Critical, "could not deliver"),
        Some(DeliveryState::Cancelled) => (Severity::Note, "cancelled"),
        _ => (Severity::Warning, "has yet to deliver"),
    };
    let [rule, verb, text] =
        [&tally.subject, &tally.detail, &tally.summary].map(|it| it.as_deref().unwrap_or_default());
    // A burst can mix them, and has the verb of only one.
    if tally.count > 1 {
        let summary = format!("The rule {rule} {deed} {}.", count(tally.count, "notification"));
        return (severity, summary, None);
    }
    let (what, news) = match verb {
        "reminder" => ("a reminder", "Still firing"),
        "acknowledged" => ("an acknowledgement", "Acknowledged"),
        "resolved" => ("1 notification", "Resolved"),
        _ => ("1 notification", "Firing"),
    };
    (severity, format!("The rule {rule} {deed} {what}."), Some(format!("{news}: {text}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reminder_or_an_acknowledgement_is_not_told_as_a_firing() {
        for (verb, count, what, detail) in [
            ("firing", 1, "1 notification", Some("Firing: b is down.")),
            ("reminder", 1, "a reminder", Some("Still firing: b is down.")),
            ("acknowledged", 1, "an acknowledgement", Some("Acknowledged: b is down.")),
            ("acknowledged", 2, "2 notifications", None),
        ] {
            let tally = Tally {
                id: String::new(),
                cause: "delivered".to_owned(),
                scope: String::new(),
                generation: 0,
                at: Time::default(),
                until: Time::default(),
                count,
                subject: Some("hook".to_owned()),
                origin: None,
                targets: [None, None],
                summary: Some("b is down.".to_owned()),
                detail: Some(verb.to_owned()),
                actor: None,
                worst: 0,
            };
            let entry = of_tally(EntryKind::Notified, tally);
            assert_eq!(entry.summary, format!("The rule hook delivered {what}."));
            assert_eq!(entry.detail.as_deref(), detail);
        }
    }
}
