//! Seeks in a history of a million changes.

use std::sync::Arc;
use std::time::{Duration, Instant};

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use roost_cloud::Journal;
use roost_model::{Placement, Time, Topology};
use roost_state::agents::{Applicant, enrol};
use roost_state::links::record_links;
use roost_state::replay::Diff;
use roost_state::{Context, Heartbeats, State, decide, reports};
use roost_store::diffs::{self, Due};
use roost_store::{FEWEST_CONNECTIONS, Store};

use crate::Options;
use crate::crowd::{BATCH, applicant, next_link};
use crate::fleet::new_cloud;
use crate::table::{Goal, Table, quantile};

const CHANGES: usize = 1_000_000;
/// The last changes have a commit each, which is the slowest history to replay.
const SINGLES: usize = 6_000;
const SEEKS: usize = 100;

pub async fn measure(options: &Options, agents: usize) {
    let (table, cloud) = (Table { scenario: "replay", agents }, new_cloud(options).await);
    let mut servers = cloud.servers(["a", "b", "c"]).await;
    // They would contend for the cores, and the last sign of each is to be after the history that is made here.
    servers.iter_mut().for_each(|server| server.process.kill());
    let mut session = cloud.database.session().await;
    session.run("DELETE FROM heartbeats").await;

    let store =
        Store::open(&cloud.database.url.parse().unwrap(), FEWEST_CONNECTIONS).await.unwrap();
    let journal = Journal::load(store.clone()).await.unwrap();
    let applicants = Vec::from_iter((0..agents).map(labelled));
    journal.plan("bench", |draft| enrol(draft, &applicants)).await.unwrap();
    let mut chance = StdRng::seed_from_u64(options.seed);
    let (from, samples) = (store.now(), make_history(&store, journal.state(), &mut chance).await);
    let length = store.now().since(from);

    let [server, ..] = &mut servers;
    server.restart().await;
    let drawn = (0..SEEKS).map(|_| (from + length.mul_f64(chance.random()), None));
    let mut took = Vec::new();
    for (at, truth) in drawn.chain(samples.into_iter().map(|(at, truth)| (at, Some(truth)))) {
        let began = Instant::now();
        let past: Topology = server.api.get(&format!("topology?at={at}")).await.unwrap();
        took.push(began.elapsed().as_secs_f64() * 1e3);
        assert!(truth.is_none_or(|truth| truth == past.agents), "the replay of {at} is wrong");
    }
    table.figure("a seek in a million changes, median", Goal::None, quantile(&took, 0.5), "ms");
    table.figure("the slowest seek", Goal::AtMost(300.0), quantile(&took, 1.0), "ms");
    let size = "SELECT pg_total_relation_size('diffs') + pg_total_relation_size('snapshots')";
    let size = session.count(size).await.unwrap() as f64 / 1_048_576.0;
    table.figure("diffs and snapshots on disk", Goal::None, size, "MiB");
}

/// Moves agents about, and returns some moments with where each agent then was.
async fn make_history(
    store: &Store,
    mut state: Arc<State>,
    chance: &mut StdRng,
) -> Vec<(Time, Vec<Placement>)> {
    let names = Vec::from_iter(state.agents.keys().cloned());
    let servers = Vec::from_iter(state.servers.values().map(|server| server.incarnation));
    let batch = BATCH.min(names.len());
    let sizes = std::iter::repeat_n(batch, (CHANGES - SINGLES).div_ceil(batch)).chain([1; SINGLES]);
    let mut samples = Vec::new();
    for (number, size) in sizes.enumerate() {
        let movers = rand::seq::index::sample(chance, names.len(), size);
        let links = Vec::from_iter(
            movers.iter().map(|place| next_link(&state, &state.agents[&names[place]], store.now())),
        );
        let heartbeats =
            Heartbeats { own: Some(servers[number % servers.len()]), ..Heartbeats::default() };
        let context = Context { now: store.now(), heartbeats, ..Context::default() };
        let ((), mut commit) =
            decide(Arc::clone(&state), context, |draft| record_links(draft, links)).unwrap();
        // A seek reads none of these, and storing them would take ten times as long as the rest.
        (commit.changes, commit.facts, commit.history) = Default::default();
        store.begin(Some(state.cloud)).await.unwrap().0.commit(&commit).await.unwrap();
        state = commit.after;

        // As the worker `archive` does. It looks four times a second, in which fewer links than these are recorded.
        if number % 10 == 0
            && diffs::due(store, &state, Duration::MAX).await.unwrap() == Due::Snapshot
        {
            diffs::store_snapshot(store, state.cloud.revision, &Diff::snapshot(&state))
                .await
                .unwrap();
        }
        if number % 400 == 0 {
            let at = store.now();
            samples.push((at, reports::topology(&state, at, &Heartbeats::default()).agents));
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    }
    samples
}

/// A label of its own keeps a snapshot from storing one description for all.
fn labelled(number: usize) -> Applicant {
    let plain = applicant(number).unwrap();
    let labels = serde_json::json!({"env": "prod", "host": plain.name});
    Applicant { labels: serde_json::from_value(labels).unwrap(), ..plain }
}
