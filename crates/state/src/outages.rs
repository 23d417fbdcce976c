//! How long agents were without a server, and the events that tell of long outages and of blackouts.

use std::collections::BTreeMap;
use std::time::Duration;

use roost_model::words::{few_or_count, measured};
use roost_model::{AgentName, Arrival, Blackout, EventKind, Mode, MoveCause, Outage, Time, millis};
use uuid::Uuid;

use crate::draft::{Draft, Subject};
use crate::rows::{AgentRow, FormerAgentRow, Link, LinkEnd, MoveRow};
use crate::state::State;

/// An ordinary failover takes less than this, and has a record of its own.
pub const LONG_OUTAGE: Duration = Duration::from_secs(5);
/// A running agent has given up a dead server, and its move is on record, within this long of the verdict.
const TIME_TO_NOTICE: Duration = Duration::from_secs(2);

/// The outage that began with the end of an agent's latest link, as the servers saw it. `None` if the link holds.
fn outage_after(state: &State, link: &Link) -> Option<Outage> {
    let (began_at, unknown) = match link.end {
        Some(LinkEnd { silence: Some(it), .. }) => (it.due_at, it.due_at.since(it.heard_at)),
        Some(end) => (end.at, Duration::ZERO),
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

/// What the history keeps of an agent that is removed now. One that never connected has no past.
pub(crate) fn former_agent(state: &State, name: &AgentName, now: Time) -> Option<FormerAgentRow> {
    let row = state.agents.get(name)?;
    let outage = lasting_outage(state, row).map(|it| Outage { ended_at: Some(now), ..it });
    let mut agent = AgentRow { facts: None, past_boots: Vec::new(), ..AgentRow::clone(row) };
    let end = LinkEnd { at: now, stopped: false, generation: 0, silence: None };
    agent.link.as_mut()?.end.get_or_insert(end);
    Some(FormerAgentRow { name: name.clone(), removed_at: now, agent, outage })
}

/// The outage that a move ended, if there was one.
pub(crate) fn outage_before(arrival: &MoveRow) -> Option<Outage> {
    let server = arrival.from_server.clone().filter(|_| arrival.gap_ms > 0)?;
    let began_at = arrival.at - Duration::from_millis(arrival.gap_ms);
    Some(Outage { began_at, ended_at: Some(arrival.at), unknown_ms: arrival.unknown_ms, server })
}

/// How long an agent that arrives now has had no server, and by how much that may be too short.
///
/// An agent times this best itself, but only for as long as its process has been running. For one that was restarted
/// or frozen, the end of the link `before` says more.
pub(crate) fn gap_before(
    state: &State,
    before: Option<&Link>,
    boot: Uuid,
    arrival: Arrival,
    now: Time,
) -> (u64, u64) {
    let did_not_run = |link: &&Link| {
        let fell_silent = link.end.is_some_and(|end| end.silence.is_some());
        let noticed_at = now - Duration::from_millis(arrival.gap_ms);
        let verdict = state.servers.get(&link.server).and_then(|it| it.crashes.last().copied());
        let noticed_late =
            verdict.is_some_and(|at| link.since < at && at + TIME_TO_NOTICE < noticed_at);
        link.boot != boot || (fell_silent || noticed_late) && arrival.cause == MoveCause::Failover
    };
    let seen = before.filter(did_not_run).and_then(|link| outage_after(state, link));
    seen.map(|outage| (millis(now.since(outage.began_at)), outage.unknown_ms))
        .filter(|(gap_ms, _)| *gap_ms > arrival.gap_ms)
        .unwrap_or((arrival.gap_ms, 0))
}

/// Records one event for the long outages that these moves ended.
pub fn record_outages(draft: &mut Draft, arrivals: &[MoveRow]) {
    let mut by_agent = BTreeMap::<_, (u64, u64)>::new();
    for MoveRow { agent, gap_ms, unknown_ms, .. } in arrivals {
        let sums = by_agent.entry(agent).or_default();
        *sums = (sums.0 + gap_ms, sums.1 + unknown_ms);
    }
    let from = arrivals.iter().filter_map(outage_before).map(|it| it.began_at).min();
    let to = arrivals.iter().map(|it| it.at).max();
    let longest = by_agent.values().map(|(dark_ms, _)| *dark_ms).max();
    let (Some(from), Some(to), Some(longest)) = (from, to, longest) else { return };

    for (agent, (dark_ms, unknown_ms)) in &by_agent {
        let length = match unknown_ms {
            0 => measured(*dark_ms),
            _ => format!("{} to {}", measured(*dark_ms), measured(dark_ms + unknown_ms)),
        };
        draft.note(Subject::Agent(agent), "time without a server", None, Some(length));
    }
    let agents = Vec::from_iter(by_agent.keys());
    let (who, up_to) =
        (few_or_count(&agents, "agent"), if agents.len() > 1 { "up to " } else { "" });
    let ([from, to], longest) = ([from, to].map(Time::time_of_day), measured(longest));
    let summary = format!("{who} had no server for {up_to}{longest}, between {from} and {to}.");
    draft.event(EventKind::AgentsDark, summary);
}

pub fn record_blackout(draft: &mut Draft, blackout: Blackout) {
    let why = "Every server was down or cut off, or the database was. None acted as master, and the record \
               of that time holds only what agents told afterwards.";
    draft.event(EventKind::Blackout, blackout.to_string()).reason = Some(why.to_owned());
}
