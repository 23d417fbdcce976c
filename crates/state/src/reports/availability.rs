//! The lease, its terms, and the failovers between them.

use roost_engine::explain::{Aftermath, FLAPPING};
use roost_model::{Failover, FailoverCause, Master, Standby, Succession, Term, millis};

use crate::heartbeats::Heartbeats;
use crate::lease::obstacle_to_lease;
use crate::rows::{Duty, FailoverFacts, FailoverRow, Link, ServerRow, TermRow};
use crate::state::State;

pub fn read_master(state: &State, heartbeats: &Heartbeats, has_database: bool) -> Master {
    let holder = state.master().and_then(|name| state.servers.get(name));
    let standby = |server: &ServerRow| {
        let obstacle = match has_database {
            true => obstacle_to_lease(server, heartbeats).map(str::to_owned),
            false => Some("its heartbeat is not known without the database".to_owned()),
        };
        Standby {
            name: server.name.clone(),
            mode: server.mode(),
            ready: obstacle.is_none(),
            obstacle,
        }
    };
    Master {
        name: state.master().cloned(),
        epoch: state.epoch(),
        term: state.lease().cloned().map(describe_term),
        renewed_at: holder
            .map(|holder| heartbeats.last(holder).map_or(holder.since, |pulse| pulse.at)),
        lease_ms: holder.map(|holder| holder.lease_ms),
        standbys: state
            .servers
            .values()
            .filter(|s| state.master() != Some(&s.name))
            .map(standby)
            .collect(),
    }
}

pub fn describe_term(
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

/// What of a failover still holds.
pub fn aftermath_of(state: &State, failover: &FailoverRow) -> Aftermath {
    let is_in_drill = state.drill.as_ref().is_some_and(|it| it.receipt.server == failover.server);
    let is_still_out = |server: &ServerRow| match &server.duty {
        Duty::Maintenance(it) if failover.cause == FailoverCause::Maintenance => {
            it.since <= failover.at && !is_in_drill
        }
        _ => {
            failover.cause == FailoverCause::Shutdown
                && !server.is_alive()
                && failover.generation.is_none_or(|it| it == server.generation)
        }
    };
    let lost_it = |link: &&Link| link.server == failover.server && link.since <= failover.at;
    Aftermath {
        is_still_out: state.servers.get(&failover.server).is_some_and(is_still_out),
        still_dark: state.unconnected().filter_map(|it| it.link.as_ref()).filter(lost_it).count(),
    }
}

pub fn describe_failover(
    FailoverFacts { row, ended, followed, repeats }: FailoverFacts,
) -> Failover {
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
