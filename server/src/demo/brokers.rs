//! Starts what federates the demo's sites.

use std::sync::Arc;

use anyhow::{Context, Result};
use roost_model::{Role, Trust};

use super::child::Child;
use super::federation::Federation;
use super::sites::Site;

const BROKERS_A_SITE: usize = 2;

/// Starts NATS and the brokers, and returns once all of them serve.
pub async fn start(
    federation: &Federation,
    sites: &[Arc<Site>],
    children: &mut Vec<Child>,
) -> Result<()> {
    let spawner = &sites.first().context("the demo needs a site")?.spawner;
    let nats = spawner.nats(&federation.nats_server, federation.port)?;
    children.push(nats.clone());
    nats.says("Server is ready").await.context("nats-server did not start")?;

    for site in sites {
        let (network, servers) = (site.front.name, site.servers.all());
        let trust = Trust { public_key: federation.public_key.clone(), role: Role::Operator };
        site.servers.first()?.client.trust_caller("demo", &trust).await?;
        let token = site.tokens.issue(Role::Viewer).await?;
        for (number, server) in (1..=BROKERS_A_SITE).zip(servers.iter().cycle()) {
            let (name, server) = (format!("{network}-broker-{number}"), server.client.origin());
            let flags = ["--network", network, "--nats", &federation.url(), "--server", &server];
            let broker = site.spawner.broker(&name, &flags, &token)?;
            children.push(broker.clone());
            let serves = broker.says("serves the network").await;
            serves.with_context(|| format!("{name} did not start"))?;
        }
    }
    eprintln!(
        "To call all sites: roost ping --networks {} --nats {} --key {}",
        federation.networks,
        federation.url(),
        federation.key.display()
    );
    Ok(())
}
