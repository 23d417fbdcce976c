//! The outbox from which the master sends.

use roost_model::{Page, Paging, Time};
use uuid::Uuid;

use crate::sql::{Sql, insert, put, select, sorted_page, sql};
use crate::{Fenced, NotificationRow, Queued, ReceiverFailureRow, ReceiverRow, Result, Store};

/// The pending notifications for one receiver, which are sent in order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Outbox {
    pub lane: Uuid,
    /// `None` for those that were queued for a whole lane.
    pub receiver: Option<Uuid>,
}

/// How many notifications wait in one lane.
#[derive(Debug, Clone, Copy)]
pub struct Backlog {
    pub lane: Uuid,
    pub pending: u64,
}

fn select_pending() -> Sql {
    select::<NotificationRow>().push(" WHERE delivery = 'pending'")
}

/// The delivery log, newest first.
pub async fn notifications(store: &Store, paging: Paging) -> Result<Page<NotificationRow>> {
    let keys = [
        ("queued_at", "queued_at"),
        ("rule", "LOWER(rule)"),
        ("delivery", "CASE WHEN cancelled = 1 THEN 'cancelled' ELSE delivery END"),
        ("attempted_at", "attempted_at"),
    ];
    let connection = &mut store.connection().await?;
    sorted_page(connection, |all| all, &keys, "rev DESC, place DESC", paging).await
}

/// The notifications of some alerts, oldest first.
pub async fn notifications_of(store: &Store, alerts: &[Uuid]) -> Result<Vec<NotificationRow>> {
    let ids = alerts.iter().copied().chain([Uuid::nil()]);
    let all = select::<NotificationRow>().push(" WHERE alert IN (").bind_each(ids);
    all.push(") ORDER BY rev, place").all(&mut store.connection().await?).await
}

/// Whether something that this site queued of an alert has yet to be delivered or given up.
pub async fn is_pending(
    store: &Store,
    Queued { rev, place, .. }: Queued,
    alert: Uuid,
) -> Result<bool> {
    let count = sql("SELECT COUNT(*) FROM notifications WHERE delivery = 'pending' AND rev = ");
    let count = count.bind(&rev).push(" AND (place = ").bind(&place).push(" OR alert = ");
    count.bind(&alert).push(")").value(&mut store.connection().await?).await
}

/// The outboxes that have something to send.
pub async fn pending_outboxes(store: &Store) -> Result<Vec<Outbox>> {
    let outboxes = sql("SELECT DISTINCT lane, receiver FROM notifications \
                        WHERE delivery = 'pending' AND held = 0");
    let rows = outboxes.all(&mut store.connection().await?).await?;
    Ok(rows.into_iter().map(|(lane, receiver)| Outbox { lane, receiver }).collect())
}

/// The next notifications of an outbox, oldest first.
pub async fn pending(store: &Store, outbox: Outbox, most: u32) -> Result<Vec<NotificationRow>> {
    let of_lane = select_pending().push(" AND held = 0 AND lane = ").bind(&outbox.lane);
    let own = match &outbox.receiver {
        Some(receiver) => of_lane.push(" AND receiver = ").bind(receiver),
        None => of_lane.push(" AND receiver IS NULL"),
    };
    own.push(" ORDER BY rev, place LIMIT ").bind(&most).all(&mut store.connection().await?).await
}

pub async fn held_notifications(store: &Store) -> Result<Vec<NotificationRow>> {
    select_pending().push(" AND held = 1").all(&mut store.connection().await?).await
}

/// For each open alert or incident and each receiver, the last notification, if that was given up before `before`.
pub async fn refused_notifications(store: &Store, before: Time) -> Result<Vec<NotificationRow>> {
    let refused = select::<NotificationRow>()
        .push(
            " old WHERE alert IN (SELECT id FROM alerts WHERE resolved_at IS NULL \
               UNION ALL SELECT id FROM incidents WHERE resolved_at IS NULL) \
               AND delivery = 'failed' AND cancelled = 0 AND attempted_at < ",
        )
        .bind(&before)
        .push(
            " AND NOT EXISTS (SELECT 1 FROM notifications WHERE alert = old.alert \
               AND receiver = old.receiver AND rev > old.rev) ORDER BY attempted_at",
        );
    refused.all(&mut store.connection().await?).await
}

pub async fn backlogs(store: &Store) -> Result<Vec<Backlog>> {
    let counts =
        sql("SELECT lane, COUNT(*) FROM notifications WHERE delivery = 'pending' GROUP BY lane");
    let rows = counts.all(&mut store.connection().await?).await?;
    Ok(rows.into_iter().map(|(lane, pending)| Backlog { lane, pending }).collect())
}

pub async fn receiver(store: &Store, id: Uuid) -> Result<Option<ReceiverRow>> {
    let receiver = select::<ReceiverRow>().push(" WHERE id = ").bind(&id);
    receiver.first(&mut store.connection().await?).await
}

pub async fn receiver_failures(store: &Store) -> Result<Vec<ReceiverFailureRow>> {
    select::<ReceiverFailureRow>().all(&mut store.connection().await?).await
}

/// Notes that a receiver has taken a test, which any server may send.
pub async fn note_receiver_works(store: &Store, receiver: Uuid) -> Result<()> {
    let connection = &mut store.connection().await?;
    store.backend.begin_write(connection).await?;
    forget_failure(receiver).run(connection).await?;
    connection.commit().await
}

fn forget_failure(receiver: Uuid) -> Sql {
    sql("DELETE FROM receiver_failures WHERE receiver = ").bind(&receiver)
}

impl Fenced {
    pub async fn put_notifications(&mut self, rows: &[NotificationRow]) -> Result<()> {
        put::<NotificationRow>(&mut self.connection, rows).await
    }

    /// A receiver that was failing already keeps the time at which that began.
    pub async fn note_receiver_fails(&mut self, failure: &ReceiverFailureRow) -> Result<()> {
        let note = insert::<ReceiverFailureRow>(&self.connection, &[failure])
            .push("DO UPDATE SET cause = excluded.cause, retry_at = excluded.retry_at");
        note.run(&mut self.connection).await.map(drop)
    }

    pub async fn note_receiver_works(&mut self, receiver: Uuid) -> Result<()> {
        forget_failure(receiver).run(&mut self.connection).await.map(drop)
    }
}
