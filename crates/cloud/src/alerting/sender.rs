//! Sends what waits for one receiver, in order.
//!
//! Attempts and their outcomes are recorded for many notifications at once, so a distant database costs a
//! round trip for each batch and not for each call.
//!
//! Each attempt is recorded behind the fence before it is made, and its outcome afterwards. The same task sends
//! open alerts to Alertmanager again, from the state and without outbox rows, so a repeat can never overtake a
//! resolution.

use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use roost_engine::alerting::{SendFailure, retry_after};
use roost_model::words::span;
use roost_model::{DeliveryState, DestinationKind, Notice, Time};
use roost_state::State;
use roost_state::alerting::{
    NextStep, RECEIVER_PATIENCE, Silences, cancelled, current_receivers, follows_a_firing,
    is_held_by_window, next_step, notices_to_renew, offered_again, transport_of,
};
use roost_state::rows::{NotificationRow, ReceiverFailureRow, Transport};
use roost_store::{Error, Outbox, Result, outbox};
use tokio::time::{sleep, timeout};

use super::alertmanager::RENEWAL;
use super::pagerduty;
use super::send::{deadline, per_message, send};
use super::sent::Sent;
use crate::node::Node;

pub const POLL: Duration = Duration::from_millis(250);
const LARGEST_BATCH: usize = 400;
/// A webhook's first batch. Each later one is sized by how many calls the last had time for.
const FIRST_BATCH: usize = 100;

/// When a failed attempt began, its cause, and when the receiver wants the next.
type Setback = (Time, String, Option<Time>);

pub async fn put_notifications(node: &Node, epoch: i64, rows: &[NotificationRow]) -> Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    let mut fenced = node.store().as_master(epoch).await?;
    fenced.put_notifications(rows).await?;
    fenced.commit().await
}

/// Sends what one outbox holds, in order.
pub struct Sender {
    pub node: Arc<Node>,
    pub epoch: i64,
    pub outbox: Outbox,
}

impl Sender {
    /// Ends when the outbox is empty, the term is over or the database fails; the next poll starts it again.
    /// If it `renews`, it first sends the open alerts again.
    pub async fn run(self, renews: bool) -> Result<()> {
        let (store, now, began) = (self.node.store(), self.node.now(), Instant::now());
        let failures = outbox::receiver_failures(store).await?;
        let failure = failures.iter().find(|it| Some(it.receiver) == self.outbox.receiver);
        let mut wait =
            failure.and_then(|it| it.retry_at).map_or(Duration::ZERO, |at| at.since(now));
        if renews && wait.is_zero() {
            self.renew(failure.is_some()).await?;
        }
        let mut calls = FIRST_BATCH;
        loop {
            let _edited_or_due = timeout(wait, self.edited()).await;
            let transport = self.transport().await?;
            let most = match transport.as_ref().map(|it| it.kind) {
                Some(DestinationKind::Webhook) => calls,
                Some(DestinationKind::PagerDuty) => 1,
                // The next renewal must not wait for the end of a long backlog.
                Some(DestinationKind::Alertmanager)
                    if wait.is_zero() && began.elapsed() > RENEWAL =>
                {
                    return Ok(());
                }
                _ => LARGEST_BATCH,
            };
            let pending = outbox::pending(store, self.outbox, most as u32).await?;
            if pending.is_empty() {
                return Ok(());
            }
            wait = Duration::ZERO;
            if let Some(rows) = self.triage(pending).await? {
                let offered = rows.len();
                let (made, pause) = self.attempt(transport, rows).await?;
                wait = pause;
                calls =
                    if made < offered { 2 * made } else { calls.max(2 * made) }.min(LARGEST_BATCH);
            }
        }
    }

    /// Sends the open alerts to an Alertmanager again. Each message is made just before it is sent, and by the
    /// task that also sends resolutions, so it cannot bring back an alert that has ended.
    async fn renew(&self, was_failing: bool) -> Result<()> {
        let (node, state) = (&self.node, self.node.state());
        let Some((receiver, transport)) = self.outbox.receiver.zip(self.present_transport(&state))
        else {
            return Ok(());
        };
        let open = Vec::from_iter(state.open_alerts().map(|alert| alert.id));
        let mut has_taken = false;
        for alerts in open.chunks(LARGEST_BATCH) {
            let notices = notices_to_renew(&node.state(), receiver, alerts);
            if notices.is_empty() {
                continue;
            }
            if node.acting_epoch() != Some(self.epoch) {
                return Err(Error::Deposed(self.epoch));
            }
            let began = node.now();
            let sent = self.send(&transport, &Vec::from_iter(&notices), began).await;
            if let setback @ Some(_) = setback(&sent, began, node.now()) {
                return self.record(&[], setback).await;
            }
            has_taken = true;
        }
        if was_failing && has_taken { self.record(&[], None).await } else { Ok(()) }
    }

    /// How to reach it, if a rule still sends there.
    fn present_transport(&self, state: &State) -> Option<Transport> {
        match self.outbox.receiver {
            Some(id) => current_receivers(state).remove(&id).map(|receiver| receiver.destination),
            None => transport_of(state, self.outbox.lane),
        }
    }

    async fn transport(&self) -> Result<Option<Transport>> {
        Ok(match (self.present_transport(&self.node.state()), self.outbox.receiver) {
            (None, Some(id)) => {
                outbox::receiver(self.node.store(), id).await?.map(|it| it.destination)
            }
            (present, _) => present,
        })
    }

    /// Waits until somebody edits the way to it.
    async fn edited(&self) {
        let before = self.present_transport(&self.node.state());
        while self.present_transport(&self.node.state()) == before {
            sleep(2 * POLL).await;
        }
    }

    /// Returns the rows if all are to be sent. Otherwise it has set some aside, and the outbox is read again.
    async fn triage(&self, rows: Vec<NotificationRow>) -> Result<Option<Vec<NotificationRow>>> {
        let followers = rows.iter().filter(|row| follows_a_firing(row));
        let history = match &Vec::from_iter(followers.filter_map(|row| row.alert))[..] {
            [] => Vec::new(),
            alerts => outbox::notifications_of(self.node.store(), alerts).await?,
        };
        let state = self.node.state();
        let (silences, is_current) =
            (Silences::at(&state, self.node.now()), self.present_transport(&state).is_some());
        let set_aside = |row: &NotificationRow| match next_step(
            row,
            &history,
            is_held_by_window(&state, &silences, row),
            is_current,
        ) {
            NextStep::Send => None,
            NextStep::Hold => Some(NotificationRow { held: true, ..row.clone() }),
            NextStep::Cancel(why) => Some(cancelled(row.clone(), why)),
            NextStep::After(firing) => Some(offered_again(firing.clone())),
        };
        let mut changed: Vec<_> = rows.iter().filter_map(set_aside).collect();
        // Two rules can share a receiver, and so an earlier firing.
        changed.sort_by_key(|row| (row.rev, row.place));
        changed.dedup_by_key(|row| (row.rev, row.place));
        put_notifications(&self.node, self.epoch, &changed).await?;
        Ok(changed.is_empty().then_some(rows))
    }

    /// Puts attempts on record behind the fence, makes them until one fails or their time is up, and records
    /// the outcomes. Returns how many rows it tried, and the wait before the next.
    async fn attempt(
        &self,
        transport: Option<Transport>,
        untried: Vec<NotificationRow>,
    ) -> Result<(usize, Duration)> {
        let (node, mut rows, recording) = (&self.node, untried.clone(), Instant::now());
        for row in &mut rows {
            row.attempts += 1;
            (row.attempted_at, row.attempted_by, row.answer) =
                (Some(node.now()), Some(node.name().to_string()), None);
        }
        put_notifications(node, self.epoch, &rows).await?;
        // What is sent and not yet recorded is repeated if this server dies. So a batch lasts only as long as
        // it must to be worth its trips to the database.
        let time_is_up = Instant::now() + (4 * recording.elapsed()).clamp(POLL / 5, 8 * POLL);

        let size = transport.as_ref().map_or(rows.len(), |it| per_message(it.kind, rows.len()));
        let (mut tried, mut wait, mut failure) = (0, Duration::ZERO, None);
        for message in rows.chunks_mut(size) {
            if tried > 0 && (failure.is_some() || Instant::now() > time_is_up)
                || node.acting_epoch() != Some(self.epoch)
            {
                break;
            }
            let began = node.now();
            let sent = match &transport {
                Some(transport) => {
                    self.send(
                        transport,
                        &Vec::from_iter(message.iter().map(|row| &row.notice)),
                        began,
                    )
                    .await
                }
                None => Sent::failed(SendFailure::Refusal, "its destination has been deleted"),
            };
            (tried, failure) = (tried + message.len(), setback(&sent, began, node.now()));
            wait = note_outcome(message, &sent, began, node.now());
        }
        if tried == 0 {
            return Err(Error::Deposed(self.epoch));
        }
        rows[tried..].clone_from_slice(&untried[tried..]);
        // An outcome that is not recorded means a repeat, so this outwaits an outage of the database.
        while let Err(error) = self.record(&rows, failure.clone()).await {
            if matches!(error, Error::Deposed(_)) {
                return Err(error);
            }
            sleep(POLL).await;
        }
        let is_paced = transport.is_some_and(|it| it.kind == DestinationKind::PagerDuty);
        Ok((tried, if is_paced { wait.max(pagerduty::PAUSE) } else { wait }))
    }

    /// A mail server gets longer to answer than an operator should wait to hear that it does not.
    async fn send(&self, transport: &Transport, notices: &[&Notice], began: Time) -> Sent {
        let mut sending = pin!(send(&self.node, transport, notices, deadline(transport.kind)));
        let patience = RECEIVER_PATIENCE + POLL;
        if let Ok(sent) = timeout(patience, &mut sending).await {
            return sent;
        }
        let silence = format!("no answer in {}", span(patience));
        let _or_its_outcome_will_say_so = self.record(&[], Some((began, silence, None))).await;
        tokio::select! {
            sent = sending => sent,
            () = self.edited() => Sent::failed(SendFailure::Passing, "no answer before it was edited"),
        }
    }

    async fn record(&self, rows: &[NotificationRow], failure: Option<Setback>) -> Result<()> {
        let mut fenced = self.node.store().as_master(self.epoch).await?;
        fenced.put_notifications(rows).await?;
        match (self.outbox.receiver, failure) {
            (Some(receiver), Some((since, cause, retry_at))) => {
                fenced
                    .note_receiver_fails(&ReceiverFailureRow { receiver, since, cause, retry_at })
                    .await?;
            }
            (Some(receiver), None) => fenced.note_receiver_works(receiver).await?,
            (None, _) => {}
        }
        fenced.commit().await
    }
}

fn setback(sent: &Sent, began: Time, now: Time) -> Option<Setback> {
    sent.failure.map(|_| (began, sent.status.clone(), sent.retry_after.map(|wait| now + wait)))
}

/// Notes on the rows of one message what came of it. Returns the wait before the next attempt.
pub fn note_outcome(rows: &mut [NotificationRow], sent: &Sent, began: Time, now: Time) -> Duration {
    let mut wait = sent.failure.and(sent.retry_after).unwrap_or_default();
    for row in rows.iter_mut() {
        let retry = sent.failure.map(|it| retry_after(row.attempts, now.since(row.queued_at), it));
        row.delivery = match retry {
            None => DeliveryState::Delivered,
            Some(Some(_)) => DeliveryState::Pending,
            Some(None) => DeliveryState::Failed,
        };
        (row.attempted_at, row.answer) = (Some(began), Some(sent.to_string()));
        wait = wait.max(retry.flatten().unwrap_or_default());
    }
    if let Some(row) = rows.iter().find(|row| row.delivery == DeliveryState::Failed) {
        tracing::warn!("giving up a notification of the rule {}: {}", row.rule, sent.status);
    }
    wait
}
