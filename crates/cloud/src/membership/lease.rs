//! Moves the lease, in the same commit as whatever makes that necessary.

use roost_engine::succession::{self, Candidate, Fitness};
use roost_model::{EventKind, FailoverCause, ServerName, TermCause};
use roost_store::{Duty, Life, ServerRow, TermEnding, TermRow};

use crate::ledger::{Draft, Subject};

impl Draft<'_> {
    /// Gives the lease to the server that should have it, now that some server has changed.
    pub(crate) fn settle_lease(&mut self) {
        let candidate = |server: &ServerRow| Candidate {
            name: server.name.clone(),
            fitness: match server.duty {
                Duty::Normal | Duty::Draining { .. } => Fitness::Normal,
                Duty::Maintenance(_) => Fitness::Maintenance,
            },
            is_self: Some(server.incarnation) == self.witness.own,
            beating: !self.witness.overdue.contains(&server.name),
            unsettled: server.settling || server.duty != Duty::Normal,
        };
        let candidates: Vec<_> =
            self.view.servers.values().filter(|s| s.life == Life::Up).map(candidate).collect();
        let chosen = succession::master(self.view.master(), &candidates);
        if chosen != self.view.master() {
            self.pass_lease(chosen, None);
        }
    }

    /// Ends the running term, if there is one, and begins one for `next`, if there is one.
    pub(crate) fn pass_lease(&mut self, next: Option<&ServerName>, reason: Option<String>) {
        let holder = self.view.master().cloned();
        let epoch = self.view.epoch() + 1;
        self.note(Subject::Cloud, "master", holder.as_ref(), next);
        let summary = match (&holder, next) {
            (Some(holder), Some(next)) => {
                format!("{next} took over as master from {holder}, in epoch {epoch}.")
            }
            (None, Some(next)) => format!("{next} became master, in epoch {epoch}."),
            (_, None) => "No server is left to be master.".to_owned(),
        };
        self.event(EventKind::MasterChanged, summary).reason = reason;

        if let Some(term) = self.view.lease().cloned() {
            let ending = self.end_of(&term);
            self.put_term(TermRow { ending, ..term });
        }
        let ending = self.view.term.as_ref().and_then(|term| term.ending);
        let failover = ending.map(|ending| ending.failover);
        if let Some(event) = self.history.events.last_mut() {
            event.failover = failover;
        }
        if let Some(server) = next.cloned() {
            let cause = ending.map_or(TermCause::First, |ending| ending.cause);
            self.put_term(TermRow {
                epoch,
                server,
                cause,
                began_at: self.now,
                failover,
                ending: None,
                rev: 0,
            });
        }
    }

    /// Ties the end of a term to its holder's failover in this change, or else to a new one: a handover.
    fn end_of(&mut self, term: &TermRow) -> Option<TermEnding> {
        let holder = self
            .view
            .servers
            .get(&term.server)
            .or(self.view.removed_servers.get(&term.server))?
            .clone();
        if !self.history.failovers.iter().any(|failover| failover.server == holder.name) {
            let reason = &mut self.record_failover(&holder, FailoverCause::Handover).reason;
            if let Duty::Maintenance(_) = holder.duty {
                reason.get_or_insert_with(|| format!("{} is in maintenance", holder.name));
            }
        }
        let failover =
            self.history.failovers.iter_mut().find(|failover| failover.server == holder.name)?;
        failover.epoch = Some(term.epoch);

        let (cause, at) = match failover.cause {
            FailoverCause::ProcessGone => (TermCause::ProcessGone, holder.since),
            FailoverCause::LeaseExpired => (TermCause::LeaseExpired, holder.since),
            FailoverCause::Shutdown => (TermCause::Shutdown, self.now),
            FailoverCause::Maintenance | FailoverCause::Handover | FailoverCause::Unreachable => {
                (TermCause::Handover, self.now)
            }
        };
        Some(TermEnding { at: at.max(term.began_at), cause, failover: failover.id })
    }
}
