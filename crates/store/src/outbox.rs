//! Past alerts, and the outbox from which the master sends.

use roost_model::{Page, Paging};
use uuid::Uuid;

use crate::sql::{page, put, select, sql};
use crate::{AlertRow, Fenced, LatestRow, NotificationRow, Queued, Result, Store};

impl Store {
    /// The last alerts to resolve, newest first.
    pub async fn resolved_alerts(&self, most: u32) -> Result<Vec<AlertRow>> {
        let resolved = select::<AlertRow>()
            .push(" WHERE resolved_at IS NOT NULL ORDER BY resolved_at DESC LIMIT ");
        resolved.bind(&most).all(&mut self.connection().await?).await
    }

    /// The latest results that are not ok.
    pub async fn troubles(&self) -> Result<Vec<LatestRow>> {
        select::<LatestRow>().push(" WHERE status <> 'ok'").all(&mut self.connection().await?).await
    }

    /// The delivery log, newest first.
    pub async fn notifications(&self, paging: Paging) -> Result<Page<NotificationRow>> {
        page(&mut self.connection().await?, |all| all, "rev DESC, place DESC", paging).await
    }

    /// Whether a notification of this site's has yet to be delivered or given up.
    pub async fn is_pending(&self, Queued { rev, place, .. }: Queued) -> Result<bool> {
        let pending =
            sql("SELECT COUNT(*) FROM notifications WHERE delivery = 'pending' AND rev = ");
        pending
            .bind(&rev)
            .push(" AND place = ")
            .bind(&place)
            .value(&mut self.connection().await?)
            .await
    }

    /// The lanes that have something to send.
    pub async fn pending_lanes(&self) -> Result<Vec<Uuid>> {
        let lanes = sql("SELECT DISTINCT lane FROM notifications WHERE delivery = 'pending'");
        Ok(lanes
            .all(&mut self.connection().await?)
            .await?
            .into_iter()
            .map(|(lane,)| lane)
            .collect())
    }
}

impl Fenced {
    /// The next notifications of a lane, oldest first.
    pub async fn pending(&mut self, lane: Uuid, most: u32) -> Result<Vec<NotificationRow>> {
        let pending =
            select::<NotificationRow>().push(" WHERE delivery = 'pending' AND lane = ").bind(&lane);
        pending.push(" ORDER BY rev, place LIMIT ").bind(&most).all(&mut self.connection).await
    }

    pub async fn put_notifications(&mut self, rows: &[NotificationRow]) -> Result<()> {
        put::<NotificationRow>(&mut self.connection, rows).await
    }
}
