//! `roost broker`

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::Router;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};
use roost_federation::{Broker, Nats};
use roost_model::{BrokerName, NetworkName};

use crate::flags::federation::NatsFlags;
use crate::flags::values::Remote;
use crate::process;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The network that it serves: what callers know this cloud by
    #[arg(long, value_name = "NAME")]
    network: NetworkName,
    /// What replies and records call it [default: its host and process id]
    #[arg(long)]
    name: Option<BrokerName>,
    #[command(flatten)]
    remote: Remote,
    /// The port of /metrics, /livez and /readyz [default: any free one, which it logs]
    #[arg(long, default_value_t = 0, hide_default_value = true)]
    port: u16,
    /// The IP address to listen on
    #[arg(long, value_name = "IP", default_value = "127.0.0.1")]
    bind: IpAddr,
    /// A TOML file whose keys are these flags
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    nats: NatsFlags,
}

pub async fn run(args: Args) -> Result<()> {
    let stop = process::stop_signal()?;
    let (nats, server) = (args.nats.settings()?, args.remote.client()?);
    let unnamed = || format!("{}-{}", process::host_name(), std::process::id()).parse();
    let name = args.name.map_or_else(unnamed, Ok).context("give --name")?;
    let listener = process::listen(SocketAddr::new(args.bind, args.port))?;
    let metrics = PrometheusBuilder::new().add_global_label("network", args.network.as_str());
    let metrics = metrics.install_recorder()?;

    let Some(nats) = stop.run_until_cancelled(await_nats(&nats, &name)).await else {
        return Ok(());
    };
    let broker = Arc::new(Broker::new(name, args.network, nats?, server));
    tracing::info!("metrics are at http://{}/metrics", listener.local_addr()?);
    tokio::spawn(axum::serve(listener, probes(Arc::clone(&broker), metrics)).into_future());
    Ok(broker.run(stop).await?)
}

/// A broker may start before NATS does. Wrong credentials are not waited out.
async fn await_nats(nats: &Nats, name: &BrokerName) -> Result<async_nats::Client> {
    let mut has_warned = false;
    loop {
        match nats.connect(name.as_str()).await {
            Err(error) if error.is_passing() => {
                if !std::mem::replace(&mut has_warned, true) {
                    tracing::warn!("{error}; the broker keeps trying");
                }
                tokio::time::sleep(Duration::from_millis(500)).await;
            }
            connected => return Ok(connected?),
        }
    }
}

fn probes(broker: Arc<Broker>, metrics: PrometheusHandle) -> Router {
    let scraped = Arc::clone(&broker);
    let scrape = move || {
        scraped.measure();
        std::future::ready((
            [(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")],
            metrics.render(),
        ))
    };
    let readyz = move || {
        std::future::ready(if broker.is_ready() {
            StatusCode::OK
        } else {
            StatusCode::SERVICE_UNAVAILABLE
        })
    };
    Router::new()
        .route("/metrics", get(scrape))
        .route("/livez", get(async || StatusCode::OK))
        .route("/readyz", get(readyz))
}
