//! Drills. All that a drill needs is in its row, so whoever is master takes the next step.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use roost_engine::drill::{results, tally, verdict};
use roost_engine::forecast;
use roost_model::words::span;
use roost_model::{
    AgentName, DeliveryLedger, Drill, DrillAgent, DrillState, EventKind, Intent, Mode, NewDrill,
    Problem, Relocation, ServerPatch, Time, action,
};

use super::situation::situation_of;
use crate::draft::{Draft, Subject};
use crate::progress::displaced;
use crate::reports::ledger_of;
use crate::rows::{AgentRow, DrillRow, Duty, StreamRow};
use crate::servers::{enter_maintenance, permitted, return_to_normal};
use crate::state::State;

const USUAL_HOLD_MS: u64 = 10_000;
const HOLD_MS: RangeInclusive<u64> = 1_000..=3_600_000;

/// How long a drill waits for the last of its agents to land, and then to come home and deliver.
const OVERTIME: Duration = Duration::from_mins(1);

pub fn begin_drill(
    draft: &mut Draft,
    request: NewDrill,
    streams: &[StreamRow],
) -> Result<Drill, Problem> {
    let (name, hold_ms) = (&request.server, request.hold_ms.unwrap_or(USUAL_HOLD_MS));
    if !HOLD_MS.contains(&hold_ms) {
        return Err(Problem::of_field("hold_ms", "must be from a second to an hour"));
    }
    let hold = Duration::from_millis(hold_ms);

    if let Some(running) = &draft.state().drill {
        let other = &running.receipt.server;
        return Err(Problem::conflict(format!("A drill of {other} is running. Wait for it.")));
    }
    if draft.state().rollout.is_some() {
        return Err(Problem::conflict("A rollout is under way. Wait for it, or end it."));
    }
    permitted(draft, name, action::drill)?;
    let situation = situation_of(draft.state());
    let forecast = forecast::compare(&situation, &situation.without(|server| server == name));
    if !request.force && !forecast.is_bearable() {
        return Err(Problem::needs_force(forecast::harms(&forecast).join(" ")));
    }
    let own = forecast.moves.into_iter().filter(|it| it.from.as_ref() == Some(name));
    let predict = |Relocation { agent, to, .. }| DrillAgent {
        agent,
        predicted: to,
        actual: None,
        move_ms: None,
    };
    let agents: Vec<_> = own.map(predict).collect();

    draft.note(Subject::Server(name), "planned length of the drill", None, Some(span(hold)));
    let id = draft.event(EventKind::DrillStarted, format!("A drill of {name} began.")).id;
    let patch = ServerPatch {
        mode: Some(Intent::Maintenance),
        reason: Some(format!("Drill {id}")),
        // Past this, no master has been there to end it, and that deserves the alert.
        expected_end: Some(draft.now + hold + 2 * OVERTIME),
        ..ServerPatch::default()
    };
    enter_maintenance(draft, name, &patch)?;
    let Duty::Maintenance(maintenance) = draft.state().server(name)?.duty.clone() else {
        return Err(Problem::conflict(format!("{name} did not enter maintenance.")));
    };

    let mut receipt = Drill {
        id,
        server: name.clone(),
        by: draft.actor.clone(),
        state: DrillState::Holding,
        summary: format!("{name} is in maintenance for {}, unannounced.", span(hold)),
        began_at: draft.now,
        hold_ms,
        released_at: None,
        ended_at: None,
        interruption: None,
        agent_count: 0,
        as_predicted: 0,
        landings: Vec::new(),
        median_move_ms: None,
        worst_move_ms: None,
        returned: 0,
        results: None,
    };
    tally(&mut receipt, &agents);
    draft.apply(DrillRow {
        id,
        receipt: receipt.clone(),
        baseline: sum_of_ledgers(streams, &agents),
        began_rev: draft.state().cloud.revision,
        ended_at: None,
        rev: 0,
        agents,
        maintenance,
    });
    Ok(receipt)
}

/// A running drill, with where its agents are now.
pub fn as_it_stands(state: &State, row: &DrillRow) -> DrillRow {
    let mut row = row.clone();
    if row.receipt.state == DrillState::Holding {
        for DrillAgent { agent, actual, .. } in &mut row.agents {
            let link = state.agents.get(agent).and_then(|agent| state.connection(agent));
            *actual = link.map(|link| link.server.clone());
        }
        tally(&mut row.receipt, &row.agents);
    } else {
        let agents = row.agents.iter().filter_map(|it| state.agents.get(&it.agent));
        let is_back = |agent: &&Arc<AgentRow>| {
            let server = state.connection(agent).map(|link| &link.server);
            server.is_some()
                && (server == Some(&row.receipt.server) || server == agent.failover_list.first())
        };
        row.receipt.returned = agents.filter(is_back).count();
    }
    row
}

/// Brings the server back at once. The drill still leaves its receipt.
pub fn stop_drill(draft: &mut Draft, id: i64) -> Result<(), Problem> {
    match draft.state().drill.clone() {
        Some(row) if row.id == id && row.receipt.state == DrillState::Holding => {
            release(draft, &row, Some(format!("{} stopped it.", draft.actor)))
        }
        _ => Err(Problem::conflict(format!("Drill {id} is not holding a server."))),
    }
}

/// Ends the running drill's hold, if that has lasted long enough or must not go on.
pub fn end_hold(draft: &mut Draft) -> Result<(), Problem> {
    let Some(row) = draft.state().drill.clone().filter(|row| row.receipt.released_at.is_none())
    else {
        return Ok(());
    };
    let interruption = interruption(draft.state(), &row);
    if interruption.is_none() && !has_held(draft.state(), &row, draft.now) {
        return Ok(());
    }
    draft.actor.clone_from(&row.receipt.by);
    release(draft, &row, interruption)
}

/// The running drill, if its hold is over and its agents are home or have had their time.
pub fn returned_drill(state: &State, now: Time) -> Option<&DrillRow> {
    let row = state.drill.as_deref()?;
    let is_late = now >= row.receipt.released_at? + OVERTIME;
    let is_home = |agent: &Arc<AgentRow>| {
        state.connection(agent).is_some() && displaced(state, agent).is_none()
    };
    (is_late || row.agents.iter().filter_map(|it| state.agents.get(&it.agent)).all(is_home))
        .then_some(row)
}

/// Writes the receipt of the drill `id`, once its agents have delivered. `gaps` is how long each was without
/// a server.
pub fn end_drill(
    draft: &mut Draft,
    id: i64,
    streams: &[StreamRow],
    gaps: &HashMap<AgentName, u64>,
) -> Result<(), Problem> {
    let Some(row) = returned_drill(draft.state(), draft.now).filter(|row| row.id == id) else {
        return Ok(());
    };
    let mut row = as_it_stands(draft.state(), row);
    let results = results(row.baseline, sum_of_ledgers(streams, &row.agents));
    if results.spooled > 0 && row.receipt.released_at.is_some_and(|at| draft.now < at + OVERTIME) {
        return Ok(());
    }
    for DrillAgent { agent, move_ms, .. } in &mut row.agents {
        *move_ms = gaps.get(agent).copied();
    }
    let receipt = &mut row.receipt;
    tally(receipt, &row.agents);
    (receipt.state, receipt.summary) = verdict(receipt, results);
    (receipt.results, receipt.ended_at, row.ended_at) =
        (Some(results), Some(draft.now), Some(draft.now));

    let (name, outcome) = (&receipt.server, receipt.state);
    draft.actor.clone_from(&receipt.by);
    draft.note(Subject::Server(name), "drill", None, Some(outcome));
    let event =
        draft.event(EventKind::DrillEnded, format!("The drill of {name} ended: {outcome}."));
    event.reason = Some(receipt.summary.clone());
    draft.apply(row);
    Ok(())
}

/// Why a drill must not hold its server any longer.
fn interruption(state: &State, row: &DrillRow) -> Option<String> {
    let name = &row.receipt.server;
    let why = match state.servers.get(name) {
        None => "was removed",
        Some(server) if server.duty == Duty::Normal => "was set to normal by hand",
        Some(_) if !is_held_by(state, row) => "was taken over by an operator, and stays out",
        Some(server) if !server.is_alive() => "really went down",
        Some(_) if state.servers.values().all(|other| other.mode() != Mode::Normal) => {
            "was needed, as no other server was left"
        }
        Some(_) => return None,
    };
    Some(format!("{name} {why}."))
}

fn is_held_by(state: &State, row: &DrillRow) -> bool {
    let duty = state.servers.get(&row.receipt.server).map(|server| &server.duty);
    matches!(duty, Some(Duty::Maintenance(maintenance)) if *maintenance == row.maintenance)
}

/// A short hold is drawn out until its agents have landed, or there would be nothing to compare.
fn has_held(state: &State, row: &DrillRow, now: Time) -> bool {
    let end = row.receipt.began_at + Duration::from_millis(row.receipt.hold_ms);
    let has_landed = |it: &DrillAgent| it.actual.is_some() || it.predicted.is_none();
    now >= end && (now >= end + OVERTIME || as_it_stands(state, row).agents.iter().all(has_landed))
}

/// Writes down where the agents are, and ends the maintenance if it is still the drill's own.
fn release(draft: &mut Draft, row: &DrillRow, interruption: Option<String>) -> Result<(), Problem> {
    let mut row = as_it_stands(draft.state(), row);
    if is_held_by(draft.state(), &row) {
        return_to_normal(draft, &row.receipt.server)?;
    }
    // An operator may have brought it back long before a master was there to notice.
    let back =
        draft.state().servers.get(&row.receipt.server).filter(|it| it.mode() == Mode::Normal);
    let receipt = &mut row.receipt;
    (receipt.state, receipt.released_at) =
        (DrillState::Returning, Some(back.map_or(draft.now, |it| it.since)));
    receipt.summary = "The hold is over. Its agents are coming home.".to_owned();
    receipt.interruption = interruption;
    draft.apply(row);
    Ok(())
}

/// `streams` has each agent's together, and `agents` is in order of name.
fn sum_of_ledgers(streams: &[StreamRow], agents: &[DrillAgent]) -> DeliveryLedger {
    let mut sum = DeliveryLedger::default();
    for own in streams.chunk_by(|a, b| a.agent == b.agent) {
        if agents.binary_search_by_key(&&own[0].agent, |it| &it.agent).is_ok() {
            let ledger = ledger_of(own);
            sum.produced += ledger.produced;
            sum.stored += ledger.stored;
            sum.spooled += ledger.spooled;
            sum.dropped += ledger.dropped;
        }
    }
    sum
}
