//! Saves and tests destinations.

use std::time::Instant;

use futures::future::join_all;
use roost_model::{
    AlertKind, AlertSubject, Caller, CheckStatus, Destination, DestinationKind, DestinationName,
    DestinationSpec, Problem, TestAnswer, millis,
};
use roost_state::alerting::{ending_of, new_alert, notice_of, put_destination, receivers_of};
use roost_state::rows::Transport;
use roost_store::{Result, outbox};
use uuid::Uuid;

use super::mail::check_mail;
use super::send::{DEADLINE, send};
use crate::journal::Journal;
use crate::node::Node;

pub async fn save_destination(
    journal: &Journal,
    caller: &Caller,
    name: &DestinationName,
    spec: DestinationSpec,
    only_new: bool,
) -> Result<Destination, Problem> {
    if spec.kind == DestinationKind::Email {
        check_mail(&spec)?;
    }
    journal.decide(caller, |draft| put_destination(draft, caller, name, spec, only_new)).await
}

/// Sends from this server, whether or not it is the master, and outside the outbox. A receiver that takes
/// it is no longer failing.
pub async fn send_test(
    node: &Node,
    caller: &Caller,
    lane: Uuid,
    transport: &Transport,
) -> TestAnswer {
    let summary = format!("This is a test from {}, sent by {}.", caller.name, node.name());
    let subject = AlertSubject::of(AlertKind::Test);
    let alert = new_alert(Uuid::new_v4(), subject, CheckStatus::Ok, summary, node.now());
    let firing = notice_of(&node.state(), Uuid::new_v4(), &alert, None);
    let started = Instant::now();
    let tries = receivers_of(lane, transport).into_iter().map(async |receiver| {
        let mut sent = send(node, &receiver.destination, &[&firing], DEADLINE).await;
        // A test must not leave an incident open.
        if sent.failure.is_none() && transport.kind == DestinationKind::PagerDuty {
            let ending = ending_of(firing.clone(), Uuid::new_v4(), node.now());
            sent = send(node, &receiver.destination, &[&ending], DEADLINE).await;
        }
        if sent.failure.is_none()
            && let Err(error) = outbox::note_receiver_works(node.store(), receiver.id).await
        {
            tracing::warn!("cannot record that a destination took its test: {error}");
        }
        sent
    });
    let worst = join_all(tries).await.into_iter().min_by_key(|sent| sent.failure.is_none());
    TestAnswer {
        delivered: worst.as_ref().is_some_and(|sent| sent.failure.is_none()),
        answer: worst.map(|sent| sent.to_string()).unwrap_or_default(),
        took_ms: millis(started.elapsed()),
    }
}
