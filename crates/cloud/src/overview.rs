//! The cloud's health at a glance, and this server's own status.

use std::time::Duration;

use roost_engine::health;
use roost_engine::health::{Facts, Health};
use roost_model::{
    AlertKind, Alternative, Connections, Heartbeat, Mode, Overview, Page, Paging, Pulse, Role,
    ServerCounts, ServerName, Status, VERSION,
};
use roost_state::access::expiring_tokens;
use roost_state::alerting::{
    alert_count, check_alerts, describe_rules, failing_destinations, uncovered_own_alerts,
};
use roost_state::departures::count_stopped;
use roost_state::progress::describe_rebalance;
use roost_state::reports::{
    agent_versions, check_notes, count_agents, count_conflicts, count_without_fallback,
    describe_groups, describe_servers,
};
use roost_store::results;
use tokio::sync::broadcast;

use crate::checks::can_write;
use crate::encryption::encryption_findings;
use crate::node::Node;
use crate::overload::overload_findings;
use crate::sites::Contacts;
use crate::storage::StorageHealth;
use crate::workers::worker_findings;

pub fn status(node: &Node) -> Status {
    let state = node.state();
    let others = state.live_servers().filter(|server| server.name != *node.name());
    Status {
        cloud: state.cloud.id,
        served_by: node.name().clone(),
        version: VERSION.to_owned(),
        now: node.now(),
        revision: state.cloud.revision,
        master: state.master().cloned(),
        epoch: state.epoch(),
        alert_count: alert_count(&state, node.now()),
        database: node.store().kind(),
        database_lost_at: node.database_lost_at(),
        alternatives: others
            .map(|s| Alternative { name: s.name.clone(), endpoint: s.endpoint.clone() })
            .collect(),
    }
}

/// Each heartbeat that this server observes from now on.
pub fn subscribe_to_pulses(node: &Node) -> broadcast::Receiver<(ServerName, Pulse)> {
    node.journal.heartbeats.subscribe()
}

pub async fn overview(node: &Node, storage: &StorageHealth, contacts: &Contacts) -> Overview {
    let troubles = node.if_at_hand(results::troubles(node.store())).await;
    let mut dropping_agents = node
        .if_at_hand(results::dropping_agents(node.store(), node.now() - Duration::from_hours(24)))
        .await;
    let key_findings = node.if_at_hand(encryption_findings(node)).await;
    let (state, now, heartbeats) = (node.state(), node.now(), node.journal.heartbeats());
    dropping_agents.retain(|agent| state.agents.contains_key(agent));
    let (servers, groups) = (describe_servers(&state, now, &heartbeats), describe_groups(&state));
    let agents = count_agents(&state, now);
    let connections = Connections {
        open: state
            .live_servers()
            .filter_map(|server| heartbeats.row(server))
            .map(|row| row.connections)
            .sum(),
        cap: state.live_servers().map(|server| server.connection_cap).sum(),
        limit: node.connection_limit,
    };

    let resilience = node.resilience.of(&state).await;
    let Health { roost, fleet, headline, findings } = health::assess(&Facts {
        now,
        servers: &servers,
        groups: &groups,
        checks: &check_notes(&state, &troubles, can_write(node, storage), now),
        dropping_agents: &dropping_agents,
        peers: &contacts.describe_peers(&state),
        lost_commits: node.journal.lost_commits(),
        master_changed: state.open_alerts().any(|it| it.subject.kind == AlertKind::MasterChanged),
        agent_versions: agent_versions(&state).collect(),
        database_lost_at: node.database_lost_at(),
        agents,
        resilience: &resilience,
        rebalance: describe_rebalance(&state, node.now()).as_ref(),
        without_fallback: count_without_fallback(&state),
        conflicts: count_conflicts(&state, now),
        stopped_ephemeral: count_stopped(&state),
        expiring_tokens: &Vec::from_iter(
            expiring_tokens(&state, now).into_iter().map(|(_, text)| text),
        ),
        workers: &[
            worker_findings(node, &state, &heartbeats),
            key_findings,
            overload_findings(&state, &heartbeats, agents),
        ]
        .concat(),
        connections,
        storage: storage.finding().as_ref(),
        failing_destinations: &failing_destinations(&state),
        rules: &describe_rules(&state, Role::Viewer),
        uncovered_alerts: uncovered_own_alerts(&state).as_deref(),
        check_alerts: check_alerts(&state, now),
    });
    let in_mode = |mode| servers.iter().filter(|server| server.mode == mode).count();
    let servers = ServerCounts {
        normal: in_mode(Mode::Normal),
        maintenance: in_mode(Mode::Maintenance),
        down: in_mode(Mode::Down),
    };
    Overview {
        severity: roost.max(fleet),
        roost_severity: roost,
        fleet_severity: fleet,
        headline,
        findings,
        servers,
        agents,
        group_count: groups.len(),
        resilience,
        connections,
        detection: state.agents.slowdown().into(),
    }
}

pub fn list_heartbeats(node: &Node, paging: Paging) -> Page<Heartbeat> {
    let (state, heartbeats) = (node.state(), node.journal.heartbeats());
    paging.cut(state.servers.values()).map(|server| Heartbeat {
        server: server.name.clone(),
        mode: server.mode(),
        master: state.master() == Some(&server.name),
        lease_ms: server.lease_ms,
        last: heartbeats.last(server),
        recent: node.journal.heartbeats.recent(&server.name),
        clock_steps: server.clock_steps.clone(),
    })
}
