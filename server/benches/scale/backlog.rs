//! How fast backlogs are stored, beside bare inserts of the same rows into the same database.

use std::time::{Duration, Instant};

use futures::future::join_all;
use roost_testkit::{Database, StoredResult};
use sqlx::{AnyConnection, AssertSqlSafe, Connection};
use tokio::time::sleep;

use crate::Options;
use crate::fleet::{Fleet, wait};
use crate::table::Goal::{AtLeast, AtMost, None};
use crate::table::Table;

/// Enough that each agent of 10,000 has a delivery of full size.
const RESULTS: i64 = 500_000;
/// About as many a second as the machine can probe and spool.
const PROBE_RATE: f64 = 8_000.0;
/// Rows in one bare insert.
const BATCH: usize = 400;

pub async fn measure(options: &Options, agents: usize) {
    let table = Table { scenario: "backlog", agents };
    let mut fleet = Fleet::start(options, table, false).await;
    let idle = fleet.settled_usage().await;
    fleet.enrol().await;
    fleet.check_every(Duration::from_secs_f64((agents as f64 / PROBE_RATE).max(0.1))).await;
    let mut session = fleet.cloud.database.session().await;
    let has_checks = async || fleet.sink.probes() >= agents as i64;
    wait("agents have their check", Duration::from_millis(100), has_checks).await;

    // With this lock held, servers keep their agents and store nothing.
    let mut dam = fleet.cloud.database.session().await;
    dam.run("BEGIN; LOCK TABLE streams IN EXCLUSIVE MODE").await;
    let wanted = RESULTS.min(agents as i64 * 200);
    wait("backlogs build", Duration::from_millis(100), async || fleet.sink.probes() >= wanted)
        .await;
    fleet.check_every(Duration::from_hours(24)).await;
    sleep(Duration::from_secs(4)).await;

    let mut stored = async || session.count("SELECT SUM(mark)::BIGINT FROM streams").await.unwrap();
    let (before, probed, began) = (stored().await, fleet.sink.probes(), Instant::now());
    drop(dam);
    wait("all are stored", Duration::from_millis(100), async || stored().await >= probed).await;
    let drained = (probed - before) as f64 / began.elapsed().as_secs_f64();
    let [at_once, later] = [fleet.usage(), fleet.settled_usage().await]
        .map(|usage| (usage.resident_kib - idle.resident_kib) / agents as f64);
    fleet.settle_ledger().await;

    fleet.swarms.clear();
    fleet.servers.iter_mut().for_each(|server| server.process.kill());
    let bare = insert_bare(&fleet.cloud.database).await;
    table.figure("backlogs are stored at", None, drained, "a second");
    table.figure("bare inserts reach", None, bare, "a second");
    table.figure("the first, of the second", AtLeast(50.0), 100.0 * drained / bare, "%");
    table.figure("servers' memory above idle as the last is stored", None, at_once, "KiB an agent");
    table.figure("12 s later", AtMost(16.0), later, "KiB an agent");
}

/// Rows a second into a table like `results`, from a connection for each server, with nothing else running.
async fn insert_bare(database: &Database) -> f64 {
    let connect = async || AnyConnection::connect(&database.url).await.unwrap();
    let mut rows = database.stored_results().await;
    rows.sort_by(|a, b| (a.stored_at, &a.agent, a.seq).cmp(&(b.stored_at, &b.agent, b.seq)));
    let create = "CREATE TABLE bare (LIKE results INCLUDING ALL)";
    sqlx::raw_sql(create).execute(&mut connect().await).await.unwrap();

    let writers = [connect().await, connect().await, connect().await];
    let (shares, began) = (rows.chunks(rows.len().div_ceil(3)), Instant::now());
    join_all(writers.into_iter().zip(shares).map(async |(mut writer, share)| {
        let whole = statement(BATCH);
        for batch in share.chunks(BATCH) {
            let text = if batch.len() == BATCH { whole.clone() } else { statement(batch.len()) };
            let insert = batch.iter().fold(sqlx::query(AssertSqlSafe(text)), |query, row| {
                let StoredResult {
                    agent,
                    check,
                    stream,
                    seq,
                    at,
                    status,
                    output,
                    metrics,
                    stored_at,
                } = row;
                let query =
                    query.bind(agent).bind(check).bind(stream).bind(seq.cast_signed()).bind(at);
                query.bind(status).bind(output).bind(metrics).bind(stored_at)
            });
            insert.execute(&mut writer).await.unwrap();
        }
    }))
    .await;
    rows.len() as f64 / began.elapsed().as_secs_f64()
}

fn statement(rows: usize) -> String {
    let row = |row| (1..=9).map(|column| format!("${}", row * 9 + column)).collect::<Vec<_>>();
    let rows: Vec<_> = (0..rows).map(|number| format!("({})", row(number).join(", "))).collect();
    format!("INSERT INTO bare VALUES {}", rows.join(", "))
}
