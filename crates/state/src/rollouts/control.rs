//! Beginning, pausing, resuming and ending a rollout.

use std::collections::BTreeSet;

use roost_model::words::count;
use roost_model::{
    EventKind, NewRollout, Problem, Rollout, RolloutPatch, RolloutServer, RolloutState,
    RolloutStep, ServerName,
};

use super::checks::{absence, absent_servers, check_spare, is_held, new_troubles};
use super::course::{carry_on, change_state, conclude};
use super::turn::{begin_turn, put_master_last};
use crate::access::standing_limit;
use crate::draft::{Draft, Subject, checked_reason};
use crate::rows::{Life, RolloutMemory, RolloutRow};
use crate::servers::return_to_normal;

pub fn begin_rollout(draft: &mut Draft, request: &NewRollout) -> Result<Rollout, Problem> {
    let reason = checked_reason(request.reason.as_deref())?;
    if let Some(other) = &draft.state().rollout {
        return Err(Problem::conflict(format!(
            "Rollout {} is under way. Wait for it, or end it.",
            other.id
        )));
    }
    if let Some(drill) = &draft.state().drill {
        return Err(Problem::conflict(format!(
            "A drill of {} is running. Wait for it.",
            drill.receipt.server
        )));
    }
    let servers = turns(draft, request.servers.as_deref())?;
    let first = servers
        .first()
        .ok_or_else(|| Problem::of_field("servers", "must name a server, or be left out"))?;
    check_spare(draft, &first.server, request.force)?;

    draft.note(Subject::Cloud, "rollout", None, Some(RolloutState::Running));
    let event = draft.event(
        EventKind::RolloutStarted,
        format!("A rollout of {} began.", count(servers.len(), "server")),
    );
    event.reason.clone_from(&reason);
    let id = event.id;
    let rollout = Rollout {
        id,
        state: RolloutState::Running,
        waiting_for: None,
        summary: String::new(),
        troubles: Vec::new(),
        by: draft.actor.clone(),
        reason,
        began_at: draft.now,
        ended_at: None,
        servers,
    };
    let memory = RolloutMemory {
        per_minute: request.per_minute,
        is_forced: request.force,
        groups: standing_limit(draft),
        ..RolloutMemory::default()
    };
    let mut row = RolloutRow { id, rollout, memory, ended_at: None, rev: 0 };
    accept_present_troubles(draft, &mut row);
    carry_on(draft, row)
}

/// The `named` servers or else all, in the order of their turns. Each must be in service.
fn turns(draft: &Draft, named: Option<&[ServerName]>) -> Result<Vec<RolloutServer>, Problem> {
    let state = draft.state();
    let mut names = named.map_or_else(|| Vec::from_iter(state.servers.keys()), Vec::from_iter);
    let mut seen = BTreeSet::new();
    names.retain(|name| seen.insert(*name));
    let turn = |name: &ServerName| {
        let server = state.server(name)?;
        if let Some(absence) = absence(server) {
            return Err(Problem::conflict(format!(
                "{name} is {absence}. Bring it back first, or name only the other servers."
            )));
        }
        Ok(RolloutServer {
            server: name.clone(),
            step: RolloutStep::Pending,
            since: draft.now,
            version_before: server.version.clone(),
            version_after: None,
            restarted_at: None,
        })
    };
    let mut turns = names.into_iter().map(turn).collect::<Result<Vec<_>, _>>()?;
    put_master_last(state, &mut turns);
    Ok(turns)
}

pub fn patch_rollout(draft: &mut Draft, id: i64, patch: RolloutPatch) -> Result<Rollout, Problem> {
    use RolloutState::{Halted, Paused, Running};

    let mut row = under_way(draft, id)?;
    let (state, news) = match (patch.paused, row.rollout.state) {
        (Some(true), Running | Halted) => (Paused, "The rollout was paused."),
        (Some(false), Paused) => (Running, "The rollout was resumed."),
        (Some(false), Halted) => {
            // With no other trouble, it halted because the cloud cannot spare the next server.
            if row.rollout.current().is_none() && new_troubles(draft, &row).is_empty() {
                begin_turn(draft, &mut row, true)?;
            }
            accept_present_troubles(draft, &mut row);
            (Running, "The rollout was resumed in spite of its troubles.")
        }
        _ => return carry_on(draft, row),
    };
    if state == Running {
        row.memory.resumed_at = draft.now;
    }
    let reason = Some(row.rollout.troubles.join(" ")).filter(|it| !it.is_empty());
    change_state(draft, &mut row.rollout, state, news.to_owned(), reason);
    carry_on(draft, row)
}

/// The current server goes back into service. One that is not running stays in maintenance, or it would page.
pub fn end_rollout(draft: &mut Draft, id: i64) -> Result<Rollout, Problem> {
    let mut row = under_way(draft, id)?;
    let held = draft.state().servers.values().find(|server| is_held(&row, server)).cloned();
    let mut remark = None;
    match held {
        Some(server) if server.life == Life::Up => return_to_normal(draft, &server.name)?,
        Some(server) => {
            remark = Some(format!("{} is not running, so it stays in maintenance.", server.name))
        }
        None => {}
    }
    for turn in row.rollout.servers.iter_mut().filter(|it| it.step.is_current()) {
        turn.step =
            if turn.restarted_at.is_some() { RolloutStep::Done } else { RolloutStep::Pending };
        turn.since = draft.now;
    }
    Ok(conclude(draft, row, RolloutState::Ended, remark))
}

fn under_way(draft: &Draft, id: i64) -> Result<RolloutRow, Problem> {
    let row = draft.state().rollout.as_deref().filter(|row| row.id == id);
    row.cloned().ok_or_else(|| Problem::conflict(format!("Rollout {id} is not under way.")))
}

fn accept_present_troubles(draft: &Draft, row: &mut RolloutRow) {
    row.memory.accepted_servers = absent_servers(draft.state(), row);
    row.memory.accepted_at = draft.now;
}
