//! `/metrics`: the latest values, for a time-series database to keep.

use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use metrics::{describe_gauge, gauge};
use metrics_exporter_prometheus::PrometheusBuilder;
use roost_cloud::Cloud;
use roost_cloud::alerting::{DeliveryHealth, delivery_health};
use roost_cloud::checks::{list_check_states, list_monitors};
use roost_model::{AgentCounts, CheckState, CheckStatus, Metric, Mode, PeerLink};
use roost_state::State;
use roost_state::departures::count_stopped;
use roost_state::reports::{count_agents, describe_servers};

use crate::ApiError;
use crate::extract::Here;

const HELP: &[(&str, &str)] = &[
    ("roost_database_up", "Whether the answering server has its database"),
    ("roost_master_epoch", "The epoch of the latest term"),
    ("roost_agents", "Agents in each state"),
    ("roost_agent_up", "Whether an agent has a server"),
    ("roost_agents_stopped_ephemeral", "Agents that are down, are ephemeral and stopped cleanly"),
    ("roost_server_mode", "1 for the mode that a server is in"),
    ("roost_server_agents", "Agents connected to a server"),
    ("roost_server_clock_offset_seconds", "How far a server's clock is ahead of the database's"),
    ("roost_server_result_rate", "Results that a server stores in a second, over the last ten"),
    ("roost_storage_failing", "Whether a server cannot store results"),
    ("roost_storage_behind", "Whether a server is falling behind in storing or purging results"),
    ("roost_delivery_failing", "Whether a destination takes no notifications"),
    ("roost_notifications_pending", "Notifications that wait for a destination"),
    ("roost_alerts_open", "Open alerts of each severity"),
    ("roost_incidents_open", "Open incidents"),
    ("roost_peer_up", "Whether the answering server's last pull from a peer worked"),
    ("roost_peer_lag_seconds", "How long ago this site held all that a peer had"),
    ("roost_check_status", "A check on an agent: 0 ok, 1 warning, 2 critical, 3 unknown"),
    ("roost_check_value", "A number from the latest result of a check on a connected agent"),
    ("roost_monitor_status", "A monitor: 0 ok, 1 warning, 2 critical, 3 unknown"),
    ("roost_monitor_value", "A number from a monitor's latest probe; only its owner has it"),
];

/// Each scrape gets a recorder of its own, so what has been deleted leaves no series behind.
pub async fn scrape(cloud: Here) -> Result<impl IntoResponse, ApiError> {
    let (node, state) = (&cloud.node, cloud.state());
    let has_database = node.is_healthy();
    let states = if has_database { list_check_states(node, None, None).await? } else { Vec::new() };
    let deliveries = delivery_health(node).await;

    let recorder = PrometheusBuilder::new().build_recorder();
    metrics::with_local_recorder(&recorder, || {
        HELP.iter().for_each(|&(name, help)| describe_gauge!(name, help));
        gauge!("roost_database_up").set(has_database as u8);
        record_cloud(&cloud, &state);
        record_alerts(&state);
        // Without the database, the state may be long out of date.
        if has_database {
            record_agents(&state);
        }
        record_monitors(&cloud, &state);
        deliveries.into_iter().for_each(record_delivery);
        states.into_iter().for_each(record_state);
    });
    Ok(([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], recorder.handle().render()))
}

fn record_cloud(cloud: &Cloud, state: &State) {
    gauge!("roost_master_epoch").set(state.epoch() as f64);
    let AgentCounts { home, away, searching, down } = count_agents(state, cloud.now());
    for (word, count) in [("home", home), ("away", away), ("searching", searching), ("down", down)]
    {
        gauge!("roost_agents", "state" => word).set(count as f64);
    }
    gauge!("roost_agents_stopped_ephemeral").set(count_stopped(state) as f64);
    for peer in cloud.contacts.describe_peers(state) {
        let name = [("peer", peer.name.to_string())];
        gauge!("roost_peer_up", &name).set((peer.link == PeerLink::Up) as u8);
        if let Some(lag_ms) = peer.lag_ms {
            gauge!("roost_peer_lag_seconds", &name).set(lag_ms as f64 / 1_000.0);
        }
    }
    for server in describe_servers(state, cloud.now(), &cloud.journal().heartbeats()) {
        let name = [("server", server.name.to_string())];
        gauge!("roost_server_agents", &name).set(server.agent_count as f64);
        gauge!("roost_server_clock_offset_seconds", &name)
            .set(server.clock_offset_ms as f64 / 1_000.0);
        gauge!("roost_server_result_rate", &name).set(server.results_per_second);
        gauge!("roost_storage_failing", &name).set(cloud.storage.is_failing(&server.name) as u8);
        gauge!("roost_storage_behind", &name).set(cloud.storage.is_behind(&server.name) as u8);
        for mode in Mode::ALL {
            gauge!("roost_server_mode", "server" => server.name.to_string(), "mode" => mode.as_str()).set((server.mode == *mode) as u8);
        }
    }
}

fn record_alerts(state: &State) {
    for severity in [CheckStatus::Unknown, CheckStatus::Warning, CheckStatus::Critical] {
        let open = state.open_alerts().filter(|alert| alert.severity == severity).count();
        gauge!("roost_alerts_open", "severity" => severity.as_str()).set(open as f64);
    }
    let open = state.incidents.values().filter(|incident| incident.resolved_at.is_none()).count();
    gauge!("roost_incidents_open").set(open as f64);
}

fn record_agents(state: &State) {
    for agent in state.agents.values() {
        gauge!("roost_agent_up", "agent" => agent.name.to_string())
            .set(state.connection(agent).is_some() as u8);
    }
}

fn record_delivery(DeliveryHealth { destination, is_failing, pending }: DeliveryHealth) {
    let name = [("destination", destination)];
    gauge!("roost_delivery_failing", &name).set(is_failing as u8);
    gauge!("roost_notifications_pending", &name).set(pending as f64);
}

fn record_monitors(cloud: &Cloud, state: &State) {
    for check in list_monitors(&cloud.node, &cloud.storage) {
        gauge!("roost_monitor_status", "check" => check.name.to_string()).set(code(check.status));
    }
    for (check, observation) in cloud.observations.named(state) {
        for Metric { name, value, unit } in observation.metrics {
            gauge!("roost_monitor_value", "check" => check.to_string(), "metric" => name, "unit" => unit).set(value);
        }
    }
}

fn record_state(CheckState { agent, check, status, latest, .. }: CheckState) {
    gauge!("roost_check_status", "check" => check.to_string(), "agent" => agent.to_string())
        .set(code(status));
    let current =
        latest.map(|result| result.observation).filter(|observation| observation.status == status);
    for Metric { name, value, unit } in
        current.into_iter().flat_map(|observation| observation.metrics)
    {
        let labels = [
            ("check", check.to_string()),
            ("agent", agent.to_string()),
            ("metric", name),
            ("unit", unit),
        ];
        gauge!("roost_check_value", &labels).set(value);
    }
}

/// The exit codes of the Nagios convention, which alert rules for such checks already use.
fn code(status: CheckStatus) -> u8 {
    match status {
        CheckStatus::Ok => 0,
        CheckStatus::Warning => 1,
        CheckStatus::Critical => 2,
        CheckStatus::Unknown => 3,
    }
}
