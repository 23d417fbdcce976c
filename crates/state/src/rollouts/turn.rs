//! One server's turn in a rollout: it drains, is restarted, proves healthy, and gets its agents back.

use roost_model::{DrainRequest, EventKind, Problem, RolloutServer, RolloutState, RolloutStep};

use super::checks::{
    ailment, away_from, check_spare, is_cloud_steady, is_excused, is_held, reason_of,
};
use crate::access::is_within;
use crate::draft::Draft;
use crate::rows::{Duty, Life, RolloutRow, ServerRow};
use crate::servers::{drain_server, return_to_normal};
use crate::state::State;

/// Moves the master behind every other server that has yet to have its turn.
pub fn put_master_last(state: &State, servers: &mut [RolloutServer]) {
    servers.sort_by_key(|it| {
        let is_pending = it.step == RolloutStep::Pending;
        (is_pending, is_pending && state.master() == Some(&it.server))
    });
}

/// Begins to drain the next server, once the others are steady. A refusal changes nothing.
pub fn begin_turn(draft: &mut Draft, row: &mut RolloutRow, is_forced: bool) -> Result<(), Problem> {
    let reason = Some(reason_of(row.id));
    let Some(turn) = row.rollout.servers.iter_mut().find(|it| it.step == RolloutStep::Pending)
    else {
        return Ok(());
    };
    let name = turn.server.clone();
    let limit = row.memory.groups.as_ref();
    let is_due = |server: &ServerRow| server.accepts_agents() && is_within(limit, server.group_id);
    if !draft.state().servers.get(&name).is_some_and(is_due) {
        (turn.step, turn.since) = (RolloutStep::Skipped, draft.now);
    } else if is_cloud_steady(draft) {
        check_spare(draft, &name, is_forced || row.memory.is_forced)?;
        let request = DrainRequest { reason, ..DrainRequest::default() };
        drain_server(draft, &name, &request, row.memory.per_minute)?;
        row.memory.away_before = away_from(draft.state(), &name).count();
        (turn.step, turn.since) = (RolloutStep::Draining, draft.now);
    }
    Ok(())
}

/// Takes the current server to its next step, if that is due. None of these steps takes a server out of
/// service, so they go on while the rollout is paused or halted.
pub fn follow_turn(draft: &mut Draft, row: &mut RolloutRow) -> Result<(), Problem> {
    let Some(place) = row.rollout.servers.iter().position(|it| it.step.is_current()) else {
        return Ok(());
    };
    let mut turn = row.rollout.servers[place].clone();
    let step = match draft.state().servers.get(&turn.server).cloned() {
        Some(server) => next_step(draft, row, &mut turn, &server)?,
        None => RolloutStep::Skipped,
    };
    if step != turn.step {
        row.rollout.servers[place] = RolloutServer { step, since: draft.now, ..turn };
    }
    Ok(())
}

fn next_step(
    draft: &mut Draft,
    row: &mut RolloutRow,
    turn: &mut RolloutServer,
    server: &ServerRow,
) -> Result<RolloutStep, Problem> {
    use RolloutStep::{Done, Drained, Draining, Pending, Returning, Verifying};

    let name = &server.name;
    let is_needed =
        server.life == Life::Up && !draft.state().servers.values().any(ServerRow::accepts_agents);
    // An operator's word covers only the process that was running when it was given.
    let is_trusted =
        is_excused(row, turn) && server.life == Life::Up && server.since <= row.memory.accepted_at;
    Ok(match turn.step {
        Drained if row.memory.incarnation != Some(server.incarnation) => {
            (turn.restarted_at, turn.version_after) =
                (Some(server.since), Some(server.version.clone()));
            Verifying
        }
        Draining | Drained if !is_held(row, server) => {
            row.rollout.state = RolloutState::Paused;
            let summary = format!(
                "The rollout is paused, because {name}'s maintenance was ended or taken over."
            );
            draft.event(EventKind::RolloutChanged, summary);
            Pending
        }
        Draining | Drained if is_needed => {
            return_to_normal(draft, name)?;
            Pending
        }
        Draining if matches!(server.duty, Duty::Maintenance(_)) => {
            row.memory.incarnation = Some(server.incarnation);
            Drained
        }
        Verifying if !is_held(row, server) => Returning,
        Verifying if is_needed || is_trusted || ailment(draft, server).is_none() => {
            return_to_normal(draft, name)?;
            turn.version_after = Some(server.version.clone());
            Returning
        }
        Returning if has_returned(draft.state(), row, turn, server) => Done,
        step => step,
    })
}

fn has_returned(state: &State, row: &RolloutRow, turn: &RolloutServer, server: &ServerRow) -> bool {
    let are_home = || away_from(state, &server.name).nth(row.memory.away_before).is_none();
    is_excused(row, turn)
        || row.memory.accepted_servers.contains(&server.name)
        || server.accepts_agents() && are_home()
}
