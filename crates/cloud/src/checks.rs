//! Reads checks together with their stored results.

use std::collections::BTreeSet;
use std::sync::Arc;

use roost_model::search::{CheckField, Search};
use roost_model::{
    AgentName, AgentSetQuery, AgentSets, Caller, Check, CheckName, CheckState, CheckStatus,
    DeliveryLedger, MonitorChange, Page, Paging, Problem, ResultQuery, Role, ServerName, Setting,
    Time,
};
use roost_state::reports::{
    Division, Statuses, agent_sets, check_states, describe_check, ledger_of, matches_check,
};
use roost_state::rows::MonitorChangeRow;
use roost_state::settings::cutoff;
use roost_state::{State, StoredCheck};
use roost_store::chunks::{Listing, Wanted};
use roost_store::{Result, results};
use tokio::task::spawn_blocking;

use crate::node::Node;
use crate::storage::StorageHealth;

/// The checks that a search finds, as the caller is shown them, in order of name.
pub async fn search_checks(
    node: &Node,
    storage: &StorageHealth,
    query: &str,
    caller: &Caller,
) -> Result<Vec<Check>, Problem> {
    let search = Search::<CheckField>::checked(query)?;
    let rows = status_rows(node, None).await;
    let describer = Describer::new(node, storage, caller);
    let mut checks = aside(move || {
        let statuses = by_check(rows);
        let checks = describer.state.checks.values();
        Ok(Vec::from_iter(checks.map(|check| describer.describe(check, &statuses))))
    })
    .await?;
    checks.retain(|check| search.terms.iter().all(|term| matches_check(check, term)));
    checks.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(checks)
}

/// The monitors alone, which need no stored result.
pub fn list_monitors(node: &Node, storage: &StorageHealth) -> Vec<Check> {
    let (state, none) = (node.state(), Statuses::new());
    let describe =
        |it| describe_check(&state, it, &none, Role::Viewer, can_write(node, storage), node.now());
    state.checks.values().filter(|check| check.is_monitor()).map(describe).collect()
}

pub async fn read_check(
    node: &Node,
    storage: &StorageHealth,
    name: &CheckName,
    caller: &Caller,
) -> Result<Check, Problem> {
    let is_monitor = node.state().check(name)?.is_monitor();
    let rows = if is_monitor { Vec::new() } else { status_rows(node, Some(name)).await };
    let (describer, name) = (Describer::new(node, storage, caller), name.clone());
    aside(move || Ok(describer.describe(describer.state.check(&name)?, &by_check(rows)))).await
}

/// All that describing a check for a caller needs, in a form that another thread can hold.
struct Describer {
    state: Arc<State>,
    caller: Caller,
    /// The owners of monitors that could announce a change.
    writers: BTreeSet<ServerName>,
    now: Time,
}

impl Describer {
    fn new(node: &Node, storage: &StorageHealth, caller: &Caller) -> Self {
        let state = node.state();
        let owners = state.monitors.values().filter_map(|monitor| monitor.owner.clone());
        let writers = owners.filter(can_write(node, storage)).collect();
        Self { state, caller: caller.clone(), writers, now: node.now() }
    }

    fn describe(&self, check: &StoredCheck, statuses: &Statuses) -> Check {
        let role = self.caller.role_for_check(&check.fields.spec);
        let can_write = |server: &ServerName| self.writers.contains(server);
        describe_check(&self.state, check, statuses, role, can_write, self.now)
    }
}

/// Keeps a pass over the fleet off the threads that carry links.
async fn aside<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Problem> + Send + 'static,
) -> Result<T, Problem> {
    spawn_blocking(work).await.map_err(Problem::unavailable)?
}

pub(crate) fn can_write(node: &Node, storage: &StorageHealth) -> impl Fn(&ServerName) -> bool {
    move |server| node.is_healthy() && !storage.is_failing(server)
}

/// How checks stand on agents, worst first: one agent's, one check's, or all.
pub async fn list_check_states(
    node: &Node,
    agent: Option<&AgentName>,
    check: Option<&CheckName>,
) -> Result<Vec<CheckState>, Problem> {
    let latest = node.if_at_hand(results::latest(node.store(), agent, check)).await;
    let (state, now, agent, check) = (node.state(), node.now(), agent.cloned(), check.cloned());
    aside(move || check_states(&state, agent.as_ref(), check.as_ref(), latest, now)).await
}

/// The agents that a search finds, divided as the query asks.
pub async fn list_agent_sets(node: &Node, query: &AgentSetQuery) -> Result<AgentSets, Problem> {
    let by = query.by.as_deref().map(str::parse).transpose()?;
    let rows = match by {
        Some(Division::WorstCheck) => status_rows(node, None).await,
        _ => Vec::new(),
    };
    let (state, search, now) = (node.state(), query.q.clone().unwrap_or_default(), node.now());
    aside(move || agent_sets(&state, &search, by.as_ref(), &by_check(rows), now)).await
}

type StatusRow = (CheckName, AgentName, CheckStatus, Time);

/// Without the database there are none, and so every status is unknown.
async fn status_rows(node: &Node, of: Option<&CheckName>) -> Vec<StatusRow> {
    node.if_at_hand(results::statuses(node.store(), of)).await
}

fn by_check(rows: Vec<StatusRow>) -> Statuses {
    let mut statuses = Statuses::new();
    for (check, agent, status, stored_at) in rows {
        statuses.entry(check).or_default().insert(agent, (status, stored_at));
    }
    statuses
}

pub async fn monitor_history(
    node: &Node,
    name: &CheckName,
    paging: Paging,
) -> Result<Page<MonitorChange>, Problem> {
    let id = node.state().check(name)?.id;
    Ok(results::monitor_changes(node.store(), id, paging).await?.map(|row| {
        let MonitorChangeRow { rev, at, owner, previous_owner, epoch, status, output, .. } = row;
        MonitorChange { revision: rev, at, owner, previous_owner, epoch, status, output }
    }))
}

/// An agent's results that are within the retention: their `total`, and all of them in `batches`, newest first.
pub async fn find_results(
    node: &Node,
    agent: &AgentName,
    query: &ResultQuery,
) -> Result<Listing, Problem> {
    let state = node.state();
    let row = state.agent(agent)?;
    let check = query.check.as_ref().and_then(|name| state.check(name).ok());
    let began = check.map_or(row.enrolled_at, |check| check.results_since(row));
    // A chunk is purged only once its newest result has expired.
    let since = began.max(cutoff(&state, Setting::ResultRetention, node.now()).unwrap_or(began));
    let wanted = Wanted { agent: agent.clone(), check: query.check.clone(), since };
    Ok(Listing::of(node.store(), wanted).await?)
}

pub async fn delivery_ledger(node: &Node, agent: &AgentName) -> Result<DeliveryLedger, Problem> {
    node.state().agent(agent)?;
    Ok(ledger_of(&results::streams(node.store(), agent).await?))
}
