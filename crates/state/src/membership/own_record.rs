//! What a server records of itself: that it has rejoined, settled, drained, lost agents or seen its clock step.

use std::time::Duration;

use roost_model::words::{count, list, span};
use roost_model::{ClockStep, EventKind, FailoverCause, Problem, Time};

use super::joining::revive;
use crate::draft::{Draft, Subject};
use crate::failover::{HEAD_START, fled_from, record_failover};
use crate::lease::settle_lease;
use crate::progress::{drain_of, links_to};
use crate::rows::{Duty, Life, ServerRow, remember};
use crate::state::{Selection, State};

/// What only the server itself knows.
#[derive(Debug, Clone, Copy)]
pub struct OwnFacts<'a> {
    /// The generation that it has been up long enough in to get its agents back.
    pub settled_in: Option<i64>,
    /// It is draining, and its last link has closed.
    pub is_emptied: bool,
    pub clock_steps: &'a [ClockStep],
}

/// Brings the record of the deciding server in line with what it knows. It has nothing to do most of the time.
pub fn update_own_record(draft: &mut Draft, facts: OwnFacts) -> Result<(), Problem> {
    let own = draft.heartbeats.own.and_then(|own| draft.state().incarnation(own));
    let Some(own) = own.cloned() else { return Ok(()) };
    let drain = facts.is_emptied.then(|| drain_of(draft.state(), &own, draft.now)).flatten();
    let is_drained = drain.is_some_and(|it| it.progress.moved == it.progress.total);
    if !facts.clock_steps.is_empty() {
        record_clock_steps(draft, own, facts.clock_steps);
    } else if !own.is_alive() {
        rejoin(draft, own);
    } else if own.settling && facts.settled_in == Some(own.generation) {
        draft.put_server(ServerRow { settling: false, ..own });
    } else if is_drained {
        finish_drain(draft, own);
    } else {
        record_agents_leaving(draft, own);
        // The others give the lease only to a server that they see to be alive, and may have doubted this one.
        settle_lease(draft);
    }
    Ok(())
}

fn rejoin(draft: &mut Draft, judged: ServerRow) {
    let summary = format!("{} rejoined the cloud.", judged.name);
    let revived = revive(draft, judged);
    draft.put_server(revived);
    draft.event(EventKind::ServerStarted, summary).reason =
        Some("It had been judged dead, but its process was still running.".to_owned());
}

fn finish_drain(draft: &mut Draft, own: ServerRow) {
    let Duty::Draining { then, .. } = own.duty.clone() else { return };
    let lost = links_to(draft.state(), &own.name)
        .filter(|(_, link)| link.end.is_some_and(|end| !end.stopped && end.at >= then.since));
    let summary = match list(lost.map(|(agent, _)| &agent.name)) {
        none if none.is_empty() => format!("{} is drained, and in maintenance.", own.name),
        lost => {
            format!("{} is in maintenance. Its drain gave up on {lost}, now down.", own.name)
        }
    };
    let reason = then.reason.clone();
    draft.actor = then.by.clone();
    draft.put_server(ServerRow { duty: Duty::Maintenance(then), ..own });
    draft.event(EventKind::MaintenanceStarted, summary).reason = reason;
}

/// How many agents fled a server that lives, if that was most of them, and long enough ago that a verdict
/// would have come by now.
fn agents_that_left(state: &State, own: &ServerRow, now: Time) -> Option<usize> {
    let settled = now - own.lease();
    if state.agents.count(&Selection::Fled(own.name.clone(), own.generation))
        <= state.open_links(own)
    {
        return None;
    }
    let fled: Vec<_> = fled_from(state, own, settled - HEAD_START)
        .filter(|link| link.server != own.name)
        .collect();
    let is_most =
        fled.iter().any(|link| link.since < settled) && fled.len() > state.open_links(own);
    (is_most && own.life == Life::Up && own.duty == Duty::Normal).then_some(fled.len())
}

fn record_agents_leaving(draft: &mut Draft, own: ServerRow) {
    let Some(fled) = agents_that_left(draft.state(), &own, draft.now) else { return };
    draft.note(Subject::Server(&own.name), "agents lost", None, Some(fled));
    let summary = format!(
        "{} lost {} to a failover, though it kept running.",
        own.name,
        count(fled, "agent")
    );
    draft.event(EventKind::ServerUnreachable, summary);
    record_failover(draft, &own, FailoverCause::Unreachable);
    draft.put_server(ServerRow { generation: own.generation + 1, ..own });
}

fn record_clock_steps(draft: &mut Draft, mut own: ServerRow, steps: &[ClockStep]) {
    for step in steps {
        remember(&mut own.clock_steps, *step);
        let size = span(Duration::from_millis(step.by_ms.unsigned_abs()));
        let jump = format!("{size} {}", if step.by_ms < 0 { "back" } else { "forward" });
        draft.note(Subject::Server(&own.name), "clock", None, Some(&jump));
        draft.event(EventKind::ClockStepped, format!("{}'s clock stepped {jump}.", own.name));
    }
    draft.put_server(own);
}
