//! Sends notifications without the outbox, and puts them on record once the database takes writes again.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use roost_model::words::count;
use roost_model::{DeliveryState, DestinationKind, Time};
use roost_state::alerting::{Unrecorded, cancelled, ending_of, record_unstored};
use roost_state::rows::{NotificationRow, Transport};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use uuid::Uuid;

use super::alertmanager::RENEWAL;
use super::send::{deadline, send};
use super::sender::note_outcome;
use crate::node::Node;
use crate::storage::StorageHealth;
use crate::supervisor::{Job, Round, Work, worker};

/// What has been told from memory and is not on record yet, oldest first.
#[derive(Debug, Default)]
pub struct ToldFromMemory(Mutex<Vec<Unrecorded>>);

impl ToldFromMemory {
    pub(super) fn push(&self, item: Unrecorded) {
        self.0.lock().push(item);
    }
}

/// Tells one receiver of one alert.
pub struct Telling {
    pub node: Arc<Node>,
    pub told: Arc<ToldFromMemory>,
    pub transport: Transport,
    /// When the alert ended. If its sender is dropped without one, the outbox tells of the end.
    pub end: watch::Receiver<Option<Time>>,
}

impl Telling {
    /// Sends the firing, and then its end. A firing that `is_queued` is in the delivery log already.
    pub async fn run(mut self, firing: NotificationRow, is_queued: bool) {
        let is_over = || self.end.has_changed().unwrap_or(true);
        let sent = self.send_with_retries(firing.clone(), is_over).await;
        let is_heard = sent.delivery == DeliveryState::Delivered;
        if !is_queued {
            self.told.push(Unrecorded::Notification(sent.into()));
        }
        if !is_heard {
            return;
        }
        while timeout(RENEWAL, self.end.changed()).await.is_err() {
            let Self { node, transport, .. } = &self;
            if transport.kind == DestinationKind::Alertmanager {
                send(node, transport, &[&firing.notice], deadline(transport.kind)).await;
            }
        }
        let Some(at) = *self.end.borrow() else { return };
        let notice = ending_of(firing.notice.clone(), Uuid::new_v4(), at);
        let ending = NotificationRow { notice, queued_at: at, ..firing };
        let sent = self.send_with_retries(ending, || false).await;
        self.told.push(Unrecorded::Notification(sent.into()));
    }

    /// Returns the row once it is delivered, given up, or no longer true.
    async fn send_with_retries(
        &self,
        mut row: NotificationRow,
        is_over: impl Fn() -> bool,
    ) -> NotificationRow {
        let Self { node, transport, .. } = self;
        while !is_over() {
            let began = node.now();
            let sent = send(node, transport, &[&row.notice], deadline(transport.kind)).await;
            (row.attempts, row.attempted_by) = (row.attempts + 1, Some(node.name().to_string()));
            let wait = note_outcome(std::slice::from_mut(&mut row), &sent, began, node.now());
            if row.delivery != DeliveryState::Pending {
                return row;
            }
            sleep(wait).await;
        }
        cancelled(row, "Not sent: it was over before this receiver took it.")
    }
}

worker! {
    /// It is apart from the notifier, which must never wait for the database.
    EmergencyRecorder { node: Node, storage: StorageHealth, told: ToldFromMemory }
}

impl Work for EmergencyRecorder {
    const JOB: Job = Job::new(
        "record-emergencies",
        "record what was told while the database had failed",
        Duration::from_millis(500),
    );
    type Memory = ();

    async fn round(&self, (): &mut ()) -> Round {
        let (node, unrecorded) = (&self.node, self.told.0.lock().clone());
        // A write that waits for a locked table would hold up every other change of the cloud.
        if unrecorded.is_empty() || !node.is_healthy() || self.storage.failure().is_some() {
            return Ok(None);
        }
        let record = node.journal.decide(node.name().as_str(), |draft| {
            record_unstored(draft, &unrecorded);
            Ok(())
        });
        record.await?;
        self.told.0.lock().drain(..unrecorded.len());
        Ok(Some(format!("It has made {}.", count(unrecorded.len(), "record"))))
    }
}
