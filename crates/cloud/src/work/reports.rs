//! Checks and results as the API shows them. Nothing that may be stale is called ok.

use std::collections::HashMap;
use std::time::Duration;

use roost_model::search::{CheckField, On, Search, Term};
use roost_model::{
    AgentName, Check, CheckName, CheckResult, CheckState, CheckStatus, DatabaseSize,
    DeliveryLedger, MonitorChange, Observation, Page, Paging, Problem, ResultQuery, Role,
    SearchQuery, StatusCounts, Time, millis,
};
use roost_store::{AgentRow, LatestRow, MonitorChangeRow, MonitorRow, StreamRow};

use super::StoredCheck;
use crate::Cloud;
use crate::ledger::View;

type Statuses = HashMap<CheckName, HashMap<AgentName, (CheckStatus, Time)>>;

impl Cloud {
    pub async fn search_checks(
        &self,
        query: &SearchQuery,
        role: Role,
    ) -> Result<Vec<Check>, Problem> {
        let search = Search::<CheckField>::checked(query.q.as_deref().unwrap_or_default())?;
        let holds = |check: &Check, term: &Term<CheckField>| match term.on {
            On::Text => term.holds_for([check.name.as_str(), &check.spec.target]),
            On::Label(_) => term.holds_for(None),
            On::Field(CheckField::Name) => term.holds_for([check.name.as_str()]),
            On::Field(CheckField::Kind) => term.holds_for([check.spec.kind.as_str()]),
            On::Field(CheckField::Status) => term.holds_for([check.status.as_str()]),
            On::Field(CheckField::On) => term.holds_for([check.spec.runs_on.as_str()]),
            On::Field(CheckField::Owner) => {
                term.holds_for(check.owner.as_ref().map(|owner| owner.as_str()))
            }
        };
        let mut checks = self.checks(role).await;
        checks.retain(|check| search.terms.iter().all(|term| holds(check, term)));
        Ok(checks)
    }

    /// Every check as a role is shown it, in order of name.
    pub async fn checks(&self, role: Role) -> Vec<Check> {
        let (statuses, view) = (self.statuses(None).await, self.view());
        let mut checks: Vec<_> = view.checks.values().collect();
        checks.sort_by_key(|check| &check.fields.name);
        checks.into_iter().map(|check| self.describe_check(&view, check, &statuses, role)).collect()
    }

    pub async fn check(&self, name: &CheckName, role: Role) -> Result<Check, Problem> {
        let view = self.view();
        let check = view.check(name)?;
        let statuses =
            if check.is_monitor() { Statuses::new() } else { self.statuses(Some(name)).await };
        Ok(self.describe_check(&view, check, &statuses, role))
    }

    /// Without the database there are none, and so every status is unknown.
    async fn statuses(&self, of: Option<&CheckName>) -> Statuses {
        let mut statuses = Statuses::new();
        for (check, agent, status, stored_at) in
            self.if_at_hand(self.ledger.store().statuses(of)).await
        {
            statuses.entry(check).or_default().insert(agent, (status, stored_at));
        }
        statuses
    }

    /// The agents that have dropped results in the last day, as far as is known.
    pub(crate) async fn droppers(&self) -> Vec<AgentName> {
        self.if_at_hand(self.ledger.store().droppers(self.ledger.now() - Duration::from_hours(24)))
            .await
    }

    /// Reads the database for an answer that must come even without it, and so does not wait long.
    pub(crate) async fn if_at_hand<T>(
        &self,
        read: impl Future<Output = roost_store::Result<Vec<T>>>,
    ) -> Vec<T> {
        if !self.is_healthy() {
            return Vec::new();
        }
        promptly(read).await.unwrap_or_default()
    }

    fn describe_check(
        &self,
        view: &View,
        check: &StoredCheck,
        statuses: &Statuses,
        role: Role,
    ) -> Check {
        let (mut agents, mut worst) = (StatusCounts::default(), None);
        let (reported, now) = (statuses.get(&check.fields.name), self.ledger.now());
        for agent in view.agents.values().filter(|agent| view.runs(agent, check)) {
            let latest = reported.and_then(|by_agent| by_agent.get(&agent.name)).copied();
            let status = view.status_of(agent, check, latest, now);
            worst = worst.max(Some(status));
            agents.add(status);
        }
        let monitor = view.monitors.get(&check.id).filter(|_| view.probes(check));
        // An owner that cannot write cannot say that the status has changed.
        let can_announce =
            |row: &&MonitorRow| !row.owner.iter().any(|it| self.is_storage_failing(it));
        let announced = monitor.filter(|_| self.is_healthy()).filter(can_announce);
        Check {
            name: check.fields.name.clone(),
            spec: view.spec_of(check).shown_to(role),
            status: announced
                .map(|monitor| monitor.status)
                .or(worst)
                .unwrap_or(CheckStatus::Unknown),
            agents,
            elsewhere: check.is_monitor() && !view.probes(check),
            owner: monitor.and_then(|monitor| monitor.owner.clone()),
            epoch: monitor.map(|monitor| monitor.epoch),
            since: announced.map(|monitor| monitor.since),
            output: announced.map(|monitor| monitor.output.clone()),
        }
    }

    /// How checks stand on agents, worst first: one agent's, one check's, or all.
    pub async fn check_states(
        &self,
        agent: Option<&AgentName>,
        check: Option<&CheckName>,
    ) -> Result<Vec<CheckState>, Problem> {
        let view = self.view();
        let agents: Vec<_> = agent.map_or_else(
            || Ok(view.agents.values().collect()),
            |name| view.agent(name).map(|a| vec![a]),
        )?;
        let checks: Vec<_> = check.map_or_else(
            || Ok(view.checks.values().collect()),
            |name| view.check(name).map(|c| vec![c]),
        )?;
        let latest = self.if_at_hand(self.ledger.store().latest(agent, check)).await;
        let now = self.ledger.now();
        let mut latest: HashMap<_, _> = latest
            .into_iter()
            .map(|row| ((row.agent.clone(), row.check_name.clone()), row))
            .collect();

        let mut states = Vec::new();
        for agent in agents {
            for check in checks.iter().filter(|check| view.runs(agent, check)) {
                let key = (agent.name.clone(), check.fields.name.clone());
                let born = check.results_since(agent);
                let row: Option<LatestRow> =
                    latest.remove(&key).filter(|row| row.stored_at >= born);
                let reported = row.as_ref().map(|row| (row.status, row.stored_at));
                let status = view.status_of(agent, check, reported, now);
                let since = match (view.connection(agent), &row) {
                    (None, _) => Some(view.connection_changed_at(agent)),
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

    /// The last probe of each monitor that this server owns.
    pub fn own_monitors(&self) -> Vec<(CheckName, Observation)> {
        let view = self.view();
        let observed = |check: &StoredCheck| {
            Some((check.fields.name.clone(), self.observations.of(view.monitors.get(&check.id)?)?))
        };
        view.checks.values().filter_map(observed).collect()
    }

    pub async fn monitor_history(
        &self,
        name: &CheckName,
        paging: Paging,
    ) -> Result<Page<MonitorChange>, Problem> {
        let id = self.view().check(name)?.id;
        Ok(self.ledger.store().monitor_changes(id, paging).await?.map(|row| {
            let MonitorChangeRow { rev, at, owner, previous_owner, epoch, status, output, .. } =
                row;
            MonitorChange { revision: rev, at, owner, previous_owner, epoch, status, output }
        }))
    }

    pub async fn results(
        &self,
        agent: &AgentName,
        query: &ResultQuery,
        paging: Paging,
    ) -> Result<Page<CheckResult>, Problem> {
        let view = self.view();
        let row = view.agent(agent)?;
        let check = query.check.as_ref().and_then(|name| view.check(name).ok());
        let since = check.map_or(row.enrolled_at, |check| check.results_since(row));
        Ok(self.ledger.store().results(agent, query.check.as_ref(), since, paging).await?)
    }

    pub async fn delivery_ledger(&self, agent: &AgentName) -> Result<DeliveryLedger, Problem> {
        self.view().agent(agent)?;
        Ok(ledger_of(&self.ledger.store().streams(agent).await?))
    }

    pub async fn database_size(&self) -> Result<DatabaseSize, Problem> {
        Ok(self.ledger.store().size().await?)
    }
}

/// A read that gives up long before a statement's deadline, as its table may be locked.
pub(crate) async fn promptly<T>(
    read: impl Future<Output = roost_store::Result<T>>,
) -> roost_store::Result<T> {
    tokio::time::timeout(Duration::from_secs(2), read).await?
}

/// The account of all of one agent's streams.
pub(crate) fn ledger_of(streams: &[StreamRow]) -> DeliveryLedger {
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

impl View {
    /// The status that was stored last, at that time, holds only while the agent is connected and its next
    /// result is not overdue.
    fn status_of(
        &self,
        agent: &AgentRow,
        check: &StoredCheck,
        latest: Option<(CheckStatus, Time)>,
        now: Time,
    ) -> CheckStatus {
        let oldest = check.results_since(agent).max(now - check.fields.spec.result_lifetime());
        let current = self.connection(agent).and(latest).filter(|(_, at)| *at >= oldest);
        current.map_or(CheckStatus::Unknown, |(status, _)| status)
    }
}
