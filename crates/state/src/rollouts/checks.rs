//! What a rollout looks at before it goes on: load, health, where agents are, and new trouble.

use std::collections::BTreeSet;
use std::time::Duration;

use roost_engine::forecast;
use roost_model::words::{count, few_or_count, span};
use roost_model::{AlertKind, Problem, RolloutServer, RolloutStep, ServerName, action};

use crate::alerting::Silences;
use crate::draft::Draft;
use crate::progress::links_to;
use crate::rehearsal::situation_of;
use crate::rows::{AgentRow, AlertRow, Duty, Life, RolloutRow, ServerRow};
use crate::servers::permitted;
use crate::state::State;

/// How long a restarted server must have been up before it gets its agents back.
pub const PROVING: Duration = Duration::from_secs(3);
/// How long an agent may take to move, and a server to come back or become healthy, before that is trouble.
const PATIENCE: Duration = Duration::from_mins(1);
const MOST_ALERTS_NAMED: usize = 3;

/// The reason of the maintenance that a rollout begins, which is how it knows its own from an operator's.
pub fn reason_of(rollout: i64) -> String {
    format!("Rollout {rollout}")
}

/// Whether this rollout has the server out of service.
pub fn is_held(row: &RolloutRow, server: &ServerRow) -> bool {
    match &server.duty {
        Duty::Normal => false,
        Duty::Draining { then: it, .. } | Duty::Maintenance(it) => {
            it.reason == Some(reason_of(row.id))
        }
    }
}

/// Why a server takes no agents, as words that follow "is".
pub fn absence(server: &ServerRow) -> Option<&'static str> {
    match (server.life, &server.duty) {
        (Life::Down { .. }, _) => Some("down"),
        (Life::Stopping, _) => Some("stopping"),
        (Life::Up, Duty::Maintenance(_)) => Some("in maintenance"),
        (Life::Up, Duty::Draining { .. }) => Some("draining"),
        (Life::Up, Duty::Normal) => None,
    }
}

/// The servers that take no agents, for another cause than this rollout.
pub fn absent_servers(state: &State, row: &RolloutRow) -> BTreeSet<ServerName> {
    let absent = state.servers.values().filter(|it| !it.accepts_agents() && !is_held(row, it));
    absent.map(|server| server.name.clone()).collect()
}

/// Refuses to take a server out unless the rest can carry its agents.
pub fn check_spare(draft: &Draft, name: &ServerName, is_forced: bool) -> Result<(), Problem> {
    permitted(draft, name, action::drain)?;
    if is_forced {
        return Ok(());
    }
    let situation = situation_of(draft.state());
    let forecast = forecast::compare(&situation, &situation.without(|server| server == name));
    if forecast.is_bearable() {
        return Ok(());
    }
    let harms = forecast::harms(&forecast).join(" ");
    Err(Problem::needs_force(format!("The cloud cannot spare {name}. {harms}")))
}

/// Whether every server that is in service can be relied on to take agents.
pub fn is_cloud_steady(draft: &Draft) -> bool {
    let mut serving = draft.state().servers.values().filter(|server| server.accepts_agents());
    serving.all(|server| !server.settling && draft.heartbeats.is_beating(server))
}

/// Why a server that has restarted should not get agents yet.
pub fn ailment(draft: &Draft, server: &ServerRow) -> Option<String> {
    let heartbeat = draft.heartbeats.row(server);
    let storage = heartbeat.and_then(|it| it.storage_trouble.as_ref()).filter(|it| it.is_failing);
    // An outage elsewhere, such as the identity provider's, is no reason to keep agents from a server.
    let worker = heartbeat
        .and_then(|it| it.worker_trouble.as_ref())
        .filter(|it| it.is_essential || it.is_panic);
    if server.life != Life::Up {
        Some("it is not running".to_owned())
    } else if !draft.heartbeats.is_beating(server) {
        Some("its heartbeat is overdue".to_owned())
    } else if draft.now.since(server.since) < PROVING {
        Some(format!("it has been up for less than {}", span(PROVING)))
    } else {
        storage.map(|it| it.cause.clone()).or(worker.map(|it| it.cause.clone()))
    }
}

/// The agents that have this server as their primary and are on another, unless they are pinned there.
pub fn away_from<'a>(state: &'a State, name: &'a ServerName) -> impl Iterator<Item = &'a AgentRow> {
    let own = state.agents.values().filter(move |it| it.failover_list.first() == Some(name));
    own.map(|agent| &**agent).filter(move |agent| {
        state.connection(agent).is_some_and(|link| !link.pinned && link.server != *name)
    })
}

/// Whether a step was already overdue when an operator last had the rollout go on.
pub fn is_excused(row: &RolloutRow, turn: &RolloutServer) -> bool {
    row.memory.accepted_at >= turn.since + PATIENCE
}

/// All that has gone wrong since the rollout began or was last told to go on, in a sentence for each.
pub fn new_troubles(draft: &Draft, row: &RolloutRow) -> Vec<String> {
    let state = draft.state();
    let absent = absent_servers(state, row);
    let newly_absent = absent.difference(&row.memory.accepted_servers);
    let servers = newly_absent
        .filter_map(|name| Some(format!("{name} is {}.", absence(state.servers.get(name)?)?)));
    let turns = row.rollout.servers.iter().filter_map(|turn| trouble_of_turn(draft, row, turn));
    servers.chain(turns).chain(new_alerts(draft, row)).collect()
}

fn trouble_of_turn(draft: &Draft, row: &RolloutRow, turn: &RolloutServer) -> Option<String> {
    let (state, name) = (draft.state(), &turn.server);
    let server = state.servers.get(name)?;
    // This one never passes by itself: what was installed for the restart may be the cause.
    if server.crashes.last().is_some_and(|at| {
        *at > row.memory.accepted_at && turn.restarted_at.is_some_and(|restart| *at > restart)
    }) {
        return Some(format!("{name} has crashed since its restart."));
    }
    let is_late = draft.now >= turn.since + PATIENCE;
    // A halted rollout asks for no restart, so one that is resumed gets its time again.
    let awaited_since = server.since.max(turn.since).max(row.memory.resumed_at);
    match turn.step {
        RolloutStep::Draining => stuck_drain(draft, row),
        RolloutStep::Drained if !server.is_alive() && draft.now >= awaited_since + PATIENCE => {
            Some(format!("{name} has stopped, and has not come back."))
        }
        RolloutStep::Verifying if is_late => ailment(draft, server).map(|why| {
            format!("{name} is not healthy since its restart: {}.", why.trim_end_matches('.'))
        }),
        RolloutStep::Returning if is_late => {
            let away = count(away_from(state, name).count(), "agent");
            Some(format!("{name} is still waiting for {away} to come home."))
        }
        _ => None,
    }
}

/// What to say of the agents that were told to leave the draining server long ago, and are still on it.
pub fn stuck_drain(draft: &Draft, row: &RolloutRow) -> Option<String> {
    let turn = row.rollout.current().filter(|it| it.step == RolloutStep::Draining)?;
    let stuck = links_to(draft.state(), &turn.server).filter(|(_, link)| {
        link.end.is_none()
            && link.ordered_at.is_some_and(|at| draft.now >= at.max(turn.since) + PATIENCE)
    });
    let names = Vec::from_iter(stuck.map(|(agent, _)| &agent.name));
    (!names.is_empty()).then(|| {
        format!("{} is still waiting for {} to leave.", turn.server, few_or_count(&names, "agent"))
    })
}

/// An alert that is acknowledged or silenced is in somebody's hands.
fn new_alerts(draft: &Draft, row: &RolloutRow) -> Vec<String> {
    use AlertKind::{MaintenanceOverdue, MasterChanged, ServerDown};

    let silences = Silences::at(draft.state(), draft.now);
    let is_trouble = |alert: &&AlertRow| {
        // The servers' own rows tell of these, and also tell at once when they are over.
        !matches!(alert.subject.kind, ServerDown | MasterChanged | MaintenanceOverdue)
            && alert.opened_at > row.memory.accepted_at
            && alert.acknowledged.is_none()
            && silences.of(alert).is_none()
    };
    let mut alerts = draft.state().open_alerts().filter(is_trouble);
    let named = alerts.by_ref().take(MOST_ALERTS_NAMED);
    let mut sentences =
        Vec::from_iter(named.map(|alert| format!("An alert has opened: {}", alert.summary)));
    sentences.extend(alerts.next().map(|_| "More alerts have opened.".to_owned()));
    sentences
}
