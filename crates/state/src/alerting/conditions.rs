//! What is wrong just now, and how long each thing must stay wrong to open an alert.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::time::Duration;

use roost_engine::alerting::Trigger;
use roost_model::words::{count, offset, span};
use roost_model::{
    AGENT_SILENCE, AgentName, AlertKind, AlertSubject, CheckStatus, Finding, Mode, Peer, PeerLink,
    SKEW_WARNING, Setting, Severity, TermCause, Time,
};

use super::receivers::failing_lanes;
use crate::access::expiring_tokens;
use crate::departures::mass_vanishing;
use crate::heartbeats::Heartbeats;
use crate::outages::connection_since;
use crate::rows::{AlertRow, Duty, LatestRow, ReceiverFailureRow, ServerRow};
use crate::state::State;

const AT_ONCE: Trigger = Trigger::After(Duration::ZERO);
/// Long enough for a state that is only passing to have passed: a window ending its maintenance, or an
/// agent running a check whose definition has just changed.
const BRIEFLY: Trigger = Trigger::After(Duration::from_secs(2));
/// How long something that happened once, and is not a state, stays an open alert.
pub const AFTERMATH: Duration = Duration::from_mins(10);

#[derive(Debug)]
pub struct Condition {
    pub severity: CheckStatus,
    pub summary: String,
    pub flapping: bool,
    pub trigger: Trigger,
    /// When the trouble began, as far as that is known.
    pub began: Time,
    /// What its check said.
    pub output: Option<String>,
}

impl Condition {
    /// Whether what this alert told of, which is no lasting state, has happened again.
    pub(super) fn repeats(&self, alert: &AlertRow) -> bool {
        alert.subject.kind.is_occurrence() && self.summary != alert.summary
    }
}

pub type Conditions = BTreeMap<AlertSubject, Condition>;

struct Survey<'a> {
    state: &'a State,
    now: Time,
    /// While storing fails or is behind, an overdue result is no news of its check.
    has_storage_trouble: bool,
    found: Conditions,
}

/// How a check stands in one place.
struct Reading<'a> {
    status: CheckStatus,
    /// The severity of its run of bad results, or of its flapping.
    worst: Option<CheckStatus>,
    /// Enough results in a row have been bad.
    confirmed: bool,
    flapping: bool,
    output: &'a str,
    since: Time,
}

/// What the database holds, outside the state, that bears on alerts.
#[derive(Debug, Default)]
pub struct StoredTroubles {
    /// The latest results that are not ok, flap or are overdue.
    pub results: Vec<LatestRow>,
    /// The agents that have dropped results within [`AFTERMATH`].
    pub dropping_agents: Vec<AgentName>,
    pub receivers: Vec<ReceiverFailureRow>,
}

/// Without `stored`, the alerts that depend on it stay as they are.
pub fn find_conditions(
    state: &State,
    now: Time,
    heartbeats: &Heartbeats,
    stored: Option<StoredTroubles>,
    storage: Option<Finding>,
    peers: Vec<Peer>,
) -> Conditions {
    let mut survey =
        Survey { state, now, has_storage_trouble: storage.is_some(), found: Conditions::new() };
    match stored {
        Some(StoredTroubles { results, dropping_agents, receivers }) => {
            results.into_iter().for_each(|latest| survey.on_result(latest));
            survey.on_dropped_results(dropping_agents);
            survey.on_delivery(failing_lanes(state, &receivers, now));
        }
        None => survey.hold_unread(),
    }
    survey.on_storage(storage);
    survey.on_monitors();
    survey.on_agents();
    survey.on_fleet();
    for server in state.servers.values() {
        survey.on_server(server, heartbeats.row(server).map_or(0, |row| row.clock_offset_ms));
    }
    survey.on_groups();
    survey.on_lease();
    peers.into_iter().for_each(|peer| survey.on_peer(peer));
    // What has no beginning of its own began when its alert did.
    for alert in state.open_alerts() {
        let condition = survey.found.get_mut(&alert.subject);
        if let Some(condition) = condition.filter(|it| !it.repeats(alert)) {
            condition.began = condition.began.min(alert.opened_at);
        }
    }
    survey.found
}

impl Survey<'_> {
    fn add(
        &mut self,
        subject: AlertSubject,
        severity: CheckStatus,
        trigger: Trigger,
        summary: String,
    ) -> &mut Condition {
        let began = self.beginning(&subject).unwrap_or(self.now);
        let condition =
            Condition { severity, summary, flapping: false, trigger, began, output: None };
        self.found.entry(subject).insert_entry(condition).into_mut()
    }

    fn beginning(&self, AlertSubject { kind, agent, server, .. }: &AlertSubject) -> Option<Time> {
        match kind {
            AlertKind::AgentDown => {
                Some(connection_since(self.state, self.state.agents.get(agent.as_ref()?)?))
            }
            AlertKind::ServerDown => Some(self.state.servers.get(server.as_ref()?)?.earliest_end()),
            AlertKind::MasterChanged => Some(self.state.lease()?.began_at),
            _ => None,
        }
    }

    fn hold_unread(&mut self) {
        use AlertKind::{Check, DeliveryFailing, ResultsDropped};
        for alert in self.state.open_alerts() {
            let AlertSubject { kind, agent, .. } = &alert.subject;
            if matches!((kind, agent), (Check, Some(_)) | (ResultsDropped | DeliveryFailing, _)) {
                self.add(
                    alert.subject.clone(),
                    alert.severity,
                    Trigger::Hold,
                    alert.summary.clone(),
                );
            }
        }
    }

    /// `place` is where the check runs, as the end of "NAME is critical".
    fn judge(&self, name: impl Display, place: &str, reading: Reading, then: Trigger) -> Condition {
        let Reading { status, worst, confirmed, flapping, output, since } = reading;
        let severity = worst.unwrap_or(status).max(status);
        let (trigger, words) = match severity {
            _ if flapping => (then, format!("flapping between ok and {severity}")),
            CheckStatus::Unknown => {
                (Trigger::After(self.state.setting(Setting::UnknownGrace)), severity.to_string())
            }
            _ if confirmed => (then, severity.to_string()),
            _ => (Trigger::Hold, severity.to_string()),
        };
        Condition {
            severity,
            summary: format!("{name} is {words}{place}: {output}"),
            flapping,
            trigger,
            began: since,
            output: Some(output.to_owned()),
        }
    }

    /// Only the latest result counts, so a backlog pages for nothing that is over.
    fn on_result(&mut self, latest: LatestRow) {
        let LatestRow { agent, check_name, status, worst, flapping, output, .. } = &latest;
        let Some((row, check)) =
            self.state.agents.get(agent).zip(self.state.check(check_name).ok())
        else {
            return;
        };
        if !self.state.runs(row, check) || latest.stored_at < check.results_since(row) {
            return;
        }
        let (spec, age) = (&check.fields.spec, self.now.since(latest.stored_at));
        let is_overdue = age > spec.result_lifetime();
        let overdue = format!("its last result is {} old", span(age));
        let reading = if is_overdue {
            let (status, since) = (CheckStatus::Unknown, latest.stored_at);
            Reading {
                status,
                worst: None,
                confirmed: false,
                flapping: false,
                output: &overdue,
                since,
            }
        } else if *status != CheckStatus::Ok || *flapping {
            let confirmed = latest.failures >= spec.alert_after();
            Reading {
                status: *status,
                worst: *worst,
                confirmed,
                flapping: *flapping,
                output,
                since: latest.since.max(check.results_since(row)),
            }
        } else {
            return;
        };
        let mut condition = self.judge(check_name, &format!(" on {agent}"), reading, BRIEFLY);
        // Its agent may be gone too, which slower beats take longer to show.
        if is_overdue && let Trigger::After(wait) = &mut condition.trigger {
            *wait += self.state.agents.slowdown().of(AGENT_SILENCE) - AGENT_SILENCE;
        }
        // An agent that is gone has an alert of its own, and not one more for each of its checks. So has storage.
        if self.state.connection(row).is_none() || is_overdue && self.has_storage_trouble {
            if *status == CheckStatus::Ok && !flapping {
                return;
            }
            condition.trigger = Trigger::Hold;
        }
        let subject = AlertSubject {
            agent: Some(latest.agent),
            check: Some(latest.check_name),
            ..AlertSubject::of(AlertKind::Check)
        };
        self.found.insert(subject, condition);
    }

    fn on_monitors(&mut self) {
        for check in self.state.checks.values().filter(|check| self.state.probes(check)) {
            let monitor = self.state.monitors.get(&check.id);
            if let Some(row) = monitor.filter(|row| row.status != CheckStatus::Ok || row.flapping) {
                let (name, status, output) = (&check.fields.name, row.status, &row.output);
                let (worst, confirmed, flapping) = (row.worst, row.confirmed, row.flapping);
                let reading =
                    Reading { status, worst, confirmed, flapping, output, since: row.since };
                let subject = AlertSubject {
                    check: Some(name.clone()),
                    ..AlertSubject::of(AlertKind::Check)
                };
                self.found.insert(subject, self.judge(name, "", reading, AT_ONCE));
            }
        }
    }

    fn on_storage(&mut self, finding: Option<Finding>) {
        if let Some(Finding { severity, text, .. }) = finding {
            let is_failing = severity == Severity::Critical;
            let severity = if is_failing { CheckStatus::Critical } else { CheckStatus::Warning };
            self.add(AlertSubject::of(AlertKind::StorageFailing), severity, BRIEFLY, text);
        }
    }

    fn on_delivery(&mut self, failing: BTreeMap<String, (Time, String)>) {
        for (name, (since, summary)) in failing {
            let subject = AlertSubject {
                destination: Some(name),
                ..AlertSubject::of(AlertKind::DeliveryFailing)
            };
            self.add(subject, CheckStatus::Critical, AT_ONCE, summary).began = since;
        }
    }

    fn on_agents(&mut self) {
        // With no server to go to, being gone is no fault of an agent's.
        let has_refuge = self.state.servers.values().any(|server| server.mode() == Mode::Normal);
        let trigger =
            if has_refuge { Trigger::After(self.state.agent_grace()) } else { Trigger::Hold };
        for agent in self.state.unconnected().filter(|agent| agent.ephemeral_ms.is_none()) {
            let since = connection_since(self.state, agent).time_of_day();
            let summary =
                format!("The agent {} is down: it has had no server since {since}.", agent.name);
            self.add(
                about_agent(AlertKind::AgentDown, &agent.name),
                CheckStatus::Critical,
                trigger,
                summary,
            );
        }
    }

    /// Ephemeral agents are expected to go, so they count only together.
    fn on_fleet(&mut self) {
        if let Some((summary, trigger)) = mass_vanishing(self.state, self.now) {
            self.add(
                AlertSubject::of(AlertKind::AgentsVanished),
                CheckStatus::Critical,
                trigger,
                summary,
            );
        }
        for (name, summary) in expiring_tokens(self.state, self.now) {
            let subject =
                AlertSubject { token: Some(name), ..AlertSubject::of(AlertKind::TokenExpiring) };
            self.add(subject, CheckStatus::Warning, AT_ONCE, summary);
        }
    }

    fn on_dropped_results(&mut self, dropping_agents: Vec<AgentName>) {
        for agent in dropping_agents.iter().filter(|agent| self.state.agents.contains_key(*agent)) {
            let summary =
                format!("The spool of {agent} dropped results before it could deliver them.");
            self.add(
                about_agent(AlertKind::ResultsDropped, agent),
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
            let summary = match uncertain_end(&[server]) {
                Some(between) => format!("The server {name} went down {between}."),
                None => format!("The server {name} went down at {}.", server.since.time_of_day()),
            };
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
        for group in self.state.groups.values() {
            let servers =
                || self.state.servers.values().filter(|server| server.group_id == Some(group.id));
            if servers().any(|server| server.mode() == Mode::Normal) {
                continue;
            }
            // A group whose servers are all in maintenance, or that has none, is as an operator wants it.
            let trigger = if servers().any(is_failed) { AT_ONCE } else { Trigger::Hold };
            if let agents @ 1.. = self.state.agents.count_in_group(group.id) {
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
            PeerLink::Down => Trigger::After(self.state.setting(Setting::UnknownGrace)),
        };
        let cause = last_error.map(|error| error.detail).unwrap_or_default();
        let summary = format!("No changes arrive from the peer {name}: {cause}");
        let subject = AlertSubject { peer: Some(name), ..AlertSubject::of(AlertKind::PeerDown) };
        self.add(subject, CheckStatus::Warning, trigger, summary);
    }

    fn on_lease(&mut self) {
        let Some(term) =
            self.state.lease().filter(|term| self.now.since(term.began_at) < AFTERMATH)
        else {
            return;
        };
        let why = match term.cause {
            TermCause::ProcessGone => "the last master's process ended",
            TermCause::LeaseExpired => "the last master's lease expired",
            TermCause::First | TermCause::Handover | TermCause::Shutdown => return,
        };
        let summary =
            format!("{} became master in epoch {}, because {why}.", term.server, term.epoch);
        self.add(
            AlertSubject::of(AlertKind::MasterChanged),
            CheckStatus::Warning,
            AT_ONCE,
            summary,
        );
    }
}

fn about_agent(kind: AlertKind, agent: &AgentName) -> AlertSubject {
    AlertSubject { agent: Some(agent.clone()), ..AlertSubject::of(kind) }
}

/// Down, and not in maintenance.
pub fn is_failed(server: &ServerRow) -> bool {
    !server.is_alive() && server.duty == Duty::Normal
}

/// The bounds of when dead servers went down, if one of them did so in a blackout.
pub(super) fn uncertain_end(dead: &[&ServerRow]) -> Option<String> {
    let from = dead.iter().map(|it| it.earliest_end()).min()?;
    let to = dead.iter().filter(|it| it.earliest_end() < it.since).map(|it| it.since).max()?;
    Some(format!("at some time between {} and {}", from.time_of_day(), to.time_of_day()))
}
