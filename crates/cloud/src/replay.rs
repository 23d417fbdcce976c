//! Rebuilds the cloud as it was at a moment of the past.
//!
//! It reads one snapshot and the diffs after it. It also reads later verdicts and outages, since a server or an
//! agent is gone before anybody notices.

use std::time::Duration;

use roost_engine::typed_time::{TimeReader, read_zone};
use roost_model::{
    AgentSetQuery, AgentSets, MomentQuery, Problem, RecordedRange, Replay, ReplayQuery, Setting,
    Time, Topology,
};
use roost_state::replay::Past;
use roost_state::reports::{Division, Statuses, agent_sets};
use roost_state::settings::cutoff;
use roost_store::replay::{self, Recording, UNNOTICED};
use roost_store::timeline::LastingOutage;
use tokio::task::spawn_blocking;

use crate::node::Node;

/// A time this little ahead is taken for the present, since the caller's clock is not the database's.
const CLOCK_SLACK: Duration = Duration::from_secs(1);

/// Reads the times of a request, which are in UTC unless it names a zone.
pub(crate) fn time_reader(node: &Node, zone: Option<&str>) -> Result<TimeReader, Problem> {
    Ok(TimeReader { now: node.now(), zone: read_zone(zone.unwrap_or_default())? })
}

/// The part of a record that begins at `oldest` which is within the retention.
pub(crate) fn retained(node: &Node, oldest: Option<Time>) -> RecordedRange {
    let now = node.now();
    let cutoff = cutoff(&node.state(), Setting::Retention, now).unwrap_or_default();
    RecordedRange { oldest: oldest.unwrap_or(now).max(cutoff), now }
}

/// The moments that can be replayed.
pub(crate) async fn range(node: &Node) -> Result<RecordedRange, Problem> {
    Ok(retained(node, replay::oldest(node.store()).await?))
}

pub async fn topology(node: &Node, moment: &MomentQuery) -> Result<Topology, Problem> {
    rebuild(recording(node, moment).await?, Past::topology).await
}

pub async fn replay(
    node: &Node,
    moment: &MomentQuery,
    ReplayQuery { agent }: ReplayQuery,
) -> Result<Replay, Problem> {
    let recording = recording(node, moment).await?;
    let (previous, next) = (recording.previous, recording.next);
    let describe = move |past: Past| Replay {
        at: past.at,
        previous,
        next,
        topology: past.snapshot(),
        agent: agent.and_then(|name| past.agent(&name)),
        uncertainty: past.uncertainty,
    };
    rebuild(recording, describe).await
}

pub async fn list_agent_sets(
    node: &Node,
    moment: &MomentQuery,
    AgentSetQuery { q, by }: AgentSetQuery,
) -> Result<AgentSets, Problem> {
    let by: Option<Division> = by.as_deref().map(str::parse).transpose()?;
    if by == Some(Division::WorstCheck) {
        return Err(Problem::invalid(
            "Replay does not keep how checks stood. For the past, use the connection, the version or a label.",
        ));
    }
    let search = q.unwrap_or_default();
    let divide =
        move |past: Past| agent_sets(&past.state, &search, by.as_ref(), &Statuses::new(), past.at);
    rebuild(recording(node, moment).await?, divide).await?
}

async fn recording(
    node: &Node,
    MomentQuery { at, zone }: &MomentQuery,
) -> Result<Recording, Problem> {
    let at = time_reader(node, zone.as_deref())?.read(at.as_deref().unwrap_or("now"))?;
    let range = range(node).await?;
    let refusal = || range.refusal("Replay", at);
    if at < range.oldest || at > range.now + CLOCK_SLACK {
        return Err(refusal());
    }
    let lasting = LastingOutage::within(&node.state(), at - UNNOTICED..=at, node.now());
    let mut recording = replay::read(node.store(), at, &lasting).await?.ok_or_else(refusal)?;
    recording.previous.take_if(|previous| *previous < range.oldest);
    Ok(recording)
}

/// It takes as long as the fleet is large, so it is kept off the threads that serve links.
async fn rebuild<T: Send + 'static>(
    recording: Recording,
    describe: impl FnOnce(Past) -> T + Send + 'static,
) -> Result<T, Problem> {
    let rebuilt = spawn_blocking(move || recording.rebuild().map(describe)).await;
    Ok(rebuilt.map_err(Problem::unavailable)??)
}
