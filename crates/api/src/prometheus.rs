//! `/metrics`: the latest values, for a time-series database to keep.
//!
//! `/metrics` takes a viewer's token, and any server answers for the whole cloud.

use std::fmt::{self, Display, Write};

use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use metrics::{describe_gauge, gauge};
use metrics_exporter_prometheus::PrometheusBuilder;
use roost_cloud::Cloud;
use roost_cloud::alerting::{DeliveryHealth, delivery_health};
use roost_cloud::checks::{list_check_states, list_monitors};
use roost_model::{AgentCounts, CheckState, CheckStatus, Metric, Mode, PeerLink, Problem};
use roost_state::State;
use roost_state::departures::count_stopped;
use roost_state::reports::{count_agents, describe_servers};

use crate::ApiError;
use crate::blocking::aside;
use crate::extract::Here;

/// Each gauge's name, labels and help.
pub const GAUGES: &[(&str, &str, &str)] = &[
    ("roost_database_up", "", "Whether the answering server has its database"),
    ("roost_master_epoch", "", "The epoch of the latest term"),
    ("roost_agents", "state", "Agents in each state"),
    (
        "roost_agents_stopped_ephemeral",
        "",
        "Agents that are down, are ephemeral and stopped cleanly",
    ),
    ("roost_server_mode", "server mode", "1 for the mode that a server is in"),
    ("roost_server_agents", "server", "Agents connected to a server"),
    (
        "roost_server_clock_offset_seconds",
        "server",
        "How far a server's clock is ahead of the database's",
    ),
    (
        "roost_server_result_rate",
        "server",
        "Results that a server stores in a second, over the last ten",
    ),
    ("roost_storage_failing", "server", "Whether a server cannot store results"),
    (
        "roost_storage_behind",
        "server",
        "Whether a server is falling behind in storing or purging results",
    ),
    ("roost_delivery_failing", "destination", "Whether a destination takes no notifications"),
    ("roost_notifications_pending", "destination", "Notifications that wait for a destination"),
    ("roost_alerts_open", "severity", "Open alerts of each severity"),
    ("roost_incidents_open", "", "Open incidents"),
    ("roost_peer_up", "peer", "Whether the answering server's last pull from a peer worked"),
    ("roost_peer_lag_seconds", "peer", "How long ago this site held all that a peer had"),
    ("roost_monitor_status", "check", "A monitor: 0 ok, 1 warning, 2 critical, 3 unknown"),
    (
        "roost_monitor_value",
        "check metric unit",
        "A number from a monitor's latest probe; only its owner has it",
    ),
    ("roost_agent_up", "agent", "Whether an agent has a server"),
    (
        "roost_check_status",
        "check agent",
        "A check on an agent: 0 ok, 1 warning, 2 critical, 3 unknown",
    ),
    (
        "roost_check_value",
        "check agent metric unit",
        "A number from the latest result of a check on a connected agent",
    ),
];

/// Each scrape gets a recorder of its own, so what has been deleted leaves no series behind.
pub async fn scrape(cloud: Here) -> Result<impl IntoResponse, ApiError> {
    let (node, state) = (&cloud.node, cloud.state());
    let has_database = node.is_healthy();
    let states = if has_database { list_check_states(node, None, None).await? } else { Vec::new() };
    let deliveries = delivery_health(node).await;

    let recorder = PrometheusBuilder::new().build_recorder();
    metrics::with_local_recorder(&recorder, || {
        GAUGES.iter().for_each(|&(name, _, help)| describe_gauge!(name, help));
        gauge!("roost_database_up").set(has_database as u8);
        record_cloud(&cloud, &state);
        record_alerts(&state);
        record_monitors(&cloud, &state);
        deliveries.into_iter().for_each(record_delivery);
    });
    let mut text = recorder.handle().render();
    let text = aside(move || {
        // Without the database, the state may be long out of date.
        if has_database {
            write_fleet(&mut text, &state, &states).map_err(Problem::unavailable)?;
        }
        Ok(text)
    });
    Ok(([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text.await?))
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

/// Writes the series that there are for each agent. A recorder would first index every one of them.
fn write_fleet(text: &mut String, state: &State, checks: &[CheckState]) -> fmt::Result {
    let mut up = Gauge::new(text, "roost_agent_up");
    for agent in state.agents.values() {
        up.write(&[("agent", agent.name.as_str())], state.connection(agent).is_some() as u8)?;
    }

    let mut statuses = Gauge::new(text, "roost_check_status");
    for CheckState { agent, check, status, .. } in checks {
        statuses.write(&[("check", check.as_str()), ("agent", agent.as_str())], code(*status))?;
    }

    let mut values = Gauge::new(text, "roost_check_value");
    for CheckState { agent, check, status, latest, .. } in checks {
        let latest = latest.as_ref().map(|result| &result.observation);
        let Some(current) = latest.filter(|it| it.status == *status) else { continue };
        for (place, Metric { name, value, unit }) in current.metrics.iter().enumerate() {
            // Prometheus refuses a series that comes twice, so the last one counts.
            if current.metrics[place + 1..].iter().any(|it| it.name == *name && it.unit == *unit) {
                continue;
            }
            let labels = [
                ("check", check.as_str()),
                ("agent", agent.as_str()),
                ("metric", name.as_str()),
                ("unit", unit.as_str()),
            ];
            values.write(&labels, value)?;
        }
    }
    Ok(())
}

/// One family of series in Prometheus's text format.
struct Gauge<'a> {
    text: &'a mut String,
    name: &'static str,
    /// It is written before the first series.
    help: Option<&'static str>,
}

impl<'a> Gauge<'a> {
    fn new(text: &'a mut String, name: &'static str) -> Self {
        let help = GAUGES.iter().find(|(known, ..)| *known == name).map(|&(.., help)| help);
        Self { text, name, help }
    }

    fn write(&mut self, labels: &[(&str, &str)], value: impl Display) -> fmt::Result {
        let (text, name) = (&mut *self.text, self.name);
        if let Some(help) = self.help.take() {
            writeln!(text, "# HELP {name} {help}\n# TYPE {name} gauge")?;
        }
        text.push_str(name);
        for (place, (key, label)) in labels.iter().enumerate() {
            text.extend([if place == 0 { "{" } else { "," }, *key, "=\""]);
            for character in label.chars() {
                match character {
                    '\\' | '"' => text.extend(['\\', character]),
                    '\n' => text.push_str("\\n"),
                    _ => text.push(character),
                }
            }
            text.push('"');
        }
        writeln!(text, "}} {value}")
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
