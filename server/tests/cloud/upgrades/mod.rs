//! What a release stored opens whole, and a running cloud of that release can be upgraded with no loss.

mod rolling;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use roost_model::{DatabaseKind, DeliveryLedger, Secret};
use roost_testkit::{Cloud, Server, eventually};
use serde_json::{Value, json};

use crate::encryption::{KEY, assert_no_secret_in, create_key, dump, until_done_with};
use crate::support::*;

/// One archive for each released format, as `scripts/store-fixture` makes them.
const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn every_released_database_spool_and_identity_opens_whole() {
    for archive in archives() {
        for mut cloud in [sqlite().await, own_postgres().await] {
            unpack(&archive, &mut cloud);
            assert_opens_whole(&cloud, &cloud.server("one").await).await;
        }
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn every_released_database_is_encrypted_whole_when_first_opened_with_a_key() {
    let webhook = "http://127.0.0.1:1/";
    for archive in archives() {
        for mut cloud in [sqlite().await, own_postgres().await] {
            unpack(&archive, &mut cloud);
            let plain = dump(&mut cloud);
            for secret in [webhook, "PRIVATE KEY", "$argon2"] {
                assert!(plain.contains(secret), "the search would not find {secret}");
            }

            let id = create_key(&cloud, "key").await;
            let token: Secret = cloud.sandbox.read("token").trim().into();
            let mut server = cloud.server_for(&token, &format!("one {KEY}")).await;
            until_done_with(&cloud, &id).await;
            let encrypted = dump(&mut cloud);
            assert_no_secret_in(&encrypted);
            assert!(!encrypted.contains(webhook));

            // Only a new process has read everything from the encrypted rows.
            server.process.stop().await;
            server.restart().await;
            assert_opens_whole(&cloud, &server).await;
        }
    }
}

fn archives() -> Vec<PathBuf> {
    let all = Vec::from_iter(fs::read_dir(FIXTURES).unwrap().map(|entry| entry.unwrap().path()));
    assert!(!all.is_empty());
    all
}

fn unpack(archive: &Path, cloud: &mut Cloud) {
    let unpacked =
        Command::new("tar").arg("-xzf").arg(archive).arg("-C").arg(cloud.sandbox.path("")).status();
    assert!(unpacked.unwrap().success());
    if cloud.database.kind() == DatabaseKind::Postgres {
        let script = cloud.sandbox.path("postgres.sql");
        let arguments = ["--set=ON_ERROR_STOP=1", "--file", script.to_str().unwrap()];
        cloud.database.postgres().client("psql", &arguments);
    }
}

async fn assert_opens_whole(cloud: &Cloud, server: &Server) {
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
