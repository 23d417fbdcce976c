//! Records the evidence of a failover at the moment that it is known.

use std::time::Duration;

use roost_model::{Evidence, FailoverCause, Mode};
use roost_store::{FailoverRow, Link, ServerRow};

use crate::ledger::{Draft, View};

/// Before a failover is on record, its agents may have been leaving for the server's lease and this.
const HEAD_START: Duration = Duration::from_secs(10);

impl View {
    /// The links of the agents that fled a server's present stint at or after `since`.
    pub(super) fn fled_from(
        &self,
        server: &ServerRow,
        since: roost_model::Time,
    ) -> impl Iterator<Item = &Link> {
        let origin = Some((server.name.clone(), server.stint));
        self.links()
            .map(|(_, link)| link)
            .filter(move |link| link.fled == origin && link.since >= since)
    }

    /// How many links to a server have no recorded end.
    pub(crate) fn open_links(&self, server: &ServerRow) -> usize {
        self.links().filter(|(_, link)| link.server == server.name && link.end.is_none()).count()
    }
}

impl Draft<'_> {
    /// Makes the last event the beginning of a failover. `server` is as it stood before that event.
    pub(crate) fn record_failover(
        &mut self,
        server: &ServerRow,
        cause: FailoverCause,
    ) -> &mut FailoverRow {
        let id = self.view.cloud.last_event;
        let reason = self.history.events.last_mut().and_then(|event| {
            event.failover = Some(id);
            event.reason.clone()
        });

        let own_reading =
            self.witness.readings.iter().find(|reading| reading.server == server.name);
        let last_heartbeat = own_reading.map(|reading| reading.pulse.at);
        let moves_since = match cause.is_planned() {
            true => self.now,
            false => last_heartbeat.unwrap_or(self.now) - server.lease() - HEAD_START,
        };
        let had_agents = cause != FailoverCause::Handover && server.mode() == Mode::Normal;
        let stayed =
            if cause == FailoverCause::Unreachable { 0 } else { self.view.open_links(server) };
        let fled = self
            .view
            .fled_from(server, moves_since)
            .filter(|link| link.server != server.name)
            .count();

        self.history.failovers.push_mut(FailoverRow {
            id,
            at: self.now,
            server: server.name.clone(),
            stint: had_agents.then_some(server.stint),
            moves_since,
            cause,
            actor: self.actor.clone(),
            reason,
            evidence: Evidence {
                last_heartbeat,
                lease_ms: server.lease_ms,
                watched_ms: None,
                host: server.host.clone(),
                agent_count: if had_agents { stayed + fled } else { 0 },
                readings: self.witness.readings.clone(),
            },
            epoch: None,
        })
    }
}
