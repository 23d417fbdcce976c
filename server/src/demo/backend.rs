//! A small web service of the demo's own, for its checks to probe and its controls to break.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use axum::Router;
use axum::http::StatusCode;
use axum::routing::get;
use roost_client::Client;
use roost_model::{Check, CheckKind, CheckSpec, RunsOn, Thresholds};
use tokio::net::TcpListener;

pub const MONITOR: &str = "backend";

pub struct Backend {
    url: String,
    broken: Arc<AtomicBool>,
}

impl Backend {
    pub async fn start() -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let backend = Self {
            url: format!("http://{}/health", listener.local_addr()?),
            broken: Arc::default(),
        };
        let broken = Arc::clone(&backend.broken);
        let health = async move || match broken.load(Ordering::Relaxed) {
            true => (StatusCode::SERVICE_UNAVAILABLE, "broken\n"),
            false => (StatusCode::OK, "healthy\n"),
        };
        tokio::spawn(
            axum::serve(listener, Router::new().route("/health", get(health))).into_future(),
        );
        Ok(backend)
    }

    pub fn is_broken(&self) -> bool {
        self.broken.load(Ordering::Relaxed)
    }

    pub fn set_broken(&self, broken: bool) {
        self.broken.store(broken, Ordering::Relaxed);
    }

    /// Defines a host check for all agents, an http check for the web agents, and perhaps the monitor.
    pub async fn define_checks(&self, client: &Client, with_monitor: bool) -> Result<()> {
        // A swarm's agents would all measure this one host, thousands of times over.
        let query = Some("-role=node".to_owned());
        // All agents share this machine, where one compiler would set every one of them warning.
        let (cpu_percent, load_per_cpu) =
            (Some(Thresholds::default()), Some(Thresholds::default()));
        let host = CheckSpec {
            kind: CheckKind::Host,
            interval_ms: 10_000,
            query,
            cpu_percent,
            load_per_cpu,
            ..CheckSpec::default()
        };
        let http =
            CheckSpec { target: self.url.clone(), timeout_ms: Some(2_000), ..CheckSpec::default() };
        let from_agents =
            CheckSpec { interval_ms: 3_000, query: Some("role=web".to_owned()), ..http.clone() };
        let monitor = CheckSpec { interval_ms: 1_000, runs_on: RunsOn::Cloud, ..http };
        self.define(client, "host", host).await?;
        self.define(client, "backend-http", from_agents).await?;
        if with_monitor {
            self.define(client, MONITOR, monitor).await?;
        }
        Ok(())
    }

    /// What a person has edited or deleted in an earlier run stays so. Only the backend's port is new.
    async fn define(&self, client: &Client, name: &str, first: CheckSpec) -> Result<()> {
        let checks: Vec<Check> = client.all("checks").await?;
        let was_backend =
            |url: &str| url.starts_with("http://127.0.0.1:") && url.ends_with("/health");
        let spec = match checks.into_iter().find(|check| check.name == name) {
            Some(Check { spec, .. }) if was_backend(&spec.target) => {
                CheckSpec { target: self.url.clone(), ..spec }
            }
            None if client.events(&format!("check:{name}")).await?.is_empty() => first,
            _ => return Ok(()),
        };
        client.put_check(name, &spec).await?;
        Ok(())
    }
}
