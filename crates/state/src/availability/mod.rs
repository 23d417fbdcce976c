//! Works out from the record how available agents, groups, servers and checks were.

mod tally;

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::time::Duration;

use roost_model::{
    AgentName, AlertKind, AlertSubject, Availability, AvailabilityBy, Blackout, CheckName,
    CheckStatus, Mode, Outage, ServerName, Spans, Time,
};

pub use self::tally::sum;
use self::tally::{Past, periods};
use crate::alerting::PastWindows;
use crate::outages::{outage_after, outage_before};
use crate::rows::{AgentRow, AlertRow, ModeChangeRow, MonitorChangeRow, MoveRow, WindowRunRow};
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
}

/// The records of a range, sorted by what they are about.
pub struct Survey<'a> {
    state: &'a State,
    range: Range<Time>,
    records: &'a Records,
    moves: HashMap<&'a AgentName, Vec<&'a MoveRow>>,
    alerts: HashMap<(&'a AgentName, &'a CheckName), Vec<&'a AlertRow>>,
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
        for server in state.servers.keys().chain(state.removed_servers.keys()) {
            let planned = survey.modes_of(server).into_iter().filter(|(it, _)| is_planned(it));
            survey.maintenances.insert(server, planned.map(|(_, span)| span).collect());
        }
        survey
    }

    /// The rows of a report, with the least available first. Of the agents, only these are counted.
    pub fn rows(&self, by: AvailabilityBy, agents: &[&AgentRow]) -> Vec<Availability> {
        let mut rows: Vec<_> = match by {
            AvailabilityBy::Agent => agents.iter().map(|agent| self.of_agent(agent)).collect(),
            AvailabilityBy::Group => self.of_groups(agents),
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
        let link = self.state.agents.get(name).and_then(|agent| agent.link.as_ref());
        let lasting = link.and_then(|link| outage_after(self.state, link));
        over.chain(lasting.filter(|it| earliest(it) < self.range.end)).collect()
    }

    /// The part of the range since an agent first connected. An ephemeral agent that has stopped is gone for good.
    fn life_of(&self, agent: &AgentRow) -> Range<Time> {
        let moves = self.moves.get(&agent.name).into_iter().flatten();
        let first = moves.filter(|it| it.from_server.is_none()).map(|it| it.at).max();
        let start = match agent.link {
            Some(_) => first.unwrap_or_default().max(agent.enrolled_at),
            None => self.range.end,
        };
        let end = match agent.ephemeral_ms.is_some() && agent.has_stopped() {
            true => self.state.connection_changed_at(agent).min(self.range.end),
            false => self.range.end,
        };
        start.max(self.range.start)..end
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
        let agent = Some(agent.name.clone());
        let silenced =
            self.silenced(AlertSubject { agent, ..AlertSubject::of(AlertKind::AgentDown) });
        Past {
            down: outages.iter().map(span).collect(),
            excused: outages.iter().filter_map(in_maintenance).chain(silenced.iter()).collect(),
            unknown,
        }
    }

    fn of_groups(&self, agents: &[&AgentRow]) -> Vec<Availability> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for agent in agents {
            let group = self.state.group_name(agent.group_id).map_or(UNGROUPED, |it| it.as_str());
            groups.entry(group).or_default().push(self.of_agent(agent));
        }
        groups.into_iter().map(|(group, members)| sum(group, members)).collect()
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
            excused: spans(is_planned).and(&silenced),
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
            let open = alerts.iter().filter(|it| it.severity == severity);
            Spans::from_iter(open.map(|it| it.opened_at..it.resolved_at.unwrap_or(self.range.end)))
        };
        let (agent, check) = (Some(agent.name.clone()), Some(check.clone()));
        Past {
            down: spans(CheckStatus::Critical).without(unheard),
            excused: self.silenced(AlertSubject {
                agent,
                check,
                ..AlertSubject::of(AlertKind::Check)
            }),
            unknown: spans(CheckStatus::Unknown).and(unheard),
        }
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
        self.windows.covering(self.state, subject)
    }

    /// The part of the range since a thing's `first` record.
    fn since(&self, first: Option<Time>) -> Range<Time> {
        first.unwrap_or(self.range.end).max(self.range.start)..self.range.end
    }
}

/// A server of schema 7 writes only the mode.
fn is_planned(change: &ModeChangeRow) -> bool {
    change.planned || change.mode == Mode::Maintenance
}

/// The earliest moment at which an outage can have begun.
fn earliest(outage: &Outage) -> Time {
    outage.began_at - Duration::from_millis(outage.unknown_ms)
}
