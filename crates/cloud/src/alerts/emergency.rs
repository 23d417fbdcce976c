//! Tells of a database that is gone or takes no writes. The outbox needs that database, so the last master
//! does this from memory.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use roost_engine::alerting::retry_after;
use roost_model::{AlertKind, AlertSubject, CheckStatus, Notice, Setting, Severity};
use roost_store::{AlertRow, Reach};
use tokio::sync::watch;
use tokio::time::{Instant, sleep};

use super::listing::Silences;
use super::send;
use super::telling::{audience, new_alert, notice_of};
use crate::Cloud;
use crate::work::promptly;

const LOOK: Duration = Duration::from_millis(500);
/// How long failing storage is left to the master's round and the outbox.
const STORAGE_PATIENCE: Duration = Duration::from_secs(5);

/// The `storage_failing` alert that has been told from memory, until the round can store it.
#[derive(Debug, Default)]
pub struct UnstoredAlert(Mutex<Option<AlertRow>>);

impl UnstoredAlert {
    pub(super) fn get(&self) -> Option<AlertRow> {
        self.0.lock().clone()
    }
}

/// Something that is being told from memory.
struct Emergency {
    alert: AlertRow,
    /// The end to tell its receivers. If this is dropped without one, the outbox tells them.
    end: watch::Sender<Option<Notice>>,
}

/// Counts from when this loop saw something, so that a master which was only frozen says nothing.
fn has_lasted(since: &mut Option<Instant>, holds: bool, patience: Duration) -> bool {
    *since = holds.then(|| since.unwrap_or_else(Instant::now));
    since.is_some_and(|since| since.elapsed() >= patience)
}

impl Cloud {
    pub(crate) async fn keep_watch_for_emergencies(self: Arc<Self>) {
        let (mut lost_since, mut failing_since, mut emergency) = (None, None, None::<Emergency>);
        let mut is_stored = false;
        loop {
            sleep(LOOK).await;
            let view = self.view();
            let is_last_master = view.master() == Some(self.name());
            let lost_at = self.database_lost_at();
            let failing = self.storage_finding().filter(|it| it.severity == Severity::Critical);
            let notice = view.setting(Setting::OutageNotice);
            let is_lost = has_lasted(&mut lost_since, is_last_master && lost_at.is_some(), notice);
            let is_failing = has_lasted(
                &mut failing_since,
                is_last_master && failing.is_some(),
                STORAGE_PATIENCE,
            );

            if let Some(Emergency { alert, end }) = &emergency {
                is_stored |= view.alerts.contains_key(&alert.id);
                let is_over = lost_at.is_none()
                    && (failing.is_none() || alert.subject.kind == AlertKind::DatabaseLost);
                if is_stored || is_over {
                    *self.unstored_alert.0.lock() = None;
                }
                if is_over {
                    let resolved =
                        AlertRow { resolved_at: Some(self.ledger.now()), ..alert.clone() };
                    end.send_replace((!is_stored).then(|| notice_of(&resolved)));
                    (emergency, is_stored) = (None, false);
                }
            } else if let Some(finding) = failing.filter(|_| is_failing) {
                emergency = self.tell_of_storage(finding.text).await;
            } else if let Some(lost_at) = lost_at.filter(|_| is_lost) {
                let summary = format!(
                    "{}, the last master, has had no database since {}. If no other server has, no alert can be raised.",
                    self.name(),
                    lost_at.time_of_day()
                );
                let subject = AlertSubject::of(AlertKind::DatabaseLost);
                emergency = Some(self.tell_from_memory(new_alert(
                    subject,
                    CheckStatus::Critical,
                    summary,
                    lost_at,
                )));
            }
        }
    }

    /// Sends what the outbox has not: all of it, or the notifications that are stuck there.
    async fn tell_of_storage(&self, summary: String) -> Option<Emergency> {
        let (view, now) = (self.view(), self.ledger.now());
        let alert = new_alert(
            AlertSubject::of(AlertKind::StorageFailing),
            CheckStatus::Critical,
            summary,
            now,
        );
        if Silences::at(&view, now).of(&alert).is_some() {
            return None;
        }
        let is_same =
            |it: &&AlertRow| (&it.subject, it.severity) == (&alert.subject, alert.severity);
        let Some(stored) = view.open_alerts().find(is_same) else {
            let emergency = self.tell_from_memory(alert);
            *self.unstored_alert.0.lock() = Some(emergency.alert.clone());
            return Some(emergency);
        };
        let Ok(queued) = promptly(self.ledger.store().notifications_of(&[stored.id])).await else {
            return Some(self.tell_from_memory(stored.clone()));
        };
        let (receivers, end) = (view.receivers(), watch::Sender::new(None));
        for row in queued.into_iter().filter(|row| row.attempts == 0 && !row.cancelled) {
            if let Some(receiver) = row.receiver.and_then(|id| receivers.get(&id)) {
                self.start_telling(receiver.destination.clone(), row.notice, &end);
            }
        }
        Some(Emergency { alert: stored.clone(), end })
    }

    fn tell_from_memory(&self, mut alert: AlertRow) -> Emergency {
        tracing::error!("{}", alert.summary);
        let (view, end) = (self.view(), watch::Sender::new(None));
        let receivers = view.receivers();
        alert.told = audience(&view, &alert, &view.routes());
        alert.notified = alert.told.iter().map(|told| told.rule).collect();
        for receiver in alert.told.iter().filter_map(|told| receivers.get(&told.receiver)) {
            self.start_telling(receiver.destination.clone(), notice_of(&alert), &end);
        }
        Emergency { alert, end }
    }

    fn start_telling(&self, reach: Reach, firing: Notice, end: &watch::Sender<Option<Notice>>) {
        let mut end = end.subscribe();
        let telling = async move {
            let is_over = || end.has_changed().unwrap_or(true);
            if insist(&reach, &firing, is_over).await
                && let Ok(Some(resolved)) = end.wait_for(Option::is_some).await.map(|it| it.clone())
            {
                insist(&reach, &resolved, || false).await;
            }
        };
        tokio::spawn(self.halt.clone().run_until_cancelled_owned(telling));
    }
}

/// Says whether the notice was delivered before it was given up, or before it was no longer true.
async fn insist(reach: &Reach, notice: &Notice, is_over: impl Fn() -> bool) -> bool {
    let began = Instant::now();
    for attempts in (1..).take_while(|_| !is_over()) {
        let sent = send::send(reach, &[notice], send::deadline(reach.kind)).await;
        let Some(setback) = sent.setback else { return true };
        let Some(wait) = retry_after(attempts, began.elapsed(), setback) else { break };
        sleep(wait.max(sent.retry_after.unwrap_or_default())).await;
    }
    false
}
