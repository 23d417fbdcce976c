//! How long agents were without a server.

use std::time::Duration;

use roost_model::{AgentName, Arrival, Mode, MoveCause, Outage, Time, millis};
use uuid::Uuid;

use crate::rows::{AgentRow, FormerAgentRow, Link, LinkEnd, MoveRow};
use crate::state::State;

/// A running agent has given up a dead server within this long of the verdict.
const TIME_TO_NOTICE: Duration = Duration::from_secs(2);

/// The outage that began with the end of an agent's latest link, as the servers saw it. `None` if the link holds.
fn outage_after(state: &State, link: &Link) -> Option<Outage> {
    let (began_at, unknown) = match link.end {
        Some(LinkEnd { silence: Some(it), .. }) => (it.due_at, it.due_at.since(it.heard_at)),
        Some(end) => (end.closed_at.unwrap_or(end.at), Duration::ZERO),
        None => {
            let server = state.servers.get(&link.server).filter(|it| it.mode() != Mode::Normal)?;
            (server.since, Duration::ZERO)
        }
    };
    let (began_at, server) = (began_at.max(link.since), link.server.clone());
    Some(Outage { began_at, ended_at: None, unknown_ms: millis(unknown), server })
}

/// The outage that an agent is in now.
pub(crate) fn lasting_outage(state: &State, agent: &AgentRow) -> Option<Outage> {
    outage_after(state, agent.link.as_ref().filter(|_| !agent.is_finished())?)
}

/// Since when an agent has had its server, or none. A silent agent was gone well before its server gave up the link.
pub(crate) fn connection_since(state: &State, agent: &AgentRow) -> Time {
    lasting_outage(state, agent)
        .map_or_else(|| state.connection_changed_at(agent), |it| it.began_at)
}

/// What the history keeps of an agent that is removed now. One that never connected has no past.
pub(crate) fn former_agent(state: &State, name: &AgentName, now: Time) -> Option<FormerAgentRow> {
    let row = state.agents.get(name)?;
    let outage = lasting_outage(state, row).map(|it| Outage { ended_at: Some(now), ..it });
    let mut agent = AgentRow { facts: None, past_boots: Vec::new(), ..AgentRow::clone(row) };
    let end = LinkEnd { at: now, closed_at: None, stopped: false, generation: 0, silence: None };
    agent.link.as_mut()?.end.get_or_insert(end);
    Some(FormerAgentRow { name: name.clone(), removed_at: now, agent, outage })
}

/// The outage that a move ended, if there was one.
pub(crate) fn outage_before(arrival: &MoveRow) -> Option<Outage> {
    let server = arrival.from_server.clone().filter(|_| arrival.gap_ms > 0)?;
    let began_at = arrival.at - Duration::from_millis(arrival.gap_ms);
    Some(Outage { began_at, ended_at: Some(arrival.at), unknown_ms: arrival.unknown_ms, server })
}

/// How long an agent had no server before it arrived, and by how much that may be too short.
///
/// An agent times this best itself, but only for as long as its process has been running. For one that was restarted
/// or frozen, the end of the link `before` says more.
pub(crate) fn gap_before(
    state: &State,
    before: Option<&Link>,
    boot: Uuid,
    arrival: Arrival,
    arrived_at: Time,
) -> (u64, u64) {
    let did_not_run = |link: &&Link| {
        let fell_silent = link.end.is_some_and(|end| end.silence.is_some());
        let noticed_at = arrived_at - Duration::from_millis(arrival.gap_ms);
        let verdict = state.servers.get(&link.server).and_then(|it| it.crashes.last().copied());
        let noticed_late =
            verdict.is_some_and(|at| link.since < at && at + TIME_TO_NOTICE < noticed_at);
        link.boot != boot || (fell_silent || noticed_late) && arrival.cause == MoveCause::Failover
    };
    let seen = before.filter(did_not_run).and_then(|link| outage_after(state, link));
    seen.map(|outage| (millis(arrived_at.since(outage.began_at)), outage.unknown_ms))
        .filter(|(gap_ms, _)| *gap_ms > arrival.gap_ms)
        .unwrap_or((arrival.gap_ms, 0))
}
