//! What makes a change large or dangerous, so that the console asks before making it.

use roost_engine::forecast;
use roost_model::words::count;
use roost_model::{CheckShift, Forecast, Load, ServerName};
use uuid::Uuid;

use super::reach::Reach;
use crate::draft::HELD_BY_PAUSE;
use crate::rows::ServerRow;
use crate::state::State;

/// A change that moves more agents than this is large.
const MANY: usize = 100;

pub fn cautions(
    before: &State,
    after: &State,
    reach: &Reach,
    forecast: &Forecast,
    checks: &[CheckShift],
) -> Vec<String> {
    let mut cautions = forecast::harms(forecast);
    if forecast.moves.len() > MANY {
        cautions.push(format!(
            "This is a large change: it moves {}.",
            count(forecast.moves.len(), "agent")
        ));
    }
    for server in after.servers.values() {
        let Some(was) = before.servers.get(&server.name) else { continue };
        cautions.extend(of_endpoint(was, server));
        // The harms name a server that gets more agents, and not one that may hold fewer.
        let is_cut = |load: &&Load| load.server == server.name && load.after <= load.before;
        let load = forecast.loads.iter().find(is_cut).filter(|_| was.capacity != server.capacity);
        cautions.extend(load.and_then(|load| of_excess(load, "")));
    }
    for group in after.groups.values() {
        let id = Some(group.id);
        let has_server = |state: &State| state.servers.values().any(|server| server.group_id == id);
        if has_server(before) && !has_server(after) && after.agents.count_in_group(group.id) > 0 {
            cautions.push(format!("The group {} would have no server for its agents.", group.name));
        }
    }
    let shrunk = checks.iter().filter(|shift| shift.gained_by.is_empty());
    for check in shrunk.filter_map(|shift| after.check(&shift.check).ok()) {
        if !after.agents.values().any(|agent| after.runs(agent, check)) {
            cautions.push(format!("The check {} would run on no agent.", check.fields.name));
        }
    }
    cautions.extend(of_secrets(before, after, reach));
    let is_held =
        |state: &State| state.rebalance.as_ref().filter(|row| row.pace.paused).map(|row| row.rev);
    if is_held(after) > is_held(before) {
        cautions.push(HELD_BY_PAUSE.to_owned());
    }
    cautions
}

/// Names each check with a secret that more agents would be kept from.
fn of_secrets(before: &State, after: &State, reach: &Reach) -> impl Iterator<Item = String> {
    let withheld = |state: &State, id: Uuid, reach: &Reach| {
        let Some(check) = state.checks.get(&id) else { return 0 };
        reach.agents(state).into_iter().filter(|agent| state.withholds(agent, check)).count()
    };
    let checks = after.checks.values().filter(|_| !after.group_rules().is_empty());
    checks.filter_map(move |check| {
        let [was, is] = [before, after].map(|state| withheld(state, check.id, reach));
        (is > was).then(|| {
            format!(
                "The check {} has a secret, so it would not run on {} that only their own labels or names put in its group.",
                check.fields.name,
                count(withheld(after, check.id, &Reach::Fleet), "agent")
            )
        })
    })
}

/// Says how far past its limit a server would be, if it would. `when` follows its name.
pub fn of_excess(load: &Load, when: &str) -> Option<String> {
    let excess = count(load.excess(), "agent");
    let limit = if load.lacks_files() { "limit on open files" } else { "capacity" };
    (load.excess() > 0)
        .then(|| format!("{} would be {excess} over its {limit}{when}.", load.server))
}

/// An agent that is told to switch to a server that takes none stays where it is.
pub fn of_switch(state: &State, to: &ServerName) -> Option<String> {
    match state.servers.get(to) {
        Some(server) if server.accepts_agents() => None,
        Some(_) => Some(format!("{to} takes no agents now, so none could switch to it.")),
        None => Some(format!("This cloud has no server named {to}.")),
    }
}

/// An edited endpoint changes what agents dial, and not where the process listens.
fn of_endpoint(was: &ServerRow, is: &ServerRow) -> Option<String> {
    let ServerRow { name, endpoint, started_endpoint: started, .. } = is;
    let ports = [&was.endpoint, endpoint, started].map(|it| [it.port.get(), it.secure_port]);
    let [old, new, listening] = ports;
    let wrong = (0..2).find(|at| ![old[*at], listening[*at], 0].contains(&new[*at]));
    let is_moved = ![&was.endpoint.address, &started.address].contains(&&endpoint.address);
    match wrong {
        _ if !is.is_alive() => None,
        Some(at) => {
            let listens = match listening[at] {
                0 => "has no secure port".to_owned(),
                port => format!("listens on port {port}"),
            };
            Some(format!(
                "{name} is running and {listens}. Agents would dial port {}, and fail unless that \
                 is forwarded to it.",
                new[at]
            ))
        }
        None => is_moved.then(|| {
            format!(
                "{name} was started with the address {}. Agents would dial {}, and fail unless \
                 that leads to it too.",
                started.address, endpoint.address
            )
        }),
    }
}
