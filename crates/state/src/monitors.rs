//! Gives each monitor its one owner, and records what that owner announces.
//!
//! A monitor's owner and epoch are a row of the state. An owner announces a new status as an ordinary change, and
//! so checks its epoch under the same lock that any change of owner needs.

use roost_engine::ownership;
use roost_engine::ownership::{Claim, Fitness, Owner};
use roost_engine::trend::Trend;
use roost_model::{CheckStatus, Observation, Problem, ServerName};
use uuid::Uuid;

use crate::draft::Draft;
use crate::rows::{Life, MonitorRow, ServerRow};
use crate::state::State;

/// A monitor whose owner or definition changes begins a new epoch, and is unknown until it is probed.
pub(crate) fn settle_monitors(draft: &mut Draft) {
    let checks = draft.state().checks.clone();
    let is_retired = |row: &&MonitorRow| {
        row.owner.is_some() && checks.get(&row.check_id).is_none_or(|c| !draft.state().probes(c))
    };
    for row in draft.state().monitors.values().filter(is_retired).cloned().collect::<Vec<_>>() {
        begin_epoch(
            draft,
            MonitorRow { owner: None, ..row },
            "This site no longer probes it.".to_owned(),
        );
    }

    let owner = |server: &ServerRow| Owner {
        name: server.name.clone(),
        group: server.group_id,
        fitness: if server.accepts_agents() { Fitness::Normal } else { Fitness::LastResort },
        doubtful: server.settling || !draft.heartbeats.is_beating(server),
    };
    let servers: Vec<_> = draft
        .state()
        .servers
        .values()
        .filter(|server| server.life == Life::Up)
        .map(owner)
        .collect();
    let monitors: Vec<_> = checks.values().filter(|check| draft.state().probes(check)).collect();
    let claims: Vec<_> = monitors
        .iter()
        .map(|check| Claim {
            group: check.fields.group_id,
            owner: draft.state().monitors.get(&check.id).and_then(|row| row.owner.clone()),
        })
        .collect();

    for ((check, claim), owner) in
        monitors.iter().zip(&claims).zip(ownership::assign(&claims, &servers))
    {
        let known = draft.state().monitors.get(&check.id);
        let edited = known.is_none_or(|row| row.check_rev != check.rev);
        if edited || claim.owner.as_ref() != owner {
            let flapping = known.filter(|row| row.flapping && !edited);
            let row = MonitorRow {
                check_id: check.id,
                check_rev: check.rev,
                owner: owner.cloned(),
                epoch: known.map_or(0, |row| row.epoch),
                status: CheckStatus::Unknown,
                output: String::new(),
                since: draft.now,
                confirmed: false,
                worst: flapping.and_then(|row| row.worst),
                flapping: flapping.is_some(),
                rev: 0,
            };
            begin_epoch(draft, row, why_unknown(draft, claim.owner.as_ref(), owner));
        }
    }
}

fn begin_epoch(draft: &mut Draft, row: MonitorRow, output: String) {
    // Nobody has probed since the owner died, which can be long before anyone is left to notice.
    let blind_since = draft.state().monitors.get(&row.check_id).and_then(|before| {
        let dead =
            draft.state().servers.get(before.owner.as_ref()?).filter(|owner| !owner.is_alive())?;
        Some(dead.since.max(before.since))
    });
    let row = MonitorRow { epoch: row.epoch + 1, status: CheckStatus::Unknown, output, ..row };
    draft.put_monitor(row, blind_since.unwrap_or(draft.now));
}

fn why_unknown(draft: &Draft, before: Option<&ServerName>, after: Option<&ServerName>) -> String {
    let Some(after) = after else { return "No server is left to probe it.".to_owned() };
    let Some(before) = before.filter(|before| *before != after) else {
        return format!("{after} has yet to probe it.");
    };
    let fate = match draft.state().servers.get(before) {
        Some(server) if server.accepts_agents() => "has passed it on",
        Some(server) if server.life == Life::Up => "is taken out for maintenance",
        Some(server) if server.life == Life::Stopping => "has stopped",
        Some(_) => "is down",
        None => "was removed",
    };
    format!("{before} {fate}, and {after} has yet to probe it.")
}

/// A monitor's id, and one epoch of it.
pub type MonitorEpoch = (Uuid, i64);

/// The monitor, if it is still in that epoch.
pub fn monitor_in(state: &State, (check, epoch): MonitorEpoch) -> Option<&MonitorRow> {
    state.monitors.get(&check).filter(|monitor| monitor.epoch == epoch)
}

/// Records a change of status. The epoch is checked under the lock that any change of owner needs, so a
/// former owner announces nothing.
pub fn announce(
    draft: &mut Draft,
    epoch: MonitorEpoch,
    Observation { status, output, .. }: &Observation,
    Trend { failures, worst, flapping }: Trend,
) -> Result<(), Problem> {
    let state = draft.state();
    let Some((row, check)) = monitor_in(state, epoch).zip(state.checks.get(&epoch.0)) else {
        return Ok(());
    };
    let (status, worst, confirmed) =
        (*status, Some(worst), failures >= check.fields.spec.alert_after());
    if (row.status, row.confirmed, row.worst, row.flapping) != (status, confirmed, worst, flapping)
    {
        let row = MonitorRow {
            status,
            output: output.clone(),
            confirmed,
            worst,
            flapping,
            ..row.clone()
        };
        draft.put_monitor(row, draft.now);
    }
    Ok(())
}
