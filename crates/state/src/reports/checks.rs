//! Checks and results as the API shows them. Nothing that may be stale is called ok.

use std::collections::{BTreeMap, HashMap};

use roost_engine::health::CheckNote;
use roost_model::search::{CheckField, On, Term};
use roost_model::{
    AgentName, Check, CheckName, CheckResult, CheckState, CheckStatus, DeliveryLedger, Problem,
    Role, ServerName, StatusCounts, Time, millis,
};

use crate::outages::connection_since;
use crate::rows::{AgentRow, LatestRow, StreamRow};
use crate::state::{State, StoredCheck};

/// Each check's last stored status on each agent, and when that was stored.
pub type Statuses = HashMap<CheckName, HashMap<AgentName, (CheckStatus, Time)>>;

pub fn matches_check(check: &Check, term: &Term<CheckField>) -> bool {
    match term.on {
        On::Text => term.holds_for([check.name.as_str(), &check.spec.target]),
        On::Label(_) => term.holds_for(None),
        On::Field(CheckField::Name) => term.holds_for([check.name.as_str()]),
        On::Field(CheckField::Kind) => term.holds_for([check.spec.kind.as_str()]),
        On::Field(CheckField::Status) => term.holds_for([check.status.as_str()]),
        On::Field(CheckField::On) => term.holds_for([check.spec.runs_on.as_str()]),
        On::Field(CheckField::Owner) => {
            term.holds_for(check.owner.as_ref().map(|owner| owner.as_str()))
        }
    }
}

/// `can_write` says whether a server could announce that a monitor's status has changed.
pub fn describe_check(
    state: &State,
    check: &StoredCheck,
    statuses: &Statuses,
    role: Role,
    can_write: impl Fn(&ServerName) -> bool,
    now: Time,
) -> Check {
    let (mut agents, mut worst) = (StatusCounts::default(), None);
    let reported = statuses.get(&check.fields.name);
    for agent in
        state.agents.values().take_while(|_| !check.is_monitor()).filter(|it| state.runs(it, check))
    {
        let latest = reported.and_then(|by_agent| by_agent.get(&agent.name)).copied();
        let status = status_of(state, agent, check, latest, now);
        worst = worst.max(Some(status));
        agents.add(status);
    }
    let monitor = state.monitors.get(&check.id).filter(|_| state.probes(check));
    let announced = monitor.filter(|row| row.owner.iter().all(&can_write));
    Check {
        name: check.fields.name.clone(),
        spec: state.spec_of(check).shown_to(role),
        status: announced.map(|monitor| monitor.status).or(worst).unwrap_or(CheckStatus::Unknown),
        agents,
        elsewhere: check.is_monitor() && !state.probes(check),
        owner: monitor.and_then(|monitor| monitor.owner.clone()),
        epoch: monitor.map(|monitor| monitor.epoch),
        since: announced.map(|monitor| monitor.since),
        output: announced.map(|monitor| monitor.output.clone()),
    }
}

/// `None` if the agent runs no check.
pub(super) fn worst_status(
    state: &State,
    agent: &AgentRow,
    statuses: &Statuses,
    now: Time,
) -> Option<CheckStatus> {
    let status = |check: &StoredCheck| {
        let latest = statuses.get(&check.fields.name).and_then(|it| it.get(&agent.name));
        status_of(state, agent, check, latest.copied(), now)
    };
    state.checks.values().filter(|check| state.runs(agent, check)).map(status).max()
}

/// What the overview says of the checks, in order of name. It looks at no agent but those in `troubles`,
/// which are the latest results that are not ok.
pub fn check_notes(
    state: &State,
    troubles: &[LatestRow],
    can_write: impl Fn(&ServerName) -> bool,
    now: Time,
) -> Vec<(CheckName, CheckNote)> {
    let by_name = BTreeMap::from_iter(state.checks.values().map(|it| (&it.fields.name, it)));
    let mut counts = BTreeMap::<_, BTreeMap<_, usize>>::new();
    for row in troubles {
        let both = state.agents.get(&row.agent).zip(by_name.get(&row.check_name));
        if let Some((agent, check)) = both.filter(|(agent, check)| state.runs(agent, check)) {
            let status = status_of(state, agent, check, Some((row.status, row.stored_at)), now);
            *counts.entry(check.id).or_default().entry(status).or_default() += 1;
        }
    }
    let note = |check: &StoredCheck| {
        if check.is_monitor() {
            let monitor = state.monitors.get(&check.id).filter(|_| state.probes(check))?;
            let is_news =
                monitor.status >= CheckStatus::Warning && monitor.owner.iter().all(&can_write);
            return is_news.then_some(CheckNote::Monitor(monitor.status));
        }
        let worst =
            counts.get(&check.id).and_then(|it| it.range(CheckStatus::Warning..).next_back());
        let idle = state.is_idle(check).then_some(CheckNote::PicksNoAgent);
        idle.or(worst.map(|(status, agents)| CheckNote::OnAgents(*status, *agents)))
    };
    by_name.into_iter().filter_map(|(name, check)| Some((name.clone(), note(check)?))).collect()
}

/// How checks stand on agents, worst first: one agent's, one check's, or all.
pub fn check_states(
    state: &State,
    agent: Option<&AgentName>,
    check: Option<&CheckName>,
    latest: Vec<LatestRow>,
    now: Time,
) -> Result<Vec<CheckState>, Problem> {
    let checks: Vec<_> = match check {
        Some(name) => vec![state.check(name)?],
        None => state.checks.values().filter(|it| !it.is_monitor() && !state.is_idle(it)).collect(),
    };
    let agents: Vec<_> = match agent {
        Some(name) => vec![state.agent(name)?],
        None => state.agents.values().take_while(|_| !checks.is_empty()).collect(),
    };

    let mut latest: HashMap<_, _> =
        latest.into_iter().map(|row| ((row.agent.clone(), row.check_name.clone()), row)).collect();

    let mut states = Vec::new();
    for agent in agents {
        for check in checks.iter().filter(|check| state.runs(agent, check)) {
            let key = (agent.name.clone(), check.fields.name.clone());
            let born = check.results_since(agent);
            let row: Option<LatestRow> = latest.remove(&key).filter(|row| row.stored_at >= born);
            let reported = row.as_ref().map(|row| (row.status, row.stored_at));
            let status = status_of(state, agent, check, reported, now);
            let since = match (state.connection(agent), &row) {
                (None, _) => Some(connection_since(state, agent)),
                (Some(_), Some(row)) if row.status == status => Some(row.since.max(born)),
                (Some(_), row) => {
                    row.as_ref().map(|row| row.stored_at + check.fields.spec.result_lifetime())
                }
            };
            states.push(CheckState {
                agent: key.0,
                check: key.1,
                status,
                since,
                age_ms: row.as_ref().map(|row| millis(now.since(row.stored_at))),
                latest: row.map(CheckResult::from),
            });
        }
    }
    states.sort_by(|a, b| (b.status, &a.agent, &a.check).cmp(&(a.status, &b.agent, &b.check)));
    Ok(states)
}

/// The account of all of one agent's streams.
pub fn ledger_of(streams: &[StreamRow]) -> DeliveryLedger {
    let mut ledger = DeliveryLedger {
        as_of: streams.iter().map(|row| row.heard_at).max(),
        ..Default::default()
    };
    for row in streams {
        let waiting = row.last_seq.saturating_sub(row.mark);
        // Each delivery tells of every unfinished stream, so one that the last left out went with its spool.
        let abandoned = if Some(row.heard_at) == ledger.as_of { 0 } else { waiting };
        ledger.produced += (row.last_seq + 1).saturating_sub(row.first_seq);
        ledger.stored += (row.mark + 1).saturating_sub(row.first_seq + row.dropped);
        ledger.spooled += waiting - abandoned;
        ledger.dropped += row.dropped + abandoned;
        ledger.last_drop =
            ledger.last_drop.max(row.dropped_at).max((abandoned > 0).then_some(row.heard_at));
    }
    ledger
}

/// The status that was stored last, at that time, holds only while the agent is connected and its next
/// result is not overdue.
fn status_of(
    state: &State,
    agent: &AgentRow,
    check: &StoredCheck,
    latest: Option<(CheckStatus, Time)>,
    now: Time,
) -> CheckStatus {
    let oldest = check.results_since(agent).max(now - check.fields.spec.result_lifetime());
    let current = state.connection(agent).and(latest).filter(|(_, at)| *at >= oldest);
    current.map_or(CheckStatus::Unknown, |(status, _)| status)
}
