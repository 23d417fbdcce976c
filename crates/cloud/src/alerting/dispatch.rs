//! Empties the outbox. Only the master does, with one task for each receiver, so none delays another.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::FutureExt;
use roost_model::words::count;
use roost_model::{AlertState, DestinationKind};
use roost_state::alerting::{
    Silences, cancelled, current_receivers, is_firing, is_held_by_window, offered_again,
};
use roost_state::rows::{NotificationRow, WindowFields};
use roost_store::{Outbox, Result, outbox};
use tokio::task::JoinSet;

use super::alertmanager::RENEWAL;
use super::sender::{POLL, Sender, put_notifications};
use crate::node::Node;
use crate::supervisor::{Job, Round, Work, finished, worker};

/// How often what was refused or held is looked at again.
const REVIEW: Duration = Duration::from_secs(30);
/// The outbox is read when something may have filled it, and otherwise this seldom.
const QUIET_POLL: Duration = Duration::from_secs(2);

worker! {
    Dispatcher { node: Node }
}

#[derive(Debug, Default)]
pub struct Dispatching {
    tasks: JoinSet<Outbox>,
    busy: HashSet<Outbox>,
    /// When the last review was, and the epoch and the running windows then.
    reviewed: Option<(Instant, (i64, Vec<WindowFields>))>,
    /// When open alerts were last due to be sent to Alertmanager again, and in which epoch.
    renewed: Option<(Instant, i64)>,
    /// The receivers that have yet to be sent them.
    to_renew: HashSet<Outbox>,
    /// When the outbox was last read, and at which revision.
    polled: Option<(Instant, i64)>,
}

impl Work for Dispatcher {
    const JOB: Job = Job::new("notifications", "send notifications", POLL);
    type Memory = Dispatching;

    async fn round(&self, memory: &mut Dispatching) -> Round {
        let Dispatching { tasks, busy, reviewed, renewed, to_renew, polled } = memory;
        for outbox in finished(tasks) {
            busy.remove(&outbox);
            *polled = None;
        }
        let Some(epoch) = self.node.acting_epoch() else { return Ok(None) };
        let basis = (epoch, Silences::at(&self.node.state(), self.node.now()).into_windows());
        let mut review = Ok(());
        if reviewed.as_ref().is_none_or(|(at, before)| *before != basis || at.elapsed() >= REVIEW) {
            review = self.review(epoch).await.map(|()| *reviewed = Some((Instant::now(), basis)));
            *polled = None;
        }
        if renewed.is_none_or(|(at, before)| before != epoch || at.elapsed() >= RENEWAL) {
            let receivers = current_receivers(&self.node.state()).into_values();
            let alertmanagers =
                receivers.filter(|it| it.destination.kind == DestinationKind::Alertmanager);
            *to_renew =
                alertmanagers.map(|it| Outbox { lane: it.lane, receiver: Some(it.id) }).collect();
            *renewed = Some((Instant::now(), epoch));
        }
        let (mut due, revision) = (Vec::new(), self.node.state().cloud.revision);
        if polled.is_none_or(|(at, before)| before != revision || at.elapsed() >= QUIET_POLL) {
            due = outbox::pending_outboxes(self.node.store()).await?;
            *polled = Some((Instant::now(), revision));
        }
        due.extend(to_renew.iter());
        for outbox in due {
            if busy.insert(outbox) {
                let (sender, renews) = (
                    Sender { node: Arc::clone(&self.node), epoch, outbox },
                    to_renew.remove(&outbox),
                );
                tasks.spawn(sender.run(renews).map(move |_the_next_round_starts_it_again| outbox));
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
