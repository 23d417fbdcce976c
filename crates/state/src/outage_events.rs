//! What tells of agents' long outages and of blackouts.

use std::collections::BTreeMap;
use std::time::Duration;

use roost_model::words::{few_or_count, measured};
use roost_model::{AgentName, Blackout, EventKind, Outage, Time};

use crate::draft::{Draft, Subject};
use crate::outages::{lasting_outage, outage_before};
use crate::rows::MoveRow;
use crate::state::State;

/// An ordinary failover takes less than this, and has a record of its own.
pub const LONG_OUTAGE: Duration = Duration::from_secs(5);

/// The long outages that have yet to end, and so have no move on record.
pub fn lasting_outages(state: &State, now: Time) -> impl Iterator<Item = (&AgentName, Outage)> {
    let all = state.unconnected().filter_map(|it| Some((&it.name, lasting_outage(state, it)?)));
    all.filter(move |(_, outage)| now.since(outage.began_at) >= LONG_OUTAGE)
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
