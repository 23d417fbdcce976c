//! Records the evidence of a failover at the moment that it is known.

use std::time::Duration;

use roost_model::{Evidence, FailoverCause, Mode, Reading, Time};

use crate::change::AgentChange;
use crate::draft::Draft;
use crate::rows::{FailoverRow, Link, LinkEnd, ServerRow};
use crate::state::{Selection, State};

/// A server notices that it has lost its agents a lease after the first of them left, or up to this much later.
pub const HEAD_START: Duration = Duration::from_secs(5);

/// Makes the last event the beginning of a failover. `server` is as it stood before that event.
pub fn record_failover<'a>(
    draft: &'a mut Draft,
    server: &ServerRow,
    cause: FailoverCause,
) -> &'a mut FailoverRow {
    let id = draft.state().cloud.last_event;
    let reason = draft.history.events.last_mut().and_then(|event| {
        event.failover = Some(id);
        event.reason.clone()
    });

    // A verdict has just stored the very last one, which this server may not have observed.
    let judged = draft.state().servers.get(&server.name).and_then(|it| draft.heartbeats.last(it));
    let last_heartbeat = judged.or(draft.heartbeats.last(server)).map(|pulse| pulse.at);
    let reading = |it: &ServerRow| {
        Some(Reading { server: it.name.clone(), pulse: draft.heartbeats.last(it)? })
    };
    let readings = draft.base().live_servers().filter_map(reading).collect();
    let moves_since = match cause {
        FailoverCause::Unreachable => draft.now - server.lease() - HEAD_START,
        // An agent that left while the server still beat did so for another reason, such as an earlier stall.
        FailoverCause::ProcessGone | FailoverCause::LeaseExpired => {
            last_heartbeat.unwrap_or(draft.now - server.lease())
        }
        FailoverCause::Shutdown | FailoverCause::Maintenance | FailoverCause::Handover => draft.now,
    };
    let had_agents = server.mode() == Mode::Normal;
    let lost_agents = had_agents && cause != FailoverCause::Handover;
    let stayed =
        if cause == FailoverCause::Unreachable { 0 } else { draft.state().open_links(server) };
    let fled = fled_from(draft.state(), server, moves_since)
        .filter(|link| link.server != server.name)
        .count();

    draft.history.failovers.push_mut(FailoverRow {
        id,
        at: draft.now,
        server: server.name.clone(),
        generation: lost_agents.then_some(server.generation),
        moves_since,
        cause,
        actor: draft.actor.clone(),
        reason,
        evidence: Evidence {
            last_heartbeat,
            blackout: None,
            lease_ms: server.lease_ms,
            watched_ms: None,
            host: server.host.clone(),
            agent_count: if had_agents { stayed + fled } else { 0 },
            readings,
        },
        epoch: None,
    })
}

/// The links of the agents that fled a server's present generation at or after `since`.
pub fn fled_from<'a>(
    state: &'a State,
    server: &ServerRow,
    since: Time,
) -> impl Iterator<Item = &'a Link> + use<'a> {
    let fled = state.agents.select(&Selection::Fled(server.name.clone(), server.generation));
    fled.filter_map(|agent| agent.link.as_ref()).filter(move |link| link.since >= since)
}

/// Ends the links that a server lost when it stopped being normal, so that they do not come back to
/// life with it.
pub fn next_generation(draft: &mut Draft, server: ServerRow) -> ServerRow {
    let end = Some(LinkEnd {
        at: server.since,
        closed_at: None,
        stopped: false,
        generation: server.generation,
        silence: None,
    });
    let open = draft.state().agents.select(&Selection::LinkedTo(server.name.clone()));
    let orphans = open.filter_map(|agent| Some((agent.name.clone(), agent.link.clone()?)));
    for (agent, link) in Vec::from_iter(orphans) {
        draft.change_agent(&agent, AgentChange::Link(Box::new(Link { end, ..link })));
    }
    ServerRow { generation: server.generation + 1, ..server }
}
