//! Records the end of a server's process: a clean stop, or a verdict.

use roost_engine::liveness::{Grounds, Verdict};
use roost_model::words::span;
use roost_model::{Blackout, EventKind, FailoverCause, Problem, Pulse, millis};

use crate::draft::{Draft, Subject};
use crate::failover::record_failover;
use crate::rows::{Duty, HeartbeatRow, Incarnation, Life, ServerRow, remember};

/// Begins this server's clean stop, which hands over its lease and then its agents.
pub fn begin_stop(draft: &mut Draft) -> Result<(), Problem> {
    if let Some(server) = draft.own_server() {
        begin_stopping(draft, &server);
    }
    Ok(())
}

/// `last` is the heartbeat that this server has just taken off the record.
pub fn finish_stop(draft: &mut Draft, last: Option<Pulse>) -> Result<(), Problem> {
    if let Some(server) = draft.own_server() {
        draft.put_server(gone(&server, false, last));
    }
    Ok(())
}

/// `heartbeat` is the subject's, as it stands under the lock. If it has beaten since the verdict, nothing
/// changes. `blackout` is the last one since that heartbeat.
pub fn record_verdict(
    draft: &mut Draft,
    verdict: Verdict<Incarnation>,
    heartbeat: Option<&HeartbeatRow>,
    blackout: Option<Blackout>,
) -> Result<(), Problem> {
    let stands_still = heartbeat.map_or(NO_HEARTBEAT, |row| row.counter) == verdict.counter;
    let server =
        draft.state().incarnation(verdict.subject).filter(|it| it.is_alive() && stands_still);
    if let Some(server) = server.cloned() {
        let blackout = blackout.filter(|it| has_survivor(draft, *it));
        declare_down(draft, &server, verdict, heartbeat.map(HeartbeatRow::pulse), blackout);
    }
    Ok(())
}

/// If a server ran through a blackout, its cause was the database or the network. Otherwise it began because the
/// servers died.
fn has_survivor(draft: &Draft, Blackout { began_at, .. }: Blackout) -> bool {
    let mut older = draft.state().live_servers().filter(|it| it.since <= began_at);
    older.any(|it| draft.heartbeats.last(it).is_some_and(|pulse| pulse.at > began_at))
}

/// Stands for the counter of an incarnation that has no heartbeat row; a real one starts at 1.
pub const NO_HEARTBEAT: i64 = 0;

fn declare_down(
    draft: &mut Draft,
    server: &ServerRow,
    verdict: Verdict<Incarnation>,
    last: Option<Pulse>,
    blackout: Option<Blackout>,
) {
    let watched = span(verdict.watched);
    let (cause, why) = match verdict.grounds {
        Grounds::ProcessGone { .. } => (
            FailoverCause::ProcessGone,
            format!("Its process is gone: its presence lock was free for {watched}."),
        ),
        Grounds::LeaseExpired => (
            FailoverCause::LeaseExpired,
            match last {
                Some(last) => format!(
                    "Its lease ran out: it has sent no heartbeat since {}.",
                    last.at.time_of_day()
                ),
                None => format!("Its lease ran out: it sent no heartbeat for {watched}."),
            },
        ),
    };
    let held_at = match verdict.grounds {
        Grounds::ProcessGone { held_ago } => held_ago.map(|ago| draft.now - ago),
        Grounds::LeaseExpired => None,
    };
    let last_sign = held_at.max(last.map(|pulse| pulse.at)).unwrap_or(draft.now);
    let down_since = blackout
        .filter(|it| it.follows_closely(last_sign))
        .map_or(last_sign, |it| it.ended_at.max(last_sign));

    // A server that dies in maintenance or while stopping was expected to go.
    let crashed = server.life == Life::Up && server.mode() == roost_model::Mode::Normal;
    let mut dead = gone(server, crashed, last);
    if crashed {
        remember(&mut dead.crashes, draft.now);
    }
    draft.put_server_as_of(dead, down_since.clamp(server.since.min(draft.now), draft.now));
    draft.event(EventKind::ServerDown, format!("{} is down.", server.name)).reason = Some(why);

    if crashed || draft.state().master() == Some(&server.name) {
        let evidence = &mut record_failover(draft, server, cause).evidence;
        (evidence.watched_ms, evidence.blackout) = (Some(millis(verdict.watched)), blackout);
    }
}

fn begin_stopping(draft: &mut Draft, server: &ServerRow) {
    draft.put_server(ServerRow { life: Life::Stopping, ..server.clone() });
    draft.note(
        Subject::Server(&server.name),
        "mode",
        Some(server.mode()),
        Some(roost_model::Mode::Down),
    );
    draft.event(EventKind::ServerStopped, format!("{} stopped cleanly.", server.name));
    let has_agents =
        server.mode() == roost_model::Mode::Normal && draft.state().open_links(server) > 0;
    if has_agents || draft.state().master() == Some(&server.name) {
        record_failover(draft, server, FailoverCause::Shutdown);
    }
}

/// A server as it is once its process is gone. That also finishes a drain.
fn gone(server: &ServerRow, crashed: bool, last: Option<Pulse>) -> ServerRow {
    let duty = match server.duty.clone() {
        Duty::Draining { then, .. } => Duty::Maintenance(then),
        duty => duty,
    };
    // Stopping cleanly does not cut short the wait that an earlier crash has earned it.
    let life = Life::Down { crashed: crashed || server.settling, last };
    ServerRow { life, duty, settling: false, ..server.clone() }
}
