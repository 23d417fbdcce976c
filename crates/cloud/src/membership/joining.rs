//! Joins a cloud, and leaves it in good order: first the lease, then the agents, then the heartbeat.

use std::time::{Duration, Instant};

use roost_engine::liveness::LOOK_INTERVAL;
use roost_model::Problem;
use roost_state::membership::{begin_stop, finish_stop, join};
use roost_state::rows::{Incarnation, Life, ServerRow};
use roost_store::Result;
use tokio::time::sleep;

use crate::links::Hub;
use crate::node::Node;

/// Agents get this long to move, on top of the time that it takes to tell them all.
const HANDOVER_GRACE: Duration = Duration::from_secs(3);

/// Returns whether that created the cloud.
pub async fn join_cloud(node: &Node) -> Result<bool, Problem> {
    let (server, incarnation) = (&node.settings.server, node.store().incarnation());
    loop {
        wait_for_predecessor(node).await?;
        let joined =
            node.journal.plan(server.name.as_str(), |draft| join(draft, server, incarnation));
        if let Some(created) = joined.await? {
            return Ok(created);
        }
    }
}

/// Waits until some server, perhaps this one, has judged the name's last holder dead. A heartbeat
/// from the holder ends the wait the other way.
async fn wait_for_predecessor(node: &Node) -> Result<(), Problem> {
    let mut first_seen: Option<(Incarnation, i64)> = None;
    while let Some(holder) =
        node.state().servers.get(node.name()).filter(|holder| holder.is_alive())
    {
        match (first_seen, node.journal.heartbeats().row(holder)) {
            (Some((incarnation, counter)), Some(row)) if incarnation == row.incarnation => {
                if row.counter > counter && holder.life == Life::Up {
                    let (name, at, host) =
                        (&holder.name, holder.endpoint.authority(), &holder.host);
                    return Err(Problem::conflict(format!(
                        "a live server is already named {name}, at {at} on {host}; choose another --name, or stop that one"
                    )));
                }
            }
            (_, Some(row)) => {
                tracing::info!(
                    "{} is on record as running; watching whether it still is",
                    holder.name
                );
                first_seen = Some((row.incarnation, row.counter));
            }
            (_, None) => {}
        }
        tokio::time::sleep(LOOK_INTERVAL).await;
    }
    Ok(())
}

pub async fn hand_everything_over(node: &Node, hub: &Hub) -> Result<(), Problem> {
    if !node.is_healthy() {
        return Err(Problem::unavailable(
            "This server has no database, so the others will find it gone.",
        ));
    }
    node.decide(begin_stop).await?;

    let telling = Duration::from_secs(hub.attached() as u64) / node.settings.timing.move_rate;
    let deadline = Instant::now() + telling + HANDOVER_GRACE;
    let has_relief = || node.state().servers.values().any(ServerRow::accepts_agents);
    while hub.attached() > 0 && has_relief() && Instant::now() < deadline {
        sleep(Duration::from_millis(20)).await;
    }
    Ok(())
}

pub async fn record_stop(node: &Node) -> Result<(), Problem> {
    let mut locked = node.journal.lock().await?;
    let last = locked.transaction().take_heartbeat(node.store().incarnation()).await?;
    locked
        .decide(node.name().as_str(), |draft| finish_stop(draft, last.map(|row| row.pulse())))
        .await
}
