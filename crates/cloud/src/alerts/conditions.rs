//! What is wrong just now, and how long each thing must stay wrong to open an alert.

use std::collections::BTreeMap;
use std::time::Duration;

use roost_engine::alerting::Trigger;
use roost_model::words::{count, offset};
use roost_model::{
    AgentName, AlertKind, AlertSubject, CheckStatus, Mode, Peer, PeerLink, SKEW_WARNING, TermCause,
    Time,
};
use roost_store::{Duty, LatestRow, ServerRow};

use crate::ledger::View;
use crate::{Cloud, Timing};

const AT_ONCE: Trigger = Trigger::After(Duration::ZERO);
/// Long enough for a state that is only passing to have passed: a window ending its maintenance, or an
/// agent running a check whose definition has just changed.
const BRIEFLY: Trigger = Trigger::After(Duration::from_secs(2));
/// How long something that happened once, and is not a state, stays an open alert.
const AFTERMATH: Duration = Duration::from_mins(10);

#[derive(Debug)]
pub struct Condition {
    pub severity: CheckStatus,
    pub summary: String,
    pub trigger: Trigger,
}

pub type Conditions = BTreeMap<AlertSubject, Condition>;

struct Survey<'a> {
    view: &'a View,
    timing: Timing,
    now: Time,
    found: Conditions,
}

impl Cloud {
    pub(super) async fn conditions(&self) -> roost_store::Result<Conditions> {
        let (store, now) = (self.ledger.store(), self.ledger.now());
        let (troubles, droppers) =
            (store.troubles().await?, store.droppers(now - AFTERMATH).await?);
        let view = self.view();
        let mut survey =
            Survey { view: &view, timing: self.settings.timing, now, found: Conditions::new() };
        troubles.into_iter().for_each(|latest| survey.on_result(latest));
        survey.on_monitors();
        survey.on_agents(droppers);
        for server in view.servers.values() {
            survey.on_server(server, self.pulses.row(server).map_or(0, |row| row.clock_offset_ms));
        }
        survey.on_groups();
        survey.on_lease();
        self.peers().into_iter().for_each(|peer| survey.on_peer(peer));
        Ok(survey.found)
    }
}

impl Survey<'_> {
    fn add(
        &mut self,
        subject: AlertSubject,
        severity: CheckStatus,
        trigger: Trigger,
        summary: String,
    ) {
        self.found.insert(subject, Condition { severity, summary, trigger });
    }

    fn trigger(&self, status: CheckStatus, confirmed: bool, then: Trigger) -> Trigger {
        match status {
            CheckStatus::Unknown => Trigger::After(self.timing.unknown_grace),
            _ if confirmed => then,
            _ => Trigger::Hold,
        }
    }

    /// Only the latest result counts, so a backlog pages for nothing that is over.
    fn on_result(
        &mut self,
        LatestRow { agent, check_name, status, output, failures, .. }: LatestRow,
    ) {
        let Some((row, check)) =
            self.view.agents.get(&agent).zip(self.view.check(&check_name).ok())
        else {
            return;
        };
        if !self.view.runs(row, check) {
            return;
        }
        // An agent that is gone has an alert of its own, and not one more for each of its checks.
        let trigger = match self.view.connection(row) {
            Some(_) => self.trigger(status, failures >= check.fields.spec.alert_after(), BRIEFLY),
            None => Trigger::Hold,
        };
        let summary = format!("{check_name} is {status} on {agent}: {output}");
        let subject = AlertSubject {
            agent: Some(agent),
            check: Some(check_name),
            ..AlertSubject::of(AlertKind::Check)
        };
        self.add(subject, status, trigger, summary);
    }

    fn on_monitors(&mut self) {
        for check in self.view.checks.values().filter(|check| self.view.probes(check)) {
            if let Some(monitor) =
                self.view.monitors.get(&check.id).filter(|row| row.status != CheckStatus::Ok)
            {
                let (name, status) = (&check.fields.name, monitor.status);
                let subject = AlertSubject {
                    check: Some(name.clone()),
                    ..AlertSubject::of(AlertKind::Check)
                };
                let trigger = self.trigger(status, monitor.confirmed, AT_ONCE);
                self.add(
                    subject,
                    status,
                    trigger,
                    format!("{name} is {status}: {}", monitor.output),
                );
            }
        }
    }

    fn on_agents(&mut self, droppers: Vec<AgentName>) {
        let about = |kind, agent: &AgentName| AlertSubject {
            agent: Some(agent.clone()),
            ..AlertSubject::of(kind)
        };
        // With no server to go to, being gone is no fault of an agent's.
        let has_refuge = self.view.servers.values().any(|server| server.mode() == Mode::Normal);
        let trigger =
            if has_refuge { Trigger::After(self.timing.agent_grace) } else { Trigger::Hold };
        for agent in self.view.agents.values().filter(|agent| self.view.connection(agent).is_none())
        {
            let since = self.view.connection_changed_at(agent).time_of_day();
            let summary =
                format!("The agent {} is down: it has had no server since {since}.", agent.name);
            self.add(
                about(AlertKind::AgentDown, &agent.name),
                CheckStatus::Critical,
                trigger,
                summary,
            );
        }
        for agent in droppers.iter().filter(|agent| self.view.agents.contains_key(*agent)) {
            let summary =
                format!("The spool of {agent} dropped results before it could deliver them.");
            self.add(
                about(AlertKind::ResultsDropped, agent),
                CheckStatus::Warning,
                AT_ONCE,
                summary,
            );
        }
    }

    fn on_server(&mut self, server: &ServerRow, clock_offset_ms: i64) {
        let name = &server.name;
        let about = |kind| AlertSubject { server: Some(name.clone()), ..AlertSubject::of(kind) };
        if is_failed(server) {
            let summary =
                format!("The server {name} has been down since {}.", server.since.time_of_day());
            self.add(about(AlertKind::ServerDown), CheckStatus::Critical, AT_ONCE, summary);
        }
        if let Duty::Maintenance(maintenance) = &server.duty
            && maintenance.expected_end < self.now
        {
            let why = maintenance.reason.as_deref().unwrap_or("no reason given");
            let (by, since, end) = (&maintenance.by, maintenance.since, maintenance.expected_end);
            let summary = format!(
                "{name}'s maintenance is overdue: {by} began it at {since} ({why}), to end by {end}."
            );
            self.add(about(AlertKind::MaintenanceOverdue), CheckStatus::Warning, BRIEFLY, summary);
        }
        if server.is_alive()
            && Duration::from_millis(clock_offset_ms.unsigned_abs()) >= SKEW_WARNING
        {
            let summary = format!("The clock of {name} is skewed: {}.", offset(clock_offset_ms));
            self.add(about(AlertKind::ClockSkewed), CheckStatus::Warning, BRIEFLY, summary);
        }
    }

    fn on_groups(&mut self) {
        for group in self.view.groups.values() {
            let servers =
                || self.view.servers.values().filter(|server| server.group_id == Some(group.id));
            if servers().any(|server| server.mode() == Mode::Normal) {
                continue;
            }
            // A group whose servers are all in maintenance, or that has none, is as an operator wants it.
            let trigger = if servers().any(is_failed) { AT_ONCE } else { Trigger::Hold };
            if let agents @ 1.. =
                self.view.agents.values().filter(|agent| agent.group_id == Some(group.id)).count()
            {
                let subject = AlertSubject {
                    group: Some(group.name.clone()),
                    ..AlertSubject::of(AlertKind::GroupUnserved)
                };
                let summary = format!(
                    "The group {} has no server left for its {}.",
                    group.name,
                    count(agents, "agent")
                );
                self.add(subject, CheckStatus::Critical, trigger, summary);
            }
        }
    }

    fn on_peer(&mut self, Peer { name, link, last_error, .. }: Peer) {
        let trigger = match link {
            PeerLink::Up => return,
            PeerLink::Connecting => Trigger::Hold,
            PeerLink::Down => Trigger::After(self.timing.unknown_grace),
        };
        let cause = last_error.map(|error| error.detail).unwrap_or_default();
        let summary = format!("No changes arrive from the peer {name}: {cause}");
        let subject = AlertSubject { peer: Some(name), ..AlertSubject::of(AlertKind::PeerDown) };
        self.add(subject, CheckStatus::Warning, trigger, summary);
    }

    fn on_lease(&mut self) {
        let Some(term) = self.view.lease().filter(|term| self.now.since(term.began_at) < AFTERMATH)
        else {
            return;
        };
        let why = match term.cause {
            TermCause::ProcessGone => "the last one's process ended",
            TermCause::LeaseExpired => "the last one's lease expired",
            TermCause::First | TermCause::Handover | TermCause::Shutdown => return,
        };
        let summary = format!(
            "The master changed unplanned to {}, in epoch {}: {why}.",
            term.server, term.epoch
        );
        self.add(
            AlertSubject::of(AlertKind::MasterChanged),
            CheckStatus::Warning,
            AT_ONCE,
            summary,
        );
    }
}

/// Down, and not in maintenance.
fn is_failed(server: &ServerRow) -> bool {
    !server.is_alive() && server.duty == Duty::Normal
}
