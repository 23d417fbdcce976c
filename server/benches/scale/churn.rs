//! Waves of ephemeral agents that report once and go, and what is left of them when the retention has passed.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use sqlx::{AnyConnection, AssertSqlSafe, Connection};

use crate::Options;
use crate::fleet::{Fleet, change_settings, wait};
use crate::table::Goal::{AtMost, None};
use crate::table::Table;

/// How many agents run at once.
const WAVE: usize = 500;
/// Diffs go only after the next snapshot, and a quiet cloud seldom looks whether one is due.
const PATIENCE: Duration = Duration::from_secs(90);
const PACE: Duration = Duration::from_millis(100);
/// These get a row with each purge or for each token, or are filled once, whatever the fleet does.
const NOT_BY_AGENTS: [&str; 5] =
    ["database_sizes", "revision_times", "last_uses", "planning", "spare_room"];

pub async fn measure(options: &Options, agents: usize) {
    let (table, size) = (Table { scenario: "churn", agents }, WAVE.min(agents.div_ceil(4)));
    let fleet = Fleet::start(options, table, false).await;
    let (api, token) = (&fleet.servers[0].api, fleet.cloud.token("agent --ephemeral 1s").await);
    fleet.check_every(Duration::from_millis(500)).await;
    let retention = json!({"retention_ms": 3_000, "result_retention_ms": 3_000});
    change_settings(&fleet.servers[0], retention).await;
    let mut database = AnyConnection::connect(&fleet.cloud.database.url).await.unwrap();
    let (before, began) = (rows(&mut database).await, Instant::now());
    let found = async |search: &str| {
        let page = api.get::<Value>(&format!("agents?q={search}&limit=0")).await.unwrap();
        page["total"].as_u64().unwrap() as usize
    };

    let mut memory = Vec::new();
    for wave in 0..agents.div_ceil(size) {
        let (url, probes) = (fleet.servers[wave % 3].port.url(), fleet.sink.probes());
        let mut swarm = fleet.cloud.sandbox.run(&format!(
            "swarm --agents {size} --prefix w{wave} --data-dir w{wave} --server {url} --token {} --log error",
            token.expose()
        ));
        let have_reported = async || {
            found(&format!("name:w{wave}-*+is:connected")).await == size
                && fleet.sink.probes() >= probes + size as i64
        };
        wait("a wave has reported", PACE, have_reported).await;
        // Every fourth wave vanishes without a word.
        if wave % 4 == 3 {
            swarm.kill()
        } else {
            swarm.stop().await
        }
        memory.push(fleet.usage().anonymous_kib / 1024.0);
    }
    wait("all are removed", PACE, async || found("").await == 0).await;
    let took = began.elapsed();

    let (ended, mut grown) = (Instant::now(), Vec::new());
    wait("the retention has passed", 5 * PACE, async || {
        let after = rows(&mut database).await;
        // The alert on those that vanished is still open, and so is its incident.
        let allowed =
            |name: &String| before[name] + i64::from(name == "alerts" || name == "incidents");
        let has_grown = |(name, rows): &(String, i64)| {
            *rows > allowed(name) && !NOT_BY_AGENTS.contains(&name.as_str())
        };
        grown = after.into_iter().filter(has_grown).collect();
        grown.is_empty() || ended.elapsed() > PATIENCE
    })
    .await;

    let peak = |waves: &[f64]| waves.iter().copied().fold(0.0, f64::max);
    let quarters = Vec::from_iter(memory.chunks(memory.len().div_ceil(4)).map(peak));
    table.figure("all came and went in", None, took.as_secs_f64(), "s");
    table.row("the servers' own memory in each quarter", "flat", format!("{quarters:.0?} MiB"));
    let growth = 100.0 * quarters[quarters.len() - 1] / quarters[0];
    table.figure("the last, of the first", AtMost(115.0), growth, "%");
    table.row("tables that have grown", "none", format!("{grown:?}"));
    assert_eq!(grown, []);
}

/// How many rows each table has.
async fn rows(database: &mut AnyConnection) -> BTreeMap<String, i64> {
    let tables = "SELECT tablename::TEXT FROM pg_tables WHERE schemaname = current_schema()";
    let mut rows = BTreeMap::new();
    for table in sqlx::query_scalar::<_, String>(tables).fetch_all(&mut *database).await.unwrap() {
        let count = sqlx::query_scalar(AssertSqlSafe(format!("SELECT COUNT(*) FROM {table}")));
        rows.insert(table, count.fetch_one(&mut *database).await.unwrap());
    }
    rows
}
