//! Puts on record what the last master told from memory while nothing could be stored.

use roost_model::{AlertKind, Time};

use super::incidents::begun_by;
use super::outbox::append_notification;
use crate::draft::Draft;
use crate::rows::{AlertRow, IncidentRow, NotificationRow};

/// One thing that has yet to be put on record.
#[derive(Debug, Clone)]
pub enum Unrecorded {
    /// An alert that was over before it could be stored, with the time at which its trouble began.
    Alert { alert: Box<AlertRow>, began_at: Time, ended_at: Time },
    /// A notification that has been delivered or given up.
    Notification(Box<NotificationRow>),
}

pub fn record_unstored(draft: &mut Draft, unrecorded: &[Unrecorded]) {
    for item in unrecorded.iter().cloned() {
        match item {
            Unrecorded::Alert { alert, began_at, ended_at } => {
                record_alert(draft, *alert, began_at, ended_at);
            }
            Unrecorded::Notification(row) => drop(append_notification(draft, *row)),
        }
    }
}

/// Its receivers have heard of its end already, so it is stored as one that has nobody left to tell.
fn record_alert(draft: &mut Draft, mut alert: AlertRow, began_at: Time, ended_at: Time) {
    // The master's round has stored it at the last moment, and will resolve it.
    if draft.state().alerts.contains_key(&alert.id) {
        return;
    }
    if alert.subject.kind == AlertKind::DatabaseLost {
        let [from, to] = [began_at, ended_at].map(Time::time_of_day);
        alert.summary =
            format!("{}, the last master, had no database from {from} to {to}.", draft.actor);
    }
    let resolved_at = Some(ended_at);
    let incident = begun_by(alert.id, &alert);
    draft.apply(AlertRow { resolved_at, notified: Vec::new(), told: Vec::new(), ..alert });
    draft.apply(IncidentRow { began_at, resolved_at, alert_count: 1, ..incident });
}
