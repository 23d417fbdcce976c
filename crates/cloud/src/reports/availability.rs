//! Heartbeats, the lease, and the failovers between them.

use roost_engine::explain::{self, FLAPPING};
use roost_engine::steering::FLAP_WINDOW;
use roost_model::{
    Failover, FailoverReport, Heartbeat, Master, Page, Paging, Problem, Standby, Succession, Term,
    millis,
};
use roost_store::{Duty, FailoverFacts, FailoverRow, Life, ServerRow, TermRow};

use crate::Cloud;

impl Cloud {
    pub fn heartbeats(&self, paging: Paging) -> Page<Heartbeat> {
        let view = self.view();
        paging.cut(view.servers.values()).map(|server| Heartbeat {
            server: server.name.clone(),
            mode: server.mode(),
            master: view.master() == Some(&server.name),
            lease_ms: server.lease_ms,
            last: self.pulses.last(server),
            recent: self.pulses.recent(&server.name),
            clock_steps: server.clock_steps.clone(),
        })
    }

    pub fn master(&self) -> Master {
        let view = self.view();
        let holder = view.master().and_then(|name| view.servers.get(name));
        let standby = |server: &ServerRow| {
            let obstacle = self.obstacle_to_lease(server).map(str::to_owned);
            Standby {
                name: server.name.clone(),
                mode: server.mode(),
                ready: obstacle.is_none(),
                obstacle,
            }
        };
        Master {
            name: view.master().cloned(),
            epoch: view.epoch(),
            term: view.lease().cloned().map(describe_term),
            renewed_at: holder
                .map(|holder| self.pulses.last(holder).map_or(holder.since, |pulse| pulse.at)),
            lease_ms: holder.map(|holder| holder.lease_ms),
            standbys: view
                .servers
                .values()
                .filter(|s| view.master() != Some(&s.name))
                .map(standby)
                .collect(),
        }
    }

    /// Why the lease cannot be handed to a server now.
    pub(crate) fn obstacle_to_lease(&self, server: &ServerRow) -> Option<&'static str> {
        match (server.life, &server.duty) {
            (Life::Down { .. }, _) => Some("it is down"),
            (Life::Stopping, _) => Some("it is stopping"),
            (Life::Up, Duty::Maintenance(_)) => Some("it is in maintenance"),
            (Life::Up, Duty::Draining { .. }) => Some("it is draining for maintenance"),
            (Life::Up, Duty::Normal) => {
                (!self.pulses.is_beating(server)).then_some("its heartbeat is overdue")
            }
        }
    }

    pub async fn terms(&self, paging: Paging) -> Result<Page<Term>, Problem> {
        Ok(self.ledger.store().terms(paging).await?.map(describe_term))
    }

    pub async fn failovers(&self, paging: Paging) -> Result<Page<Failover>, Problem> {
        Ok(self.ledger.store().failovers(FLAP_WINDOW, paging).await?.map(describe_failover))
    }

    pub async fn failover(&self, id: i64) -> Result<FailoverReport, Problem> {
        let store = self.ledger.store();
        let missing = || {
            Problem::not_found(format!("There is no failover {id}; it may be past the retention."))
        };
        let facts = store.failover(id, FLAP_WINDOW).await?.ok_or_else(missing)?;
        let arrivals = store.arrivals(&facts.row).await?;
        Ok(explain::report(describe_failover(facts), arrivals))
    }
}

fn describe_term(
    TermRow { epoch, server, cause, began_at, failover, ending, .. }: TermRow,
) -> Term {
    Term {
        name: server,
        epoch,
        cause,
        began_at,
        ended_at: ending.map(|ending| ending.at),
        failover,
    }
}

fn describe_failover(FailoverFacts { row, ended, followed, repeats }: FailoverFacts) -> Failover {
    let FailoverRow { id, at, server, cause, actor, reason, evidence, epoch, .. } = row;
    let ended_at = ended.and_then(|term| term.ending).map(|ending| ending.at);
    let succession = epoch.map(|epoch| Succession {
        epoch,
        vacant_ms: followed
            .as_ref()
            .zip(ended_at)
            .map(|(next, ended_at)| millis(next.began_at.since(ended_at))),
        successor: followed.map(|next| next.server),
    });
    let flapping = repeats >= FLAPPING && !cause.is_planned();
    Failover { id, at, server, cause, actor, reason, evidence, succession, repeats, flapping }
}
