//! Empties the outbox. Only the master does, with one task for each lane, so none delays another.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use roost_engine::alerting::{Setback, retry_after};
use roost_model::DeliveryState;
use roost_store::{Error, NotificationRow};
use tokio::task::JoinHandle;
use tokio::time::sleep;
use uuid::Uuid;

use super::send::{self, Sent};
use crate::Cloud;

const POLL: Duration = Duration::from_millis(250);
/// A destination that takes many alerts in one message waits this long for more.
const GATHER: Duration = Duration::from_secs(3);

impl Cloud {
    pub(crate) async fn keep_dispatching(self: Arc<Self>) {
        let mut lanes: HashMap<Uuid, JoinHandle<_>> = HashMap::new();
        loop {
            sleep(POLL).await;
            lanes.retain(|_, task| !task.is_finished());
            let Some(epoch) = self.acting_epoch() else { continue };
            for lane in self.ledger.store().pending_lanes().await.unwrap_or_default() {
                let serve = || {
                    self.halt
                        .clone()
                        .run_until_cancelled_owned(Arc::clone(&self).serve_lane(epoch, lane))
                };
                lanes.entry(lane).or_insert_with(|| tokio::spawn(serve()));
            }
        }
    }

    /// Ends when the lane is empty, the term is over or the database fails; the next poll starts it again.
    async fn serve_lane(self: Arc<Self>, epoch: i64, lane: Uuid) -> roost_store::Result<()> {
        if self.view().reach(lane).is_some_and(|reach| send::capacity(reach.kind) > 1) {
            sleep(GATHER).await;
        }
        loop {
            let reach = self.view().reach(lane);
            let mut rows = self
                .begin_attempt(
                    epoch,
                    lane,
                    reach.as_ref().map_or(500, |reach| send::capacity(reach.kind)),
                )
                .await?;
            let Some(&NotificationRow { attempts, queued_at, .. }) = rows.first() else {
                return Ok(());
            };
            if self.acting_epoch() != Some(epoch) {
                return Err(Error::Deposed(epoch));
            }
            let sent = match &reach {
                Some(reach) => {
                    send::send(reach, &rows.iter().map(|row| &row.notice).collect::<Vec<_>>()).await
                }
                None => Sent::failed(Setback::Refusal, "its destination has been deleted"),
            };

            let wait = sent.setback.and_then(|setback| {
                retry_after(attempts, self.ledger.now().since(queued_at), setback)
            });
            let delivery = match (sent.setback, wait) {
                (None, _) => DeliveryState::Delivered,
                (Some(_), Some(_)) => DeliveryState::Pending,
                (Some(_), None) => DeliveryState::Failed,
            };
            if delivery == DeliveryState::Failed {
                tracing::warn!(
                    "giving up a notification of the rule {}: {}",
                    rows[0].rule,
                    sent.status
                );
            }
            rows.iter_mut()
                .for_each(|row| (row.delivery, row.answer) = (delivery, Some(sent.to_string())));
            // An outcome that is not recorded means a repeat, so this outwaits an outage of the database.
            while let Err(error) = self.record(epoch, &rows).await {
                if matches!(error, Error::Deposed(_)) {
                    return Err(error);
                }
                sleep(POLL).await;
            }
            sleep(wait.unwrap_or_default()).await;
        }
    }

    /// Takes the lane's next notifications behind the fence, and puts on record that they are being tried.
    async fn begin_attempt(
        &self,
        epoch: i64,
        lane: Uuid,
        most: u32,
    ) -> roost_store::Result<Vec<NotificationRow>> {
        let mut fenced = self.ledger.store().as_master(epoch).await?;
        let mut rows = fenced.pending(lane, most).await?;
        for row in &mut rows {
            row.attempts += 1;
            (row.attempted_at, row.attempted_by, row.answer) =
                (Some(self.ledger.now()), Some(self.name().to_string()), None);
        }
        fenced.put_notifications(&rows).await?;
        fenced.commit().await?;
        Ok(rows)
    }

    async fn record(&self, epoch: i64, rows: &[NotificationRow]) -> roost_store::Result<()> {
        let mut fenced = self.ledger.store().as_master(epoch).await?;
        fenced.put_notifications(rows).await?;
        fenced.commit().await
    }
}
