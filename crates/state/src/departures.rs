//! Agents that go without an admin's doing: ephemeral ones that stay away, and those that leave for good.
//!
//! Neither kind plans again. No other agent moves because a host has gone, and newcomers fill the gaps.

use std::time::Duration;

use roost_engine::alerting::Trigger;
use roost_model::words::{count, few_or_count, list};
use roost_model::{AgentName, EventKind, Problem, Setting, Time};
use uuid::Uuid;

use crate::agents::revoke;
use crate::change::Change;
use crate::draft::{Draft, Subject};
use crate::rows::{AgentRow, Expiry, Link, RevokedAgentRow, SecretHash, ServerRow};
use crate::settings::cutoff;
use crate::state::{Selection, State};

/// An agent that lives has found a server again within this time of an outage's end.
const RECONNECTING: Duration = Duration::from_secs(30);
/// Agents vanish at once if they do so within this time.
const AT_ONCE: Duration = Duration::from_mins(1);
/// Many is at least this number, and at least one in so many of the ephemeral agents.
const FEWEST_VANISHED: usize = 3;
const ONE_IN: usize = 20;

/// One unbroken time in which an ephemeral agent has no server.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Absence {
    agent: AgentName,
    secret_hash: SecretHash,
    last_link: Option<(Uuid, u64)>,
}

impl Absence {
    fn of(agent: &AgentRow) -> Self {
        let last_link = agent.link.as_ref().map(Link::id);
        Self { agent: agent.name.clone(), secret_hash: agent.secret_hash, last_link }
    }
}

fn absent(state: &State) -> impl Iterator<Item = &AgentRow> {
    // A failover leaves thousands without a server, and most fleets have no ephemeral agent among them.
    let has_any = state.agents.count(&Selection::Ephemeral) > 0;
    state.unconnected().take_while(move |_| has_any).filter(|agent| agent.ephemeral_ms.is_some())
}

/// Whether an agent that dialled now could be taken.
fn is_open(state: &State) -> bool {
    state.servers.values().any(ServerRow::accepts_agents)
}

/// Each absence, and how long it must be seen to last. The master has watched without a break since `began`.
pub fn absences(state: &State, began: Time) -> Vec<(Absence, Trigger)> {
    let reconnecting = RECONNECTING + state.agents.slowdown().delay();
    let wait = |agent: &AgentRow| {
        let allowed = Duration::from_millis(agent.ephemeral_ms.unwrap_or_default());
        // If its link closed under the eyes of a working server, an agent that lived would be back at once.
        let was_seen_to_go = agent.link.as_ref().is_some_and(|link| {
            let server = state.servers.get(&link.server);
            link.end.zip(server).is_some_and(|(end, server)| end.at > began.max(server.since))
        });
        if was_seen_to_go || agent.has_stopped() { allowed } else { allowed.max(reconnecting) }
    };
    let trigger = |agent| if is_open(state) { Trigger::After(wait(agent)) } else { Trigger::Hold };
    absent(state).map(|agent| (Absence::of(agent), trigger(agent))).collect()
}

/// Removes the agents whose absences have lasted long enough, unless they have been back since.
pub fn expire(draft: &mut Draft, absences: &[Absence]) -> Result<(), Problem> {
    let mut names = Vec::new();
    for absence in absences {
        let state = draft.state();
        let is_still_gone =
            |it: &AgentRow| Absence::of(it) == *absence && state.connection(it).is_none();
        let Some(agent) = state.agents.get(&absence.agent).filter(|it| is_still_gone(it)) else {
            continue;
        };
        let expiry =
            Expiry { gone_since: state.connection_changed_at(agent), stopped: agent.has_stopped() };
        let how = if expiry.stopped { "stopped" } else { "vanished" };
        draft.note(Subject::Agent(&absence.agent), "enrolment", Some("enrolled"), Some(how));
        draft.apply(RevokedAgentRow {
            secret_hash: absence.secret_hash,
            name: absence.agent.clone(),
            removal: draft.removal(),
            expiry: Some(expiry),
            rev: 0,
        });
        names.push(&absence.agent);
    }
    if !names.is_empty() {
        let summary = format!("Removed {}.", few_or_count(&names, "agent"));
        let reason =
            "An ephemeral agent is removed once it has been gone for as long as its token said.";
        draft.event(EventKind::AgentsRemoved, summary).reason = Some(reason.to_owned());
    }
    Ok(())
}

/// Removes an agent at the request of the process `boot`, unless another is connected in its name.
pub fn leave(
    draft: &mut Draft,
    name: &AgentName,
    secret: SecretHash,
    boot: Uuid,
) -> Result<(), Problem> {
    let Some(agent) = draft.state().enrolled(name, secret).cloned() else { return Ok(()) };
    if let Some(link) = draft.state().connection(&agent).filter(|link| link.boot != boot) {
        return Err(Problem::conflict(format!(
            "another process is connected as {name}, from {}; stop that first",
            link.address
        )));
    }
    revoke(draft, &agent);
    draft.event(EventKind::AgentsRemoved, format!("{name} left the cloud for good."));
    Ok(())
}

/// Lets go of the revoked secrets that are past the retention, as their table does.
pub fn forget_removals(draft: &mut Draft) -> Result<(), Problem> {
    let state = draft.state();
    let is_due = |before: &Time| state.revoked_agents.values().any(|row| row.removal.at < *before);
    if let Some(before) = cutoff(state, Setting::Retention, draft.now).filter(is_due) {
        draft.apply(Change::RemovalsForgotten(before));
    }
    Ok(())
}

/// How many ephemeral agents have stopped cleanly, and wait to be removed.
pub fn count_stopped(state: &State) -> usize {
    absent(state).filter(|agent| agent.has_stopped()).count()
}

/// If many ephemeral agents have gone at once without stopping, what to say and when. Those that have been
/// removed for it count for a while longer, so that their removal does not hide it.
pub(crate) fn mass_vanishing(state: &State, now: Time) -> Option<(String, Trigger)> {
    let removed = state.vanished_agents.recent(now);
    let mut gone = Vec::from_iter(removed.filter(|(_, name)| !state.agents.contains_key(*name)));
    let fleet = state.agents.count(&Selection::Ephemeral) + gone.len();
    let many = FEWEST_VANISHED.max(fleet.div_ceil(ONE_IN));

    let trigger = if largest_wave(&mut gone).len() >= many {
        Trigger::After(Duration::ZERO)
    } else if is_open(state) {
        Trigger::After(state.agent_grace())
    } else {
        Trigger::Hold
    };
    let silent = absent(state).filter(|agent| !agent.has_stopped());
    gone.extend(silent.map(|agent| (state.connection_changed_at(agent), &agent.name)));
    let wave = largest_wave(&mut gone);
    let (since, _) = wave.first().filter(|_| wave.len() >= many)?;
    let summary = format!(
        "{} vanished without stopping, from {} on: {}.",
        count(wave.len(), "ephemeral agent"),
        since.time_of_day(),
        list(wave.iter().map(|(_, name)| name)),
    );
    Some((summary, trigger))
}

/// The most that went within [`AT_ONCE`], in order of time.
fn largest_wave<T: Ord>(gone: &mut [(Time, T)]) -> &[(Time, T)] {
    gone.sort();
    let from = |first: usize| first..gone.partition_point(|(at, _)| *at <= gone[first].0 + AT_ONCE);
    let wave = (0..gone.len()).map(from).max_by_key(ExactSizeIterator::len);
    &gone[wave.unwrap_or_default()]
}
