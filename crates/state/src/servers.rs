//! Editing, draining and removing servers, and their maintenance.

use roost_model::words::{count, list};
use roost_model::{
    DrainRequest, Endpoint, EventKind, FailoverCause, Intent, Maintenance, Mode, Outcome, Pace,
    Problem, Server, ServerName, ServerPatch, Setting, Time, action,
};

use crate::draft::{Draft, Subject, checked_reason};
use crate::failover::{next_generation, record_failover};
use crate::planning::replan;
use crate::reports::describe_servers;
use crate::rows::{Duty, Life, ServerRow};
use crate::state::State;

pub fn patch_server(
    draft: &mut Draft,
    name: &ServerName,
    patch: &ServerPatch,
) -> Result<(), Problem> {
    if patch.mode != Some(Intent::Maintenance)
        && (patch.reason.is_some() || patch.expected_end.is_some())
    {
        return Err(Problem::invalid(
            "A reason or an expected end goes with \"mode\": \"maintenance\".",
        ));
    }
    let edit = edit(draft, name, patch)?;
    if edit.is_reweighed {
        replan(draft)?;
    }
    edit.record(draft, name);
    match patch.mode {
        Some(Intent::Maintenance) => enter_maintenance(draft, name, patch),
        Some(Intent::Normal) => {
            let row = draft.state().server(name)?;
            let is_running = row.life == Life::Up && draft.heartbeats.is_beating(row);
            permitted(draft, name, |server, _| {
                action::leave_maintenance(server, is_running || patch.force)
            })?;
            return_to_normal(draft, name)
        }
        None => Ok(()),
    }
}

pub fn drain_server(
    draft: &mut Draft,
    name: &ServerName,
    request: &DrainRequest,
    per_minute: Option<u32>,
) -> Result<(), Problem> {
    let server = permitted(draft, name, action::drain)?;
    let then = planned_maintenance(draft, None, request.reason.as_deref(), request.expected_end)?;
    let (total, reason) = (draft.state().open_links(&server), then.reason.clone());
    let pace = Pace::default().at(request.per_minute.or(per_minute));
    draft.put_server(ServerRow { duty: Duty::Draining { then, total, pace }, ..server });
    draft.note(Subject::Server(name), "drain", None, Some(count(total, "agent")));
    draft.event(EventKind::DrainStarted, format!("{name} began to drain.")).reason = reason;
    Ok(())
}

pub fn remove_server(draft: &mut Draft, name: &ServerName) -> Result<Outcome, Problem> {
    let server = permitted(draft, name, action::remove_server)?;
    draft.note(Subject::Server(name), "mode", Some(server.mode()), None);
    let server = next_generation(draft, server);
    draft.put_server(ServerRow { removed: Some(draft.removal()), ..server });
    replan(draft)?;
    Ok(draft.outcome(EventKind::ServerRemoved, format!("{name} was removed from the cloud.")))
}

/// Asks one of the model's rules about a server, and returns its row if the rule allows.
pub(crate) fn permitted(
    draft: &Draft,
    name: &ServerName,
    rule: impl FnOnce(&Server, &[Server]) -> Result<(), Problem>,
) -> Result<ServerRow, Problem> {
    let row = draft.state().server(name)?;
    let servers = describe_servers(draft.state(), draft.now, &draft.heartbeats);
    servers
        .iter()
        .find(|server| server.name == *name)
        .map_or(Ok(()), |server| rule(server, &servers))?;
    Ok(row.clone())
}

pub(crate) fn enter_maintenance(
    draft: &mut Draft,
    name: &ServerName,
    patch: &ServerPatch,
) -> Result<(), Problem> {
    let rule = |server: &Server, servers: &[Server]| match patch.force {
        true => Ok(()),
        false => action::enter_maintenance(server, servers),
    };
    let server = permitted(draft, name, rule)?;
    let planned = match &server.duty {
        Duty::Normal => None,
        Duty::Draining { then: planned, .. } | Duty::Maintenance(planned) => Some(planned),
    };
    let maintenance =
        planned_maintenance(draft, planned, patch.reason.as_deref(), patch.expected_end)?;
    let (reason, expected_end) = (maintenance.reason.clone(), maintenance.expected_end);
    let duty = Duty::Maintenance(maintenance);
    if duty == server.duty {
        return Ok(());
    }
    draft.put_server(ServerRow { duty, settling: false, ..server.clone() });

    let before = planned.map(|planned| planned.expected_end);
    if before != Some(expected_end) || server.mode() != Mode::Normal {
        draft.note(Subject::Server(name), "expected end", before, Some(expected_end));
    }
    if let Some(planned) = planned.filter(|planned| planned.reason != reason) {
        draft.note(Subject::Server(name), "reason", planned.reason.as_ref(), reason.as_ref());
    }
    if let Duty::Maintenance(_) = server.duty {
        draft.event(EventKind::ServerEdited, format!("{name}'s maintenance was updated.")).reason =
            reason;
        return Ok(());
    }
    draft.event(EventKind::MaintenanceStarted, format!("{name} went into maintenance.")).reason =
        reason;
    if server.is_alive() && draft.state().open_links(&server) > 0 {
        record_failover(draft, &server, FailoverCause::Maintenance);
    }
    Ok(())
}

/// A maintenance with what the caller gave, and otherwise what was `planned`, or the defaults.
fn planned_maintenance(
    draft: &Draft,
    planned: Option<&Maintenance>,
    reason: Option<&str>,
    expected_end: Option<Time>,
) -> Result<Maintenance, Problem> {
    if let Some(past) = expected_end.filter(|end| *end <= draft.now) {
        return Err(Problem::invalid(format!(
            "The expected end {past} is in the past; it is {}.",
            draft.now
        )));
    }
    let mut maintenance = planned.cloned().unwrap_or_else(|| Maintenance {
        by: draft.actor.clone(),
        reason: None,
        since: draft.now,
        expected_end: draft.now + draft.state().setting(Setting::MaintenanceLength),
    });
    if reason.is_some() {
        maintenance.reason = checked_reason(reason)?;
    }
    maintenance.expected_end = expected_end.unwrap_or(maintenance.expected_end);
    Ok(maintenance)
}

pub(crate) fn return_to_normal(draft: &mut Draft, name: &ServerName) -> Result<(), Problem> {
    let server = ServerRow::clone(draft.state().server(name)?);
    match server.duty {
        Duty::Normal => {}
        Duty::Draining { .. } => {
            draft.put_server(ServerRow { duty: Duty::Normal, ..server });
            draft.note(Subject::Server(name), "drain", Some("running"), Some("cancelled"));
            draft.event(EventKind::DrainCancelled, format!("{name}'s drain was cancelled."));
        }
        Duty::Maintenance(Maintenance { expected_end, .. }) => {
            let server = next_generation(draft, server);
            draft.put_server(ServerRow { duty: Duty::Normal, ..server });
            draft.note(Subject::Server(name), "expected end", Some(expected_end), None);
            draft.event(EventKind::MaintenanceEnded, format!("{name} left maintenance."));
        }
    }
    Ok(())
}

/// What was edited of a server, for the event that tells of it.
pub struct Edit {
    news: Vec<String>,
    pub is_reweighed: bool,
}

impl Edit {
    pub fn record(self, draft: &mut Draft, name: &ServerName) {
        if !self.news.is_empty() {
            draft.event(EventKind::ServerEdited, format!("{name} now has {}.", list(self.news)));
        }
    }
}

pub(crate) fn edit(
    draft: &mut Draft,
    name: &ServerName,
    patch: &ServerPatch,
) -> Result<Edit, Problem> {
    let before = ServerRow::clone(draft.state().server(name)?);
    let weight = patch.weight.unwrap_or(before.weight);
    let capacity = patch.capacity.or(before.capacity).filter(|capacity| *capacity > 0);
    let endpoint = Endpoint {
        address: patch.address.clone().unwrap_or_else(|| before.endpoint.address.clone()),
        port: patch.port.unwrap_or(before.endpoint.port),
        secure_port: patch.secure_port.unwrap_or(before.endpoint.secure_port),
    };
    if endpoint.port.get() == endpoint.secure_port {
        return Err(Problem::invalid("The port and the secure port must differ."));
    }
    check_endpoint(draft.state(), name, &endpoint)?;

    let mut edits = Vec::new();
    if endpoint != before.endpoint {
        draft.note(Subject::Server(name), "endpoint", Some(&before.endpoint), Some(&endpoint));
        edits.push(format!("the endpoint {endpoint}"));
    }
    if weight != before.weight {
        draft.note(Subject::Server(name), "weight", Some(before.weight), Some(weight));
        edits.push(format!("the weight {weight}"));
    }
    if capacity != before.capacity {
        draft.note(Subject::Server(name), "capacity", before.capacity, capacity);
        edits
            .push(capacity.map_or("no capacity".to_owned(), |most| format!("the capacity {most}")));
    }
    let is_reweighed = weight != before.weight;
    if !edits.is_empty() {
        draft.put_server(ServerRow { endpoint, weight, capacity, ..before });
    }
    Ok(Edit { news: edits, is_reweighed })
}

/// Refuses an endpoint that a server other than `name` has.
pub(crate) fn check_endpoint(
    state: &State,
    name: &ServerName,
    endpoint: &Endpoint,
) -> Result<(), Problem> {
    check_untaken(state, name, &endpoint.authority(), |other| {
        other.endpoint.collides_with(endpoint) || has_second(other, endpoint)
    })
}

/// The same for a second endpoint, of which only the port that is dialled counts.
pub(crate) fn check_second_endpoint(
    state: &State,
    name: &ServerName,
    second: &Endpoint,
) -> Result<(), Problem> {
    check_untaken(state, name, &second.dialled(), |other| {
        other.endpoint.dialled() == second.dialled() || has_second(other, second)
    })
}

fn has_second(server: &ServerRow, endpoint: &Endpoint) -> bool {
    server.second_endpoint.as_ref().is_some_and(|it| it.dialled() == endpoint.dialled())
}

fn check_untaken(
    state: &State,
    name: &ServerName,
    shown: &str,
    has_it: impl Fn(&ServerRow) -> bool,
) -> Result<(), Problem> {
    match state.servers.values().find(|other| other.name != *name && has_it(other)) {
        None => Ok(()),
        Some(other) => Err(Problem::conflict(format!(
            "The endpoint {shown} is taken by {}, which is {}. Use another address or port, or remove that server.",
            other.name,
            if other.is_alive() { "running" } else { "down" },
        ))),
    }
}
