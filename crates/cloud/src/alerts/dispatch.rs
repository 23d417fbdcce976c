//! Empties the outbox. Only the master does, with one task for each receiver, so none delays another.

use std::collections::{HashMap, HashSet};
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use roost_engine::alerting::{Setback, retry_after};
use roost_model::words::span;
use roost_model::{AlertState, DeliveryState, Time};
use roost_store::{Error, NotificationRow, Outbox, Reach, ReceiverFailureRow, Result};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use super::listing::Silences;
use super::receivers::PATIENCE;
use super::send::{self, Sent};
use super::telling::alert_of;
use super::triage::{Fate, cancelled, fate, offered_again};
use crate::Cloud;
use crate::ledger::View;

const POLL: Duration = Duration::from_millis(250);
/// A destination that takes many alerts in one message waits this long for more.
const GATHER: Duration = Duration::from_secs(3);
/// How often what was refused or held is looked at again.
const REVIEW: Duration = Duration::from_secs(30);

impl Cloud {
    pub(crate) async fn keep_dispatching(self: Arc<Self>) {
        let mut senders: HashMap<Outbox, JoinHandle<_>> = HashMap::new();
        let (mut reviewed, mut reviewed_at) = (None, Instant::now());
        loop {
            sleep(POLL).await;
            senders.retain(|_, task| !task.is_finished());
            let Some(epoch) = self.acting_epoch() else { continue };
            let basis = Some((epoch, Silences::at(&self.view(), self.ledger.now()).into_windows()));
            if (basis != reviewed || reviewed_at.elapsed() >= REVIEW)
                && self.review(epoch).await.is_ok()
            {
                (reviewed, reviewed_at) = (basis, Instant::now());
            }
            for outbox in self.ledger.store().pending_outboxes().await.unwrap_or_default() {
                senders.entry(outbox).or_insert_with(|| {
                    let sender = Sender { cloud: Arc::clone(&self), epoch, outbox };
                    tokio::spawn(self.halt.clone().run_until_cancelled_owned(sender.run()))
                });
            }
        }
    }

    /// Releases what no window silences any more, and offers refused firings again while their alerts are
    /// open. A receiver that is still failing is offered only one.
    async fn review(&self, epoch: i64) -> Result<()> {
        let (store, now) = (self.ledger.store(), self.ledger.now());
        let (held, refused) =
            (store.held_notifications().await?, store.refused_notifications(now - REVIEW).await?);
        let failures = store.receiver_failures().await?;
        let view = self.view();
        let silences = Silences::at(&view, now);

        let mut changed = Vec::new();
        for row in held.into_iter().filter(|row| !is_silenced(&view, &silences, row)) {
            let is_over = row.notice.state == AlertState::Firing && !view.is_firing(&row.notice);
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
        self.put_notifications(epoch, &changed).await
    }

    async fn put_notifications(&self, epoch: i64, rows: &[NotificationRow]) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        let mut fenced = self.ledger.store().as_master(epoch).await?;
        fenced.put_notifications(rows).await?;
        fenced.commit().await
    }
}

fn is_silenced(view: &View, silences: &Silences, row: &NotificationRow) -> bool {
    match view.alerts.get(&row.notice.alert_id) {
        Some(alert) => silences.of(alert).is_some(),
        None => silences.of(&alert_of(&row.notice)).is_some(),
    }
}

/// Sends what one outbox holds, in order.
struct Sender {
    cloud: Arc<Cloud>,
    epoch: i64,
    outbox: Outbox,
}

impl Sender {
    /// Ends when the outbox is empty, the term is over or the database fails; the next poll starts it again.
    async fn run(self) -> Result<()> {
        let (store, now) = (self.cloud.ledger.store(), self.cloud.ledger.now());
        let failures = store.receiver_failures().await?;
        let asked = failures.iter().find(|it| Some(it.receiver) == self.outbox.receiver);
        let mut wait = asked.and_then(|it| it.retry_at).map_or(Duration::ZERO, |at| at.since(now));
        if self.reach().await?.is_some_and(|reach| send::capacity(reach.kind) > 1) {
            wait = wait.max(GATHER);
        }
        loop {
            let _edited_or_due = timeout(wait, self.edited()).await;
            let reach = self.reach().await?;
            let most = reach.as_ref().map_or(500, |reach| send::capacity(reach.kind));
            let pending = store.pending(self.outbox, most).await?;
            if pending.is_empty() {
                return Ok(());
            }
            wait = match self.triage(pending).await? {
                Some(rows) => self.attempt(reach, rows).await?,
                None => Duration::ZERO,
            };
        }
    }

    /// How to reach it, if a rule still sends there.
    fn present_reach(&self, view: &View) -> Option<Reach> {
        match self.outbox.receiver {
            Some(id) => view.receivers().remove(&id).map(|receiver| receiver.destination),
            None => view.reach(self.outbox.lane),
        }
    }

    async fn reach(&self) -> Result<Option<Reach>> {
        Ok(match (self.present_reach(&self.cloud.view()), self.outbox.receiver) {
            (None, Some(id)) => {
                self.cloud.ledger.store().receiver(id).await?.map(|it| it.destination)
            }
            (present, _) => present,
        })
    }

    /// Waits until somebody edits the way to it.
    async fn edited(&self) {
        let before = self.present_reach(&self.cloud.view());
        while self.present_reach(&self.cloud.view()) == before {
            sleep(2 * POLL).await;
        }
    }

    /// Returns the rows if all are to be sent. Otherwise it has set some aside, and the outbox is read again.
    async fn triage(&self, rows: Vec<NotificationRow>) -> Result<Option<Vec<NotificationRow>>> {
        let endings = rows.iter().filter(|row| row.notice.state == AlertState::Resolved);
        let history = match &Vec::from_iter(endings.filter_map(|row| row.alert))[..] {
            [] => Vec::new(),
            alerts => self.cloud.ledger.store().notifications_of(alerts).await?,
        };
        let view = self.cloud.view();
        let (silences, is_current) =
            (Silences::at(&view, self.cloud.ledger.now()), self.present_reach(&view).is_some());
        let set_aside = |row: &NotificationRow| match fate(
            row,
            &history,
            is_silenced(&view, &silences, row),
            is_current,
        ) {
            Fate::Send => None,
            Fate::Hold => Some(NotificationRow { held: true, ..row.clone() }),
            Fate::Cancel(why) => Some(cancelled(row.clone(), why)),
            Fate::After(firing) => Some(offered_again(firing.clone())),
        };
        let mut changed: Vec<_> = rows.iter().filter_map(set_aside).collect();
        // Two rules can share a receiver, and so an earlier firing.
        changed.sort_by_key(|row| (row.rev, row.place));
        changed.dedup_by_key(|row| (row.rev, row.place));
        self.cloud.put_notifications(self.epoch, &changed).await?;
        Ok(changed.is_empty().then_some(rows))
    }

    /// Puts the attempt on record behind the fence, makes it, and records its outcome. Returns the wait
    /// before the next.
    async fn attempt(
        &self,
        reach: Option<Reach>,
        mut rows: Vec<NotificationRow>,
    ) -> Result<Duration> {
        let (cloud, began) = (&self.cloud, self.cloud.ledger.now());
        for row in &mut rows {
            row.attempts += 1;
            (row.attempted_at, row.attempted_by, row.answer) =
                (Some(began), Some(cloud.name().to_string()), None);
        }
        cloud.put_notifications(self.epoch, &rows).await?;
        if cloud.acting_epoch() != Some(self.epoch) {
            return Err(Error::Deposed(self.epoch));
        }
        let sent = match &reach {
            Some(reach) => self.send(reach, &rows, began).await,
            None => Sent::failed(Setback::Refusal, "its destination has been deleted"),
        };

        let (now, mut wait) = (cloud.ledger.now(), Duration::ZERO);
        for row in &mut rows {
            let retry =
                sent.setback.map(|it| retry_after(row.attempts, now.since(row.queued_at), it));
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
        let asked = sent.retry_after.filter(|_| sent.setback.is_some());
        let failure = sent.setback.map(|_| (began, sent.status, asked.map(|wait| now + wait)));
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
    async fn send(&self, reach: &Reach, rows: &[NotificationRow], began: Time) -> Sent {
        let notices: Vec<_> = rows.iter().map(|row| &row.notice).collect();
        let mut sending = pin!(send::send(reach, &notices, send::deadline(reach.kind)));
        let patience = PATIENCE + POLL;
        if let Ok(sent) = timeout(patience, &mut sending).await {
            return sent;
        }
        let silence = format!("no answer in {}", span(patience));
        let _or_its_outcome_will_say_so = self.record(&[], Some((began, silence, None))).await;
        tokio::select! {
            sent = sending => sent,
            () = self.edited() => Sent::failed(Setback::Passing, "no answer before it was edited"),
        }
    }

    /// A `failure` is when the attempt began, its cause, and when the receiver wants the next.
    async fn record(
        &self,
        rows: &[NotificationRow],
        failure: Option<(Time, String, Option<Time>)>,
    ) -> Result<()> {
        let mut fenced = self.cloud.ledger.store().as_master(self.epoch).await?;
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
