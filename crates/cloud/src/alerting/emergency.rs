//! Tells of a database that is gone or takes no writes. The outbox needs that database, so the last master
//! does this from memory.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use roost_model::{AlertKind, AlertSubject, CheckStatus, Setting, Time};
use roost_state::alerting::{
    Silences, Unrecorded, audience, current_receivers, new_alert, notice_of, pending_notification,
    rule_routes,
};
use roost_state::rows::{AlertRow, Transport};
use roost_store::outbox;
use tokio::sync::watch;
use tokio::task::JoinSet;
use uuid::Uuid;

use super::from_memory::{Telling, ToldFromMemory};
use crate::node::{Node, promptly};
use crate::storage::StorageHealth;
use crate::supervisor::{Job, Round, Work, finished, worker};

const LOOK: Duration = Duration::from_millis(500);
/// How long failing storage is left to the master's round and the outbox.
const STORAGE_PATIENCE: Duration = Duration::from_secs(5);

/// The alert that is being told from memory, until it is stored or over.
#[derive(Debug, Default)]
pub struct UnstoredAlert(Mutex<Option<AlertRow>>);

impl UnstoredAlert {
    pub(super) fn get(&self) -> Option<AlertRow> {
        self.0.lock().clone()
    }
}

/// Something that is being told from memory.
#[derive(Debug)]
struct Emergency {
    alert: AlertRow,
    /// When the trouble began, which is before the alert opened.
    began_at: Time,
    /// The master's round has stored the alert, and so will resolve it.
    is_stored: bool,
    /// When it ended, to tell its receivers. If this is dropped without one, the outbox tells them.
    end: watch::Sender<Option<Time>>,
}

/// Counts from when this worker saw something, so that a master which was only frozen says nothing.
fn has_lasted(since: &mut Option<Instant>, holds: bool, patience: Duration) -> bool {
    *since = holds.then(|| since.unwrap_or_else(Instant::now));
    since.is_some_and(|since| since.elapsed() >= patience)
}

worker! {
    EmergencyNotifier { node: Node, storage: StorageHealth, unstored_alert: UnstoredAlert, told: ToldFromMemory }
}

#[derive(Debug, Default)]
pub struct EmergencyMemory {
    lost_since: Option<Instant>,
    failing_since: Option<Instant>,
    emergency: Option<Emergency>,
    /// One task for each receiver that is being told.
    tellings: JoinSet<()>,
}

impl Work for EmergencyNotifier {
    /// The last master sends `database_lost` from memory, and also a `storage_failing` alert that it cannot store.
    const JOB: Job = Job::new("emergencies", "tell of a failed database", LOOK);
    type Memory = EmergencyMemory;

    async fn round(&self, memory: &mut EmergencyMemory) -> Round {
        let EmergencyMemory { lost_since, failing_since, emergency, tellings } = memory;
        finished(tellings);
        let (node, state) = (&self.node, self.node.state());
        let (is_last_master, lost_at) =
            (state.master() == Some(node.name()), node.database_lost_at());
        let failing = self.storage.failure();
        let is_lost = has_lasted(
            lost_since,
            is_last_master && lost_at.is_some(),
            state.setting(Setting::OutageNotice),
        );
        let is_failing =
            has_lasted(failing_since, is_last_master && failing.is_some(), STORAGE_PATIENCE);

        if let Some(Emergency { alert, began_at, is_stored, end }) = emergency {
            *is_stored |= state.alerts.contains_key(&alert.id);
            let is_over = lost_at.is_none()
                && (failing.is_none() || alert.subject.kind == AlertKind::DatabaseLost);
            if *is_stored || is_over {
                *self.unstored_alert.0.lock() = None;
            }
            if is_over {
                let ended_at = (!*is_stored).then(|| node.now());
                if let Some(ended_at) = ended_at {
                    let (alert, began_at) = (alert.clone().into(), *began_at);
                    self.told.push(Unrecorded::Alert { alert, began_at, ended_at });
                }
                end.send_replace(ended_at);
                *emergency = None;
                return Ok(Some("The last emergency is over.".to_owned()));
            }
        } else if let Some(finding) = failing.filter(|_| is_failing) {
            *emergency = self.tell_of_storage(finding.text, tellings).await;
        } else if let Some(lost_at) = lost_at.filter(|_| is_lost) {
            let summary = format!(
                "{}, the last master, has had no database since {}. If no other server has, no alert can be raised.",
                node.name(),
                lost_at.time_of_day()
            );
            let alert = new_alert(
                Uuid::new_v4(),
                AlertSubject::of(AlertKind::DatabaseLost),
                CheckStatus::Critical,
                summary,
                node.now(),
            );
            *emergency =
                Some(Emergency { began_at: lost_at, ..self.tell_from_memory(alert, tellings) });
        }
        Ok(emergency
            .as_ref()
            .map(|it| format!("It is telling of this from memory: {}", it.alert.summary)))
    }
}

impl EmergencyNotifier {
    /// Sends what the outbox has not: all of it, or the notifications that are stuck there.
    async fn tell_of_storage(
        &self,
        summary: String,
        tellings: &mut JoinSet<()>,
    ) -> Option<Emergency> {
        let (state, now) = (self.node.state(), self.node.now());
        let alert = new_alert(
            Uuid::new_v4(),
            AlertSubject::of(AlertKind::StorageFailing),
            CheckStatus::Critical,
            summary,
            now,
        );
        if Silences::at(&state, now).of(&alert).is_some() {
            return None;
        }
        let is_same =
            |it: &&AlertRow| (&it.subject, it.severity) == (&alert.subject, alert.severity);
        let Some(stored) = state.open_alerts().find(is_same) else {
            return Some(self.tell_from_memory(alert, tellings));
        };
        let Ok(queued) = promptly(outbox::notifications_of(self.node.store(), &[stored.id])).await
        else {
            return Some(Emergency {
                is_stored: true,
                ..self.tell_from_memory(stored.clone(), tellings)
            });
        };
        let (receivers, end) = (current_receivers(&state), watch::Sender::new(None));
        for row in queued.into_iter().filter(|row| row.attempts == 0 && !row.cancelled) {
            if let Some(receiver) = row.receiver.and_then(|id| receivers.get(&id)) {
                tellings.spawn(self.telling(&receiver.destination, &end).run(row, true));
            }
        }
        Some(Emergency { alert: stored.clone(), began_at: stored.opened_at, is_stored: true, end })
    }

    fn tell_from_memory(&self, mut alert: AlertRow, tellings: &mut JoinSet<()>) -> Emergency {
        tracing::error!("{}", alert.summary);
        let (state, end) = (self.node.state(), watch::Sender::new(None));
        let receivers = current_receivers(&state);
        alert.told = audience(&state, &alert, &rule_routes(&state));
        alert.notified = alert.told.iter().map(|told| told.rule).collect();
        alert.routing.rules = alert.told.iter().map(|told| told.rule_name.clone()).collect();
        // They are told of this one alert, and so must hear of its end and not of its incident's.
        alert
            .told
            .iter_mut()
            .filter(|told| told.takes_incidents())
            .for_each(|told| told.kind = None);
        for told in &alert.told {
            if let Some(receiver) = receivers.get(&told.receiver) {
                let firing = notice_of(&state, Uuid::new_v4(), &alert, Some(told.rule));
                let firing = pending_notification(told, firing, self.node.now());
                tellings.spawn(self.telling(&receiver.destination, &end).run(firing, false));
            }
        }
        *self.unstored_alert.0.lock() = Some(alert.clone());
        Emergency { began_at: alert.opened_at, is_stored: false, alert, end }
    }

    fn telling(&self, transport: &Transport, end: &watch::Sender<Option<Time>>) -> Telling {
        let (node, told) = (Arc::clone(&self.node), Arc::clone(&self.told));
        Telling { node, told, transport: transport.clone(), end: end.subscribe() }
    }
}
