//! What can be learnt of a cloud from its database alone, with no server to ask.

use std::net::IpAddr;

use roost_model::{Endpoint, ServerName};

use super::Ledger;
use crate::work::{cannot_store, storage_finding, try_storing};

#[derive(Debug)]
pub struct Census {
    pub servers: Vec<CensusEntry>,
    pub agents: usize,
    /// How many of them last connected from another machine than their server's.
    pub remote_agents: usize,
    pub connection_limit: Option<u32>,
    /// What is wrong with storing results, as the servers report it or as a try from here shows.
    pub storage_trouble: Option<String>,
    /// Why each destination that takes no notifications does not.
    pub delivery_troubles: Vec<String>,
}

#[derive(Debug)]
pub struct CensusEntry {
    pub name: ServerName,
    pub endpoint: Endpoint,
    pub host: String,
    pub connection_cap: u32,
    /// `None` for a server that is down.
    pub clock_offset_ms: Option<i64>,
}

impl Ledger {
    pub async fn census(&self) -> roost_store::Result<Census> {
        let (view, heartbeats) = (self.view(), self.store.heartbeats().await?);
        let servers = view.servers.values().map(|server| CensusEntry {
            name: server.name.clone(),
            endpoint: server.endpoint.clone(),
            host: server.host.clone(),
            connection_cap: server.connection_cap,
            clock_offset_ms: heartbeats
                .iter()
                .find(|beat| beat.incarnation == server.incarnation && server.is_alive())
                .map(|beat| beat.clock_offset_ms),
        });
        let is_remote = |address: &str| {
            address.parse::<IpAddr>().is_ok_and(|ip| !ip.to_canonical().is_loopback())
        };
        let reported = view.live_servers().filter_map(|server| {
            let beat = heartbeats.iter().find(|beat| beat.incarnation == server.incarnation)?;
            Some((&server.name, beat.storage_trouble.clone()?))
        });
        let storage_trouble = match storage_finding(reported) {
            Some(finding) => Some(finding.text),
            None => try_storing(&self.store).await.err().map(|cause| cannot_store(&cause)),
        };
        let failing = view.failing_lanes(&self.store.receiver_failures().await?, self.now());
        Ok(Census {
            storage_trouble,
            delivery_troubles: failing.into_values().collect(),
            servers: servers.collect(),
            agents: view.agents.len(),
            remote_agents: view.links().filter(|(_, link)| is_remote(&link.address)).count(),
            connection_limit: self.store.connection_limit().await?,
        })
    }
}
