//! Empties the outbox. Only the master does, with one task for each receiver, so none delays another.

use std::collections::HashSet;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::FutureExt;
use roost_engine::alerting::{SendFailure, retry_after};
use roost_model::words::{count, span};
use roost_model::{AlertState, DeliveryState, Time};
use roost_state::State;
use roost_state::alerting::{
    NextStep, RECEIVER_PATIENCE, Silences, cancelled, current_receivers, is_firing,
    is_held_by_window, next_step, offered_again, transport_of,
};
use roost_state::rows::{NotificationRow, ReceiverFailureRow, Transport, WindowFields};
use roost_store::{Error, Outbox, Result, outbox};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::send::{capacity, deadline, send};
use super::sent::Sent;
use crate::node::Node;
use crate::supervisor::{Job, Round, Work, finished, worker};

const POLL: Duration = Duration::from_millis(250);
/// A destination that takes many alerts in one message waits this long for more.
const GATHER: Duration = Duration::from_secs(3);
/// How often what was refused or held is looked at again.
const REVIEW: Duration = Duration::from_secs(30);

worker! {
    Dispatcher { node: Node }
}

#[derive(Debug, Default)]
pub struct Dispatching {
    tasks: JoinSet<Outbox>,
    busy: HashSet<Outbox>,
    /// When the last review was, and the epoch and the running windows then.
    reviewed: Option<(Instant, (i64, Vec<WindowFields>))>,
}

impl Work for Dispatcher {
    const JOB: Job = Job::new("notifications", "send notifications", POLL);
    type Memory = Dispatching;

    async fn round(&self, Dispatching { tasks, busy, reviewed }: &mut Dispatching) -> Round {
        for outbox in finished(tasks) {
            busy.remove(&outbox);
        }
        let Some(epoch) = self.node.acting_epoch() else { return Ok(None) };
        let basis = (epoch, Silences::at(&self.node.state(), self.node.now()).into_windows());
        let mut review = Ok(());
        if reviewed.as_ref().is_none_or(|(at, before)| *before != basis || at.elapsed() >= REVIEW) {
            review = self.review(epoch).await.map(|()| *reviewed = Some((Instant::now(), basis)));
        }
        for outbox in outbox::pending_outboxes(self.node.store()).await? {
            if busy.insert(outbox) {
                let sender = Sender { node: Arc::clone(&self.node), epoch, outbox };
                tasks.spawn(sender.run().map(move |_the_next_round_starts_it_again| outbox));
            }
        }
        review?;
        Ok(Some(format!("It has notifications to send to {}.", count(busy.len(), "receiver"))))
    }
}

impl Dispatcher {
    /// Releases what no window silences any more, and offers refused firings again while their alerts are
    /// open. A receiver that is still failing is offered only one.
    async fn review(&self, epoch: i64) -> Result<()> {
        let (store, now) = (self.node.store(), self.node.now());
        let (held, refused) = (
            outbox::held_notifications(store).await?,
            outbox::refused_notifications(store, now - REVIEW).await?,
        );
        let failures = outbox::receiver_failures(store).await?;
        let state = self.node.state();
        let silences = Silences::at(&state, now);

        let mut changed = Vec::new();
        for row in held.into_iter().filter(|row| !is_held_by_window(&state, &silences, row)) {
            let is_over = row.notice.state == AlertState::Firing && !is_firing(&state, &row.notice);
            changed.push(match is_over {
                true => cancelled(row, "Not sent: the alert ended inside a maintenance window."),
                false => NotificationRow { held: false, ..row },
            });
        }
        let mut tried = HashSet::new();
        for row in refused {
            let is_failing = failures.iter().any(|it| Some(it.receiver) == row.receiver);
            if tried.insert(row.receiver) || !is_failing {
                changed.push(offered_again(row));
            }
        }
        put_notifications(&self.node, epoch, &changed).await
    }
}

async fn put_notifications(node: &Node, epoch: i64, rows: &[NotificationRow]) -> Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    let mut fenced = node.store().as_master(epoch).await?;
    fenced.put_notifications(rows).await?;
    fenced.commit().await
}

/// Sends what one outbox holds, in order.
pub struct Sender {
    node: Arc<Node>,
    epoch: i64,
    outbox: Outbox,
}

impl Sender {
    /// Ends when the outbox is empty, the term is over or the database fails; the next poll starts it again.
    async fn run(self) -> Result<()> {
        let (store, now) = (self.node.store(), self.node.now());
        let failures = outbox::receiver_failures(store).await?;
        let asked = failures.iter().find(|it| Some(it.receiver) == self.outbox.receiver);
        let mut wait = asked.and_then(|it| it.retry_at).map_or(Duration::ZERO, |at| at.since(now));
        if self.transport().await?.is_some_and(|transport| capacity(transport.kind) > 1) {
            wait = wait.max(GATHER);
        }
        loop {
            let _edited_or_due = timeout(wait, self.edited()).await;
            let transport = self.transport().await?;
            let most = transport.as_ref().map_or(500, |transport| capacity(transport.kind));
            let pending = outbox::pending(store, self.outbox, most).await?;
            if pending.is_empty() {
                return Ok(());
            }
            wait = match self.triage(pending).await? {
                Some(rows) => self.attempt(transport, rows).await?,
                None => Duration::ZERO,
            };
        }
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
        let endings = rows.iter().filter(|row| row.notice.state == AlertState::Resolved);
        let history = match &Vec::from_iter(endings.filter_map(|row| row.alert))[..] {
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

    /// Puts the attempt on record behind the fence, makes it, and records its outcome. Returns the wait
    /// before the next.
    async fn attempt(
        &self,
        transport: Option<Transport>,
        mut rows: Vec<NotificationRow>,
    ) -> Result<Duration> {
        let (node, began) = (&self.node, self.node.now());
        for row in &mut rows {
            row.attempts += 1;
            (row.attempted_at, row.attempted_by, row.answer) =
                (Some(began), Some(node.name().to_string()), None);
        }
        put_notifications(node, self.epoch, &rows).await?;
        if node.acting_epoch() != Some(self.epoch) {
            return Err(Error::Deposed(self.epoch));
        }
        let sent = match &transport {
            Some(transport) => self.send(transport, &rows, began).await,
            None => Sent::failed(SendFailure::Refusal, "its destination has been deleted"),
        };

        let (now, mut wait) = (node.now(), Duration::ZERO);
        for row in &mut rows {
            let retry =
                sent.failure.map(|it| retry_after(row.attempts, now.since(row.queued_at), it));
            row.delivery = match retry {
                None => DeliveryState::Delivered,
                Some(Some(_)) => DeliveryState::Pending,
                Some(None) => DeliveryState::Failed,
            };
            row.answer = Some(sent.to_string());
            wait = wait.max(retry.flatten().unwrap_or_default());
        }
        if let Some(row) = rows.iter().find(|row| row.delivery == DeliveryState::Failed) {
            tracing::warn!("giving up a notification of the rule {}: {}", row.rule, sent.status);
        }
        let asked = sent.retry_after.filter(|_| sent.failure.is_some());
        let failure = sent.failure.map(|_| (began, sent.status, asked.map(|wait| now + wait)));
        // An outcome that is not recorded means a repeat, so this outwaits an outage of the database.
        while let Err(error) = self.record(&rows, failure.clone()).await {
            if matches!(error, Error::Deposed(_)) {
                return Err(error);
            }
            sleep(POLL).await;
        }
        Ok(wait.max(asked.unwrap_or_default()))
    }

    /// A mail server gets longer to answer than an operator should wait to hear that it does not.
    async fn send(&self, transport: &Transport, rows: &[NotificationRow], began: Time) -> Sent {
        let notices: Vec<_> = rows.iter().map(|row| &row.notice).collect();
        let mut sending = pin!(send(transport, &notices, deadline(transport.kind)));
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

    /// A `failure` is when the attempt began, its cause, and when the receiver wants the next.
    async fn record(
        &self,
        rows: &[NotificationRow],
        failure: Option<(Time, String, Option<Time>)>,
    ) -> Result<()> {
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
