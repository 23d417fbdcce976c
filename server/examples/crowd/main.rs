//! Stands in for more agents than one machine can run, for the console's benchmark and screenshots.
//!
//! `crowd DATA_DIR COUNT` enrols that many agents in the SQLite database of a running cloud. From then on it
//! commits each one's link to the first normal server of its list, as that server would.

mod agents;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use roost_cloud::Journal;
use roost_model::{Mode, ServerName};
use roost_state::agents::enrol;
use roost_state::links::{LinkFacts, record_links};
use roost_state::rows::{AgentRow, Incarnation};
use roost_state::{Heartbeats, State};
use roost_store::{FEWEST_CONNECTIONS, Location, Store};
use tokio::time::sleep;

use self::agents::{BATCH, applicant, next_link};

#[tokio::main]
async fn main() -> Result<()> {
    let argument = |at| std::env::args().nth(at).context("usage: crowd DATA_DIR COUNT");
    let location = Location::Sqlite(std::path::Path::new(&argument(1)?).join("roost.db"));
    let journal = Journal::load(Store::open(&location, FEWEST_CONNECTIONS).await?).await?;

    let applicants = (1..=argument(2)?.parse()?).map(applicant).collect::<Result<Vec<_>>>()?;
    for batch in applicants.chunks(10 * BATCH) {
        journal.plan("crowd", |draft| enrol(draft, batch)).await?;
        sleep(Duration::from_millis(100)).await;
    }
    loop {
        journal.catch_up().await?;
        let state = journal.state();
        let mut due = Vec::from_iter(state.servers.values().map(|server| {
            let is_due = |agent: &&Arc<AgentRow>| {
                destination(&state, agent) == Some(&server.name)
                    && state.connection(agent).is_none_or(|link| link.server != server.name)
            };
            (server.incarnation, Vec::from_iter(state.agents.values().filter(is_due)))
        }));
        while due.iter().any(|(_, agents)| !agents.is_empty()) {
            for (server, agents) in due.iter_mut().filter(|(_, agents)| !agents.is_empty()) {
                let links = agents
                    .drain(..BATCH.min(agents.len()))
                    .map(|it| next_link(&state, it, journal.now()))
                    .collect();
                commit_links(&journal, *server, links).await?;
                sleep(Duration::from_millis(15)).await;
            }
        }
        while journal.state().servers == state.servers {
            sleep(Duration::from_millis(50)).await;
            journal.catch_up().await?;
        }
    }
}

async fn commit_links(journal: &Journal, server: Incarnation, links: Vec<LinkFacts>) -> Result<()> {
    journal.catch_up().await?;
    let known = journal.state();
    let (transaction, delta) = journal.store().begin(Some(known.cloud)).await?;
    let heartbeats = Heartbeats { own: Some(server), ..Heartbeats::default() };
    let context = roost_state::Context { now: journal.now(), heartbeats, ..Default::default() };
    match roost_state::decide(known.after(delta), context, |draft| record_links(draft, links)) {
        Ok(((), commit)) if !commit.is_empty() => Ok(transaction.commit(&commit).await?),
        _ => Ok(transaction.abandon().await?),
    }
}

fn destination<'a>(state: &State, agent: &'a AgentRow) -> Option<&'a ServerName> {
    agent
        .failover_list
        .iter()
        .find(|name| state.server(name).is_ok_and(|it| it.mode() == Mode::Normal))
}
