//! What can be learnt of a cloud from its database alone, with no server to ask.

use std::net::IpAddr;

use roost_model::{Endpoint, ServerName, Time, Worker};
use roost_state::alerting::failing_lanes;
use roost_state::rows::ServerRow;
use roost_store::{liveness, outbox, workers};

use crate::journal::Journal;
use crate::storage::{cannot_store, storage_finding, try_storing};

#[derive(Debug)]
pub struct Inspection {
    pub servers: Vec<InspectedServer>,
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
pub struct InspectedServer {
    pub name: ServerName,
    pub endpoint: Endpoint,
    pub host: String,
    pub connection_cap: u32,
    /// How many agents its limit on open files allows, if it is running and has said.
    pub most_agents: Option<usize>,
    /// `None` for a server that is down.
    pub clock_offset_ms: Option<i64>,
    /// Its last heartbeat, if that is older than its lease and no server has recorded it as down.
    pub silent_since: Option<Time>,
    /// As it last reported them; none for a server that is down.
    pub workers: Vec<Worker>,
}

pub async fn inspect(journal: &Journal) -> roost_store::Result<Inspection> {
    // Heartbeats are as old as they were when they were read, however long the rest takes.
    let (state, read_at) = (journal.state(), journal.now());
    let heartbeats = liveness::heartbeats(journal.store()).await?;
    let reports = workers::reports(journal.store()).await?;
    let last_beat = |server: &ServerRow| {
        heartbeats.iter().find(|beat| beat.incarnation == server.incarnation && server.is_alive())
    };
    // When every server has died, none is left to record that of the others.
    let fresh_beat = |server: &ServerRow| {
        last_beat(server).filter(|beat| read_at.since(beat.at) <= server.lease())
    };
    let servers = state.servers.values().map(|server| {
        let beat = fresh_beat(server);
        InspectedServer {
            name: server.name.clone(),
            endpoint: server.endpoint.clone(),
            host: server.host.clone(),
            connection_cap: server.connection_cap,
            most_agents: beat.and(server.most_agents).map(|most| most as usize),
            workers: reports
                .iter()
                .filter(|it| it.incarnation == server.incarnation && beat.is_some())
                .flat_map(|it| it.workers.clone())
                .collect(),
            clock_offset_ms: beat.map(|beat| beat.clock_offset_ms),
            silent_since: last_beat(server).filter(|_| beat.is_none()).map(|last| last.at),
        }
    });
    let is_remote =
        |address: &str| address.parse::<IpAddr>().is_ok_and(|ip| !ip.to_canonical().is_loopback());
    let reported = state
        .live_servers()
        .filter_map(|server| Some((&server.name, fresh_beat(server)?.storage_trouble.clone()?)));
    let storage_trouble = match storage_finding(reported) {
        Some(finding) => Some(finding.text),
        None => try_storing(journal.store()).await.err().map(|cause| cannot_store(&cause)),
    };
    let failing =
        failing_lanes(&state, &outbox::receiver_failures(journal.store()).await?, journal.now());
    Ok(Inspection {
        storage_trouble,
        delivery_troubles: failing.into_values().map(|(_, summary)| summary).collect(),
        servers: servers.collect(),
        agents: state.agents.len(),
        remote_agents: state.links().filter(|(_, link)| is_remote(&link.address)).count(),
        connection_limit: journal.store().connection_limit().await?,
    })
}
