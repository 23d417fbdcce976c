//! Reads the record of a range of time, and has availability worked out from it.

use std::ops::Range;
use std::sync::Arc;

use roost_model::{
    AgentAvailability, AgentName, AvailabilityBy, AvailabilityQuery, AvailabilityReport, Coverage,
    Problem, RangeQuery, RecordedRange, Time, Window,
};
use roost_state::State;
use roost_state::availability::{Survey, sum};
use roost_store::availability;
use tokio::task::block_in_place;

use crate::node::Node;
use crate::replay::time_reader;

/// The times that a request means.
pub(crate) fn read_range(
    node: &Node,
    RangeQuery { from, to, zone, window }: &RangeQuery,
) -> Result<Range<Time>, Problem> {
    let reader = time_reader(node, zone.as_deref())?;
    let (from, to) = reader.read_range(from.as_deref(), to.as_deref())?;
    let to = to.unwrap_or(reader.now);
    Ok(from.unwrap_or(to - window.unwrap_or(Window::Day).length())..to)
}

/// The part of a range that is on record, and a state that is current at its end.
///
/// The state is taken before any record is read. So an outage that ends meanwhile is in both, and never in neither.
pub(crate) async fn open_range(
    node: &Node,
    range: Range<Time>,
) -> Result<(Coverage, Arc<State>), Problem> {
    let oldest = availability::complete_since(node.store()).await?;
    let coverage = Coverage::of(range, RecordedRange { oldest, now: node.now() })?;
    node.journal.catch_up().await?;
    Ok((coverage, node.state()))
}

pub async fn of_agent(
    node: &Node,
    name: &AgentName,
    range: &RangeQuery,
) -> Result<AgentAvailability, Problem> {
    let (coverage, state) = open_range(node, read_range(node, range)?).await?;
    let (agent, range) = (state.agent(name)?, coverage.from..coverage.to);
    let mut records = availability::records(node.store(), &range, Some(name)).await?;
    // Earlier moves under its name are those of an agent that was removed.
    records.moves.retain(|it| it.at >= agent.enrolled_at);
    let survey = Survey::new(&state, &records, range);
    Ok(AgentAvailability {
        availability: survey.of_agent(agent),
        outages: survey.outages_of(name),
        coverage,
    })
}

/// The whole report, as one page.
pub async fn report(
    node: &Node,
    query: &AvailabilityQuery,
    range: &RangeQuery,
) -> Result<AvailabilityReport, Problem> {
    let (coverage, state) = open_range(node, read_range(node, range)?).await?;
    let (store, range) = (node.store(), coverage.from..coverage.to);
    let by = query.by.unwrap_or(AvailabilityBy::Agent);
    let mut records = availability::records(store, &range, None).await?;
    records.former_agents = availability::former_agents(store, &range).await?;
    if by == AvailabilityBy::Check {
        records.alerts = availability::alerts(store, &range).await?;
        records.severity_changes = availability::severity_changes(store, &range).await?;
        records.monitor_changes = availability::monitor_changes(store, &range).await?;
    }
    block_in_place(|| {
        let survey = Survey::new(&state, &records, range);
        let agents = survey.agents(query.q.as_deref().unwrap_or_default(), node.now())?;
        let items = survey.rows(by, &agents);
        let overall = sum("all", items.iter().cloned());
        Ok(AvailabilityReport {
            coverage,
            total: items.len(),
            overall,
            items,
            blackouts: records.blackouts.clone(),
        })
    })
}
