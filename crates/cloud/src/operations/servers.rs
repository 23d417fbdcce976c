//! Editing, draining and removing servers, and their maintenance.

use roost_model::action::{self, Action};
use roost_model::words::{count, list};
use roost_model::{
    Caller, ChangeOptions, DrainRequest, Endpoint, EventKind, FailoverCause, Intent, Maintenance,
    Mode, Outcome, Pace, Problem, Proposed, Server, ServerName, ServerPatch, Setting, Time,
};
use roost_store::{Duty, Life, ServerRow};

use crate::Cloud;
use crate::ledger::{Draft, Subject, View};

impl Cloud {
    pub async fn patch_server(
        &self,
        caller: &Caller,
        name: &ServerName,
        patch: ServerPatch,
        options: &ChangeOptions,
    ) -> Result<Proposed<Server>, Problem> {
        if patch.mode.is_some() { Action::ChangeMode } else { Action::EditServer }
            .allow(caller.role)?;
        if patch.mode != Some(Intent::Maintenance)
            && (patch.reason.is_some() || patch.expected_end.is_some())
        {
            return Err(Problem::invalid(
                "A reason or an expected end goes with \"mode\": \"maintenance\".",
            ));
        }
        self.propose(caller, options, |draft| {
            let edit = edit(draft, name, &patch)?;
            if edit.is_reweighed {
                draft.replan();
            }
            edit.record(draft, name);
            match patch.mode {
                Some(Intent::Maintenance) => self.enter_maintenance(draft, name, &patch),
                Some(Intent::Normal) => {
                    let row = draft.view.server(name)?;
                    let is_running = row.life == Life::Up && self.pulses.is_beating(row);
                    self.permitted(draft, name, |server, _| {
                        action::leave_maintenance(server, is_running || patch.force)
                    })?;
                    return_to_normal(draft, name)
                }
                None => Ok(()),
            }
        })
        .await?
        .try_map(|()| self.server(name))
    }

    pub async fn drain_server(
        &self,
        caller: &Caller,
        name: &ServerName,
        request: DrainRequest,
        options: &ChangeOptions,
    ) -> Result<Proposed<Server>, Problem> {
        Action::ChangeMode.allow(caller.role)?;
        self.propose(caller, options, |draft| {
            let server = self.permitted(draft, name, action::drain)?;
            let then =
                self.maintenance(draft, None, request.reason.as_deref(), request.expected_end)?;
            let (total, reason) = (draft.view.open_links(&server), then.reason.clone());
            let pace = Pace::default().at(request.per_minute.or(options.per_minute));
            draft.put_server(ServerRow { duty: Duty::Draining { then, total, pace }, ..server });
            draft.note(Subject::Server(name), "drain", None, Some(count(total, "agent")));
            draft.event(EventKind::DrainStarted, format!("{name} began to drain.")).reason = reason;
            Ok(())
        })
        .await?
        .try_map(|()| self.server(name))
    }

    pub async fn remove_server(
        &self,
        caller: &Caller,
        name: &ServerName,
        options: &ChangeOptions,
    ) -> Result<Proposed<Outcome>, Problem> {
        Action::RemoveServer.allow(caller.role)?;
        self.propose(caller, options, |draft| {
            let server = self.permitted(draft, name, action::remove_server)?;
            draft.note(Subject::Server(name), "mode", Some(server.mode()), None);
            let server = draft.next_stint(server);
            draft.put_server(ServerRow { removed: Some(draft.removal()), ..server });
            draft.replan();
            Ok(draft
                .outcome(EventKind::ServerRemoved, format!("{name} was removed from the cloud.")))
        })
        .await
    }

    /// Asks one of the model's rules about a server, and returns its row if the rule allows.
    pub(crate) fn permitted(
        &self,
        draft: &Draft,
        name: &ServerName,
        rule: impl FnOnce(&Server, &[Server]) -> Result<(), Problem>,
    ) -> Result<ServerRow, Problem> {
        let row = draft.view.server(name)?;
        let servers = self.describe_servers(&draft.view);
        servers
            .iter()
            .find(|server| server.name == *name)
            .map_or(Ok(()), |server| rule(server, &servers))?;
        Ok(row.clone())
    }

    pub(crate) fn enter_maintenance(
        &self,
        draft: &mut Draft,
        name: &ServerName,
        patch: &ServerPatch,
    ) -> Result<(), Problem> {
        let rule = |server: &Server, servers: &[Server]| match patch.force {
            true => Ok(()),
            false => action::enter_maintenance(server, servers),
        };
        let server = self.permitted(draft, name, rule)?;
        let planned = match &server.duty {
            Duty::Normal => None,
            Duty::Draining { then: planned, .. } | Duty::Maintenance(planned) => Some(planned),
        };
        let maintenance =
            self.maintenance(draft, planned, patch.reason.as_deref(), patch.expected_end)?;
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
        if let Duty::Maintenance(_) = server.duty {
            draft
                .event(EventKind::ServerEdited, format!("{name}'s maintenance was updated."))
                .reason = reason;
            return Ok(());
        }
        draft
            .event(EventKind::MaintenanceStarted, format!("{name} went into maintenance."))
            .reason = reason;
        if server.is_alive() && draft.view.open_links(&server) > 0 {
            draft.record_failover(&server, FailoverCause::Maintenance);
        }
        Ok(())
    }

    /// A maintenance with what the caller gave, and otherwise what was `planned`, or the defaults.
    fn maintenance(
        &self,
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
            expected_end: draft.now + draft.view.setting(Setting::MaintenanceLength),
        });
        if reason.is_some() {
            maintenance.reason = super::reason(reason)?;
        }
        maintenance.expected_end = expected_end.unwrap_or(maintenance.expected_end);
        Ok(maintenance)
    }
}

pub(crate) fn return_to_normal(draft: &mut Draft, name: &ServerName) -> Result<(), Problem> {
    let server = ServerRow::clone(draft.view.server(name)?);
    match server.duty {
        Duty::Normal => {}
        Duty::Draining { .. } => {
            draft.put_server(ServerRow { duty: Duty::Normal, ..server });
            draft.note(Subject::Server(name), "drain", Some("running"), Some("cancelled"));
            draft.event(EventKind::DrainCancelled, format!("{name}'s drain was cancelled."));
        }
        Duty::Maintenance(Maintenance { expected_end, .. }) => {
            let server = draft.next_stint(server);
            draft.put_server(ServerRow { duty: Duty::Normal, ..server });
            draft.note(Subject::Server(name), "expected end", Some(expected_end), None);
            draft.event(EventKind::MaintenanceEnded, format!("{name} left maintenance."));
        }
    }
    Ok(())
}

/// What was edited of a server, for the event that tells of it.
pub(super) struct Edit {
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

pub(super) fn edit(
    draft: &mut Draft,
    name: &ServerName,
    patch: &ServerPatch,
) -> Result<Edit, Problem> {
    let before = ServerRow::clone(draft.view.server(name)?);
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
    draft.view.check_endpoint(name, &endpoint)?;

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

impl View {
    /// Refuses an endpoint that a server other than `name` has.
    pub(crate) fn check_endpoint(
        &self,
        name: &ServerName,
        endpoint: &Endpoint,
    ) -> Result<(), Problem> {
        match self
            .servers
            .values()
            .find(|other| other.name != *name && other.endpoint.collides_with(endpoint))
        {
            None => Ok(()),
            Some(other) => Err(Problem::conflict(format!(
                "The endpoint {} is taken by {}, which is {}. Use another address or port, or remove that server.",
                endpoint.authority(),
                other.name,
                if other.is_alive() { "running" } else { "down" },
            ))),
        }
    }
}
