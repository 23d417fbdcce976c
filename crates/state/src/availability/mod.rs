//! Works out from the record how available agents, groups, servers and checks were.

mod tally;

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::time::Duration;

use roost_model::{
    AgentName, AlertKind, AlertSubject, Availability, AvailabilityBy, Blackout, CheckName,
    CheckStatus, Mode, Outage, Problem, ServerName, Spans, Time,
};
use uuid::Uuid;

pub use self::tally::sum;
use self::tally::{Past, periods};
use crate::alerting::PastWindows;
use crate::outages::{lasting_outage, outage_before};
use crate::reports::{Seen, all_agents, search_among};
use crate::rows::{
    AgentRow, AlertRow, FormerAgentRow, ModeChangeRow, MonitorChangeRow, MoveRow,
    SeverityChangeRow, WindowRunRow,
};
use crate::state::{State, StoredCheck};

/// The row of the agents that are in no group. No group can have this name.
const UNGROUPED: &str = "(no group)";

/// What the database holds of a range of time. Each list is oldest first.
#[derive(Debug, Default)]
pub struct Records {
    /// The moves that ended an outage which reaches into the range, and first connections after its start.
    pub moves: Vec<MoveRow>,
    /// These two begin with the last change before the range.
    pub mode_changes: Vec<ModeChangeRow>,
    pub monitor_changes: Vec<MonitorChangeRow>,
    pub blackouts: Vec<Blackout>,
    pub window_runs: Vec<WindowRunRow>,
    pub alerts: Vec<AlertRow>,
    /// These two hold all that came after the range's start, even after its end.
    pub severity_changes: Vec<SeverityChangeRow>,
    pub former_agents: Vec<FormerAgentRow>,
}

/// The records of a range, sorted by what they are about.
pub struct Survey<'a> {
    state: &'a State,
    range: Range<Time>,
    records: &'a Records,
    moves: HashMap<&'a AgentName, Vec<&'a MoveRow>>,
    alerts: HashMap<(&'a AgentName, &'a CheckName), Vec<&'a AlertRow>>,
    severity_changes: HashMap<Uuid, Vec<&'a SeverityChangeRow>>,
    former_agents: HashMap<&'a AgentName, Vec<&'a FormerAgentRow>>,
    maintenances: HashMap<&'a ServerName, Spans>,
    blackouts: Spans,
    windows: PastWindows<'a>,
}

impl<'a> Survey<'a> {
    pub fn new(state: &'a State, records: &'a Records, range: Range<Time>) -> Self {
        let mut survey = Self {
            state,
            range,
            records,
            moves: HashMap::new(),
            alerts: HashMap::new(),
            severity_changes: HashMap::new(),
            former_agents: HashMap::new(),
            maintenances: HashMap::new(),
            blackouts: records.blackouts.iter().map(|it| it.began_at..it.ended_at).collect(),
            windows: PastWindows::of(&records.window_runs),
        };
        for arrival in &records.moves {
            survey.moves.entry(&arrival.agent).or_default().push(arrival);
        }
        for alert in records.alerts.iter().filter(|it| it.subject.kind == AlertKind::Check) {
            if let Some(key) = alert.subject.agent.as_ref().zip(alert.subject.check.as_ref()) {
                survey.alerts.entry(key).or_default().push(alert);
            }
        }
        for change in &records.severity_changes {
            survey.severity_changes.entry(change.alert).or_default().push(change);
        }
        for former in &records.former_agents {
            // One that was removed after the state was taken is in both.
            let present = state.agents.get(&former.name);
            if present.is_none_or(|it| it.enrolled_at != former.agent.enrolled_at) {
                survey.former_agents.entry(&former.name).or_default().push(former);
            }
        }
        for server in state.servers.keys().chain(state.removed_servers.keys()) {
            let planned = survey.modes_of(server).into_iter().filter(|(it, _)| it.is_planned());
            survey.maintenances.insert(server, planned.map(|(_, span)| span).collect());
        }
        survey
    }

    /// The agents that a search finds, also among those that have been removed.
    pub fn agents(&self, query: &str, now: Time) -> Result<Vec<&'a AgentRow>, Problem> {
        let state = self.state;
        let former = self.former_agents.values().flatten().copied();
        let all = all_agents(state, now).chain(former.map(|it| Seen::of(state, &it.agent, now)));
        Ok(search_among(state, all, query)?.into_iter().map(|seen| seen.row).collect())
    }

    /// The rows of a report, with the least available first. Of the agents, only these are counted.
    pub fn rows(&self, by: AvailabilityBy, agents: &[&AgentRow]) -> Vec<Availability> {
        let mut rows: Vec<_> = match by {
            AvailabilityBy::Agent => {
                let mut rows = self.sums(agents, |agent| agent.name.to_string());
                for row in &mut rows {
                    row.removed = self.state.agents.get(row.name.as_str()).is_none();
                }
                rows
            }
            AvailabilityBy::Group => self.sums(agents, |agent| {
                self.state.group_name(agent.group_id).map_or(UNGROUPED, |it| it.as_str()).to_owned()
            }),
            AvailabilityBy::Server => {
                self.state.servers.keys().map(|it| self.of_server(it)).collect()
            }
            AvailabilityBy::Check => self.of_checks(agents),
        };
        let percent = |it: &Availability| it.percent.unwrap_or(f64::INFINITY);
        rows.sort_by(|a, b| percent(a).total_cmp(&percent(b)).then_with(|| a.name.cmp(&b.name)));
        rows
    }

    pub fn of_agent(&self, agent: &AgentRow) -> Availability {
        let it = self.past_of(agent).tally(&agent.name, self.life_of(agent));
        Availability { dark_ms: Some(it.down_ms + it.planned_ms), ..it }
    }

    /// The times without a server that reach into the range, of whichever agent had this name.
    pub fn outages_of(&self, name: &AgentName) -> Vec<Outage> {
        let over = self.moves.get(name).into_iter().flatten().filter_map(|it| outage_before(it));
        let former = self.former_agents.get(name).into_iter().flatten();
        let lasting = self.state.agents.get(name).and_then(|it| lasting_outage(self.state, it));
        let last = former.filter_map(|it| it.outage.clone()).chain(lasting);
        let mut all = Vec::from_iter(over.chain(last.filter(|it| earliest(it) < self.range.end)));
        all.sort_by_key(|it| it.began_at);
        all
    }

    /// Whether an outage ended with its agent's removal, and not with its return.
    pub fn ended_in_removal(&self, name: &AgentName, outage: &Outage) -> bool {
        let mut former = self.former_agents.get(name).into_iter().flatten();
        former.any(|it| it.outage.as_ref() == Some(outage))
    }

    /// The part of the range from an agent's first connection until it finished or was removed.
    fn life_of(&self, agent: &AgentRow) -> Range<Time> {
        let mut former = self.former_agents.get(&agent.name).into_iter().flatten();
        let removed_at =
            former.find(|it| it.agent.enrolled_at == agent.enrolled_at).map(|it| it.removed_at);
        let moves = self.moves.get(&agent.name).into_iter().flatten();
        let own = moves.filter(|it| removed_at.is_none_or(|end| it.at < end));
        let first = own.filter(|it| it.from_server.is_none()).map(|it| it.at).max();
        let start = match agent.link {
            Some(_) => first.unwrap_or_default().max(agent.enrolled_at),
            None => self.range.end,
        };
        let end = match agent.is_finished() {
            true => self.state.connection_changed_at(agent),
            false => removed_at.unwrap_or(self.range.end),
        };
        start.max(self.range.start)..end.min(self.range.end)
    }

    fn past_of(&self, agent: &AgentRow) -> Past {
        let outages = self.outages_of(&agent.name);
        let unsure = outages.iter().map(|it| earliest(it)..it.began_at);
        let unknown = unsure.chain(self.blackouts.iter()).collect();
        if outages.is_empty() {
            return Past { unknown, ..Past::default() };
        }
        let span = |it: &Outage| it.began_at..it.ended_at.unwrap_or(self.range.end);
        // An outage is a maintenance's doing if it began while its server was in one.
        let in_maintenance = |it: &Outage| {
            let maintenance =
                self.maintenances.get(&it.server)?.around(it.began_at.max(self.range.start))?;
            Some(it.began_at..maintenance.end.min(span(it).end))
        };
        let silenced = self.silenced_for(agent, AlertSubject::of(AlertKind::AgentDown));
        Past {
            down: outages.iter().map(span).collect(),
            excused: outages.iter().filter_map(in_maintenance).chain(silenced.iter()).collect(),
            unknown,
        }
    }

    /// Adds up the agents that belong in the same row.
    fn sums(
        &self,
        agents: &[&AgentRow],
        row_of: impl Fn(&AgentRow) -> String,
    ) -> Vec<Availability> {
        let mut rows = BTreeMap::<_, Vec<_>>::new();
        for agent in agents {
            rows.entry(row_of(agent)).or_default().push(self.of_agent(agent));
        }
        rows.into_iter().map(|(name, members)| sum(name, members)).collect()
    }

    fn modes_of(&self, server: &ServerName) -> Vec<(&'a ModeChangeRow, Range<Time>)> {
        let own = self.records.mode_changes.iter().filter(|it| it.server == *server);
        periods(&Vec::from_iter(own), |it| it.at, self.range.end)
    }

    fn of_server(&self, name: &ServerName) -> Availability {
        let modes = self.modes_of(name);
        let spans = |is_wanted: fn(&ModeChangeRow) -> bool| {
            Spans::from_iter(
                modes.iter().filter(|(it, _)| is_wanted(it)).map(|(_, span)| span.clone()),
            )
        };
        let server = Some(name.clone());
        let silenced =
            self.silenced(AlertSubject { server, ..AlertSubject::of(AlertKind::ServerDown) });
        let past = Past {
            down: spans(|it| it.mode != Mode::Normal),
            excused: spans(ModeChangeRow::is_planned).and(&silenced),
            unknown: self.blackouts.clone(),
        };
        past.tally(name, self.since(modes.first().map(|(it, _)| it.at)))
    }

    fn of_checks(&self, agents: &[&AgentRow]) -> Vec<Availability> {
        // Nothing is heard of a check while its agent has no server.
        let unheard = Vec::from_iter(agents.iter().map(|agent| {
            let Past { down, unknown, .. } = self.past_of(agent);
            (*agent, self.life_of(agent), down.and(&unknown))
        }));
        let row = |check: &StoredCheck| {
            if check.is_monitor() {
                return self.state.probes(check).then(|| self.of_monitor(check));
            }
            let runners = unheard.iter().filter(|(agent, ..)| self.state.runs(agent, check));
            let parts = runners.map(|(agent, life, unheard)| {
                let existed = life.start.max(check.results_since(agent))..life.end;
                self.past_of_check(agent, &check.fields.name, unheard).tally("", existed)
            });
            Some(sum(&check.fields.name, parts))
        };
        self.state.checks.values().filter_map(row).collect()
    }

    /// Results are kept for less long than the history, so it is a check's alerts that tell.
    fn past_of_check(&self, agent: &AgentRow, check: &CheckName, unheard: &Spans) -> Past {
        let Some(alerts) = self.alerts.get(&(&agent.name, check)) else {
            return Past { unknown: unheard.clone(), ..Past::default() };
        };
        let spans = |severity| {
            let all = alerts.iter().flat_map(|it| self.severities_of(it));
            Spans::from_iter(all.filter(|(it, _)| *it == severity).map(|(_, span)| span))
        };
        let check = Some(check.clone());
        Past {
            down: spans(CheckStatus::Critical).without(unheard),
            excused: self
                .silenced_for(agent, AlertSubject { check, ..AlertSubject::of(AlertKind::Check) }),
            unknown: spans(CheckStatus::Unknown).and(unheard),
        }
    }

    /// The worst severity that an alert had within the range.
    pub fn worst_severity(&self, alert: &AlertRow) -> CheckStatus {
        let within =
            |span: &Range<Time>| span.start < self.range.end && span.end > self.range.start;
        let had = self.severities_of(alert).into_iter().filter(|(_, span)| within(span));
        had.map(|(severity, _)| severity).max().unwrap_or(alert.severity)
    }

    /// Each severity that an alert has had, and when.
    fn severities_of(&self, alert: &AlertRow) -> Vec<(CheckStatus, Range<Time>)> {
        let changes = self.severity_changes.get(&alert.id).into_iter().flatten();
        let last = (alert.severity, alert.resolved_at.unwrap_or(self.range.end));
        let (mut severities, mut since) = (Vec::new(), alert.opened_at);
        for (severity, until) in changes.map(|it| (it.was, it.at)).chain([last]) {
            severities.push((severity, since..until));
            since = until;
        }
        severities
    }

    fn of_monitor(&self, monitor: &StoredCheck) -> Availability {
        let own = self.records.monitor_changes.iter().filter(|it| it.check_id == monitor.id);
        let statuses = periods(&Vec::from_iter(own), |it| it.at, self.range.end);
        let spans = |status| {
            Spans::from_iter(
                statuses.iter().filter(|(it, _)| it.status == status).map(|(_, span)| span.clone()),
            )
        };
        let check = Some(monitor.fields.name.clone());
        let past = Past {
            down: spans(CheckStatus::Critical).without(&self.blackouts),
            excused: self.silenced(AlertSubject { check, ..AlertSubject::of(AlertKind::Check) }),
            unknown: spans(CheckStatus::Unknown).and(&self.blackouts),
        };
        past.tally(&monitor.fields.name, self.since(statuses.first().map(|(it, _)| it.at)))
    }

    fn silenced(&self, subject: AlertSubject) -> Spans {
        self.windows.covering(self.state, subject, None)
    }

    fn silenced_for(&self, agent: &AgentRow, subject: AlertSubject) -> Spans {
        let subject = AlertSubject { agent: Some(agent.name.clone()), ..subject };
        self.windows.covering(self.state, subject, Some(agent))
    }

    /// The part of the range since a thing's `first` record.
    fn since(&self, first: Option<Time>) -> Range<Time> {
        first.unwrap_or(self.range.end).max(self.range.start)..self.range.end
    }
}

/// The earliest moment at which an outage can have begun.
fn earliest(outage: &Outage) -> Time {
    outage.began_at - Duration::from_millis(outage.unknown_ms)
}
