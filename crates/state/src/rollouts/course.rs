//! A rollout as a whole: it goes from turn to turn, halts for trouble, and comes to its end.

use std::time::Duration;

use roost_model::words::{count, list};
use roost_model::{
    EventKind, PacePatch, Problem, Rollout, RolloutServer, RolloutState, RolloutStep, ServerName,
};

use super::checks::{absent_servers, new_troubles, stuck_drain};
use super::turn::{begin_turn, follow_turn, put_master_last};
use crate::draft::{Draft, Subject};
use crate::pacing::pace_drain;
use crate::rows::{Duty, RolloutRow};
use crate::state::State;

/// How a rollout's summary ends while it waits for a restart.
pub const RESTART_NOW: &str = "Restart it now.";
const HALTED_REST: Duration = Duration::from_secs(5);

/// The rollout that is under way. It stops asking for a restart as soon as the new process has joined, even
/// before the master has taken the next step, so that a script does not restart that server twice.
pub fn current_rollout(state: &State) -> Option<Rollout> {
    let row = state.rollout.as_deref()?;
    let is_due = |name: &ServerName| {
        state.servers.get(name).is_some_and(|it| row.memory.incarnation == Some(it.incarnation))
    };
    let mut rollout = row.rollout.clone();
    rollout.waiting_for = rollout.waiting_for.filter(is_due);
    Some(rollout)
}

/// The least time between two looks at the rollout. While it is halted between turns, each look may take a
/// forecast of the whole fleet, and no server waits for it.
pub fn rollout_rest(state: &State) -> Duration {
    let is_idle = state.rollout.as_deref().is_some_and(|row| {
        row.rollout.state == RolloutState::Halted && row.rollout.current().is_none()
    });
    if is_idle { HALTED_REST } else { Duration::ZERO }
}

/// Takes the next step of the rollout that is under way, if one is due.
pub fn advance_rollout(draft: &mut Draft) -> Result<(), Problem> {
    let Some(row) = draft.state().rollout.as_deref().cloned() else { return Ok(()) };
    draft.actor.clone_from(&row.rollout.by);
    carry_on(draft, row).map(drop)
}

/// Takes whatever step is due, and stores the row if it differs from the state's.
pub fn carry_on(draft: &mut Draft, mut row: RolloutRow) -> Result<Rollout, Problem> {
    let absent = absent_servers(draft.state(), &row);
    row.memory.accepted_servers.retain(|server| absent.contains(server));
    follow_turn(draft, &mut row)?;
    put_master_last(draft.state(), &mut row.rollout.servers);

    let has_had_turn =
        |it: &RolloutServer| matches!(it.step, RolloutStep::Done | RolloutStep::Skipped);
    if row.rollout.servers.iter().all(has_had_turn) {
        return Ok(conclude(draft, row, RolloutState::Done, None));
    }
    row.rollout.troubles = match row.rollout.state {
        RolloutState::Paused => Vec::new(),
        _ => go_on_or_halt(draft, &mut row),
    };
    row.memory.is_halted_by_drain =
        row.rollout.troubles.len() == 1 && stuck_drain(draft, &row).is_some();
    match_drain_to_state(draft, &row)?;

    let rollout = &mut row.rollout;
    let drained = rollout.current().filter(|it| it.step == RolloutStep::Drained);
    rollout.waiting_for =
        drained.filter(|_| rollout.state == RolloutState::Running).map(|it| it.server.clone());
    rollout.summary = summary(draft.state(), rollout, row.memory.is_halted_by_drain);
    let rollout = rollout.clone();
    if draft.state().rollout.as_deref() != Some(&row) {
        draft.apply(row);
    }
    Ok(rollout)
}

/// Returns the troubles for which it halts.
fn go_on_or_halt(draft: &mut Draft, row: &mut RolloutRow) -> Vec<String> {
    let mut troubles = new_troubles(draft, row);
    if troubles.is_empty() && row.rollout.current().is_none() {
        troubles.extend(begin_turn(draft, row, false).err().map(|refusal| refusal.detail));
    }
    let (state, news) = match troubles.is_empty() {
        true => (RolloutState::Running, "The rollout goes on, as its troubles are over."),
        false => (RolloutState::Halted, "The rollout has halted."),
    };
    if state != row.rollout.state {
        let reason = Some(troubles.join(" ")).filter(|it| !it.is_empty());
        change_state(draft, &mut row.rollout, state, news.to_owned(), reason);
    }
    troubles
}

/// Puts a rollout into another state, and records that as an event.
pub fn change_state(
    draft: &mut Draft,
    rollout: &mut Rollout,
    state: RolloutState,
    summary: String,
    reason: Option<String>,
) {
    let before = std::mem::replace(&mut rollout.state, state);
    draft.note(Subject::Cloud, "rollout", Some(before), Some(state));
    let kind = if state.is_over() { EventKind::RolloutEnded } else { EventKind::RolloutChanged };
    draft.event(kind, summary).reason = reason;
}

/// A drain stops and goes on with its rollout. In between, its pace is the operator's to set.
fn match_drain_to_state(draft: &mut Draft, row: &RolloutRow) -> Result<(), Problem> {
    let is_still = |it: &RolloutRow| {
        it.rollout.state != RolloutState::Running && !it.memory.is_halted_by_drain
    };
    let was_still = draft.state().rollout.as_deref().is_some_and(is_still);
    let Some(turn) = row.rollout.current().filter(|it| it.step == RolloutStep::Draining) else {
        return Ok(());
    };
    match draft.state().server(&turn.server)?.duty {
        Duty::Draining { .. } if was_still != is_still(row) => pace_drain(
            draft,
            &turn.server,
            PacePatch { paused: Some(!was_still), per_minute: None },
        ),
        _ => Ok(()),
    }
}

/// Ends a rollout in `state`. The `remark` is added to its summary.
pub fn conclude(
    draft: &mut Draft,
    mut row: RolloutRow,
    state: RolloutState,
    remark: Option<String>,
) -> Rollout {
    let rollout = &mut row.rollout;
    let restarted = rollout.servers.iter().filter(|it| it.restarted_at.is_some()).count();
    let mut sentences =
        vec![format!("It restarted {restarted} of {}.", count(rollout.servers.len(), "server"))];
    let skipped = list(
        rollout.servers.iter().filter(|it| it.step == RolloutStep::Skipped).map(|it| &it.server),
    );
    sentences.extend((!skipped.is_empty()).then(|| format!("It skipped {skipped}.")));
    sentences.extend(remark);

    rollout.summary = sentences.join(" ");
    (rollout.waiting_for, rollout.troubles) = (None, Vec::new());
    (rollout.ended_at, row.ended_at) = (Some(draft.now), Some(draft.now));
    let news = if state == RolloutState::Done {
        "The rollout is done."
    } else {
        "The rollout was ended early."
    };
    let reason = Some(rollout.summary.clone());
    change_state(draft, rollout, state, news.to_owned(), reason);
    let rollout = rollout.clone();
    draft.apply(row);
    rollout
}

fn summary(state: &State, rollout: &Rollout, is_halted_by_drain: bool) -> String {
    let Some(RolloutServer { server, step, .. }) = rollout.current() else {
        return match rollout.state {
            RolloutState::Running => "The next server's turn comes when all are steady.",
            _ => "No server is out of service for it.",
        }
        .to_owned();
    };
    match (step, rollout.state == RolloutState::Running || is_halted_by_drain) {
        (RolloutStep::Draining, true) => format!("{server} is draining."),
        (RolloutStep::Draining, false) => format!("{server}'s drain is paused."),
        (RolloutStep::Drained, _) if state.servers.get(server).is_some_and(|it| !it.is_alive()) => {
            format!("{server} has stopped, and has not come back yet.")
        }
        (RolloutStep::Drained, true) => format!("{server} is drained. {RESTART_NOW}"),
        (RolloutStep::Drained, false) => format!("{server} is drained. Do not restart it yet."),
        (RolloutStep::Verifying, _) => {
            format!("{server} has restarted, and gets its agents back once it has proved healthy.")
        }
        _ => format!("{server} is back, and its agents are coming home."),
    }
}
