//! What a release stored opens whole, and a running cloud of that release can be upgraded with no loss.

mod rolling;

use std::fs;
use std::process::Command;

use roost_model::{DatabaseKind, DeliveryLedger};
use roost_testkit::{Cloud, eventually};
use serde_json::{Value, json};

use crate::support::*;

/// One archive for each released format, as `scripts/store-fixture` makes them.
const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn every_released_database_spool_and_identity_opens_whole() {
    let archives: Vec<_> =
        fs::read_dir(FIXTURES).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!archives.is_empty());
    for archive in &archives {
        for mut cloud in [sqlite().await, own_postgres().await] {
            let unpacked = Command::new("tar")
                .arg("-xzf")
                .arg(archive)
                .arg("-C")
                .arg(cloud.sandbox.path(""))
                .status();
            assert!(unpacked.unwrap().success());
            if cloud.database.kind() == DatabaseKind::Postgres {
                let dump = cloud.sandbox.path("postgres.sql");
                cloud
                    .database
                    .postgres()
                    .client("psql", &["--set=ON_ERROR_STOP=1", "--file", dump.to_str().unwrap()]);
            }
            assert_opens_whole(&cloud).await;
        }
    }
}

async fn assert_opens_whole(cloud: &Cloud) {
    let server = cloud.server("one").await;
    let api = server.api_for(&cloud.sandbox.read("token").trim().into());
    let answers: serde_json::Map<_, _> =
        serde_json::from_str(&cloud.sandbox.read("answers.json")).unwrap();
    for (path, then) in &answers {
        let now: Value = api.get(path).await.unwrap();
        assert!(holds(&now, then), "{path} was {then}, and is {now}");
    }
    // The fixture grows old, and its events must not fall out of the retention.
    call(&server.api, "PATCH settings", json!({"retention_ms": 30_000_000_000_000_u64}))
        .await
        .unwrap();
    let timeline: Vec<Value> = api.all("timeline?from=2020-01-01&q=type:event").await.unwrap();
    let events: Vec<Value> = api.all("events").await.unwrap();
    assert_eq!(timeline.last().unwrap()["summary"], events.last().unwrap()["summary"]);
    let sign_in = request(&server.port, "POST /api/v1/sign-in")
        .json(&json!({"name": "ops", "password": "correct horse"}));
    assert_eq!(status_of(sign_in).await, 200);

    // Its list names a port that is long gone. With no token, only its stored identity can let it in.
    fs::write(cloud.sandbox.path("agent/failover-list.dat"), server.port.address().to_string())
        .unwrap();
    let stored = api.ledger("web").await.unwrap().stored;
    server.api.delete("checks/host").await.unwrap();
    let _agent = cloud.sandbox.run("agent --name web --data-dir agent");
    let is_drained =
        |ledger: &DeliveryLedger| ledger.stored >= stored + 10 && ledger.stored == ledger.produced;
    assert_eq!(
        eventually("the spool is delivered", || api.ledger("web"), is_drained).await.dropped,
        0
    );
}

/// Whether `now` says all that `then` did. A later release may add fields.
fn holds(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (Value::Object(_), Value::Object(fields)) => {
            fields.iter().all(|(name, value)| holds(&now[name], value))
        }
        (Value::Array(now), Value::Array(then)) => {
            now.len() == then.len() && now.iter().zip(then).all(|(now, then)| holds(now, then))
        }
        _ => now == then,
    }
}
