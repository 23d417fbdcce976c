//! Moves the lease, in the same commit as whatever makes that necessary.
//!
//! The lease is the last row of `terms`, which has a holder and an epoch. If no server shows signs of life, it
//! stays vacant until a live server takes it itself. The holder's heartbeats renew it, and a holder whose last
//! heartbeat is older than its lease stops acting as master.

use roost_engine::succession;
use roost_engine::succession::{Candidate, Fitness};
use roost_model::{EventKind, FailoverCause, Handover, Problem, ServerName, TermCause};

use crate::draft::{Draft, Subject, checked_reason};
use crate::failover::record_failover;
use crate::heartbeats::Heartbeats;
use crate::rows::{Duty, Life, ServerRow, TermEnding, TermRow};

/// Gives the lease to the server that should have it, now that some server has changed.
pub(crate) fn settle_lease(draft: &mut Draft) {
    let candidate = |server: &ServerRow| Candidate {
        name: server.name.clone(),
        fitness: match server.duty {
            Duty::Normal | Duty::Draining { .. } => Fitness::Normal,
            Duty::Maintenance(_) => Fitness::Maintenance,
        },
        is_self: Some(server.incarnation) == draft.heartbeats.own,
        beating: draft.heartbeats.is_beating(server),
        unsettled: server.settling || server.duty != Duty::Normal,
    };
    let candidates: Vec<_> =
        draft.state().servers.values().filter(|s| s.life == Life::Up).map(candidate).collect();
    let chosen = succession::master(draft.state().master(), &candidates);
    if chosen != draft.state().master() {
        pass_lease(draft, chosen, None);
    }
}

/// Ends the running term, if there is one, and begins one for `next`, if there is one.
fn pass_lease(draft: &mut Draft, next: Option<&ServerName>, reason: Option<String>) {
    let holder = draft.state().master().cloned();
    let epoch = draft.state().epoch() + 1;
    draft.note(Subject::Cloud, "master", holder.as_ref(), next);
    let summary = match (&holder, next) {
        (Some(holder), Some(next)) => {
            format!("{next} took over as master from {holder}, in epoch {epoch}.")
        }
        (None, Some(next)) => format!("{next} became master, in epoch {epoch}."),
        (_, None) => "No server is left to be master.".to_owned(),
    };
    draft.event(EventKind::MasterChanged, summary).reason = reason;

    if let Some(term) = draft.state().lease().cloned() {
        let ending = end_of(draft, &term);
        draft.apply(TermRow { ending, ..term });
    }
    let ending = draft.state().term.as_ref().and_then(|term| term.ending);
    let failover = ending.map(|ending| ending.failover);
    if let Some(event) = draft.history.events.last_mut() {
        event.failover = failover;
    }
    if let Some(server) = next.cloned() {
        let cause = ending.map_or(TermCause::First, |ending| ending.cause);
        draft.apply(TermRow {
            epoch,
            server,
            cause,
            began_at: draft.now,
            failover,
            ending: None,
            rev: 0,
        });
    }
}

/// Ties the end of a term to its holder's failover in this change, or else to a new one: a handover.
fn end_of(draft: &mut Draft, term: &TermRow) -> Option<TermEnding> {
    let holder = draft
        .state()
        .servers
        .get(&term.server)
        .or(draft.state().removed_servers.get(&term.server))?
        .clone();
    if !draft.history.failovers.iter().any(|failover| failover.server == holder.name) {
        let reason = &mut record_failover(draft, &holder, FailoverCause::Handover).reason;
        if let Duty::Maintenance(_) = holder.duty {
            reason.get_or_insert_with(|| format!("{} is in maintenance", holder.name));
        }
    }
    let failover =
        draft.history.failovers.iter_mut().find(|failover| failover.server == holder.name)?;
    failover.epoch = Some(term.epoch);

    let (cause, at) = match failover.cause {
        FailoverCause::ProcessGone => (TermCause::ProcessGone, holder.earliest_end()),
        FailoverCause::LeaseExpired => (TermCause::LeaseExpired, holder.earliest_end()),
        FailoverCause::Shutdown => (TermCause::Shutdown, draft.now),
        FailoverCause::Maintenance | FailoverCause::Handover | FailoverCause::Unreachable => {
            (TermCause::Handover, draft.now)
        }
    };
    Some(TermEnding { at: at.max(term.began_at), cause, failover: failover.id })
}

pub fn hand_over(draft: &mut Draft, Handover { to, reason }: Handover) -> Result<(), Problem> {
    let reason = checked_reason(reason.as_deref())?;
    if draft.state().master() == Some(&to) {
        return Ok(());
    }
    if let Some(obstacle) = obstacle_to_lease(draft.state().server(&to)?, &draft.heartbeats) {
        return Err(Problem::conflict(format!("{to} cannot take the lease: {obstacle}.")));
    }
    pass_lease(draft, Some(&to), reason);
    Ok(())
}

/// Why the lease cannot be handed to a server now.
pub(crate) fn obstacle_to_lease(
    server: &ServerRow,
    heartbeats: &Heartbeats,
) -> Option<&'static str> {
    match (server.life, &server.duty) {
        (Life::Down { .. }, _) => Some("it is down"),
        (Life::Stopping, _) => Some("it is stopping"),
        (Life::Up, Duty::Maintenance(_)) => Some("it is in maintenance"),
        (Life::Up, Duty::Draining { .. }) => Some("it is draining for maintenance"),
        (Life::Up, Duty::Normal) => {
            (!heartbeats.is_beating(server)).then_some("its heartbeat is overdue")
        }
    }
}
