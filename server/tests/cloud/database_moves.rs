//! The database itself moves: to a promoted replica, from SQLite to PostgreSQL, and out of a backup.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use roost_model::{DatabaseKind, DeliveryLedger};
use roost_testkit::{Cloud, Database, Target, Wanted, eventually};
use serde_json::json;

use crate::results::assert_all_stored_once;
use crate::support::*;

test_on! { [own_postgres]: a_promoted_replica_that_lags_is_found_and_sent_what_it_lacks }
test_on! { [sqlite]: a_cloud_is_copied_to_postgres_with_its_agents }
test_on! { [sqlite, own_postgres]: a_backup_taken_while_it_runs_restores_the_cloud }

async fn a_promoted_replica_that_lags_is_found_and_sent_what_it_lacks(mut cloud: Cloud) {
    let (replica, stream) = cloud.database.postgres().replica().await;
    // The standby is named first, and must be passed over.
    cloud.database.url = cloud.database.url.replace('@', &format!("@{},", replica.address()));
    let (target, [a, b]) = (Target::start().await, cloud.servers(["a", "b"]).await);
    let _agents = cloud.swarm("web", 4, &a).await;
    a.sees_agents_home(4).await;
    a.api.put_check("web", &http_check(&target)).await.unwrap();
    target.is_probed(80).await;
    let has_check = "SELECT COUNT(*) FROM fresh_results";
    eventually(
        "the replica has results",
        async || replica.superuser().await.count(has_check).await,
        |count| *count > 0,
    )
    .await;

    stream.black_hole();
    call(&a.api, "POST groups", json!({"name": "lost"})).await.unwrap();
    target.is_probed(120).await;
    cloud.database.postgres().crash();
    replica.promote().await;

    for server in [&a, &b] {
        eventually("the lost group is gone", || server.api.groups(), Vec::is_empty).await;
        eventually(
            "the gap is shown",
            || findings(server),
            |all| all.contains("The database lost what was committed"),
        )
        .await;
    }
    eventually(
        "the gap is on record",
        || a.api.events("kind:database_went_back"),
        |all| all.len() == 1,
    )
    .await;
    call(&b.api, "POST groups", json!({"name": "new"})).await.unwrap();
    assert_all_stored_once(&b, &target).await;
    assert_nobody_was_deposed(&b).await;
}

async fn a_cloud_is_copied_to_postgres_with_its_agents(mut cloud: Cloud) {
    let (target, mut a) = (Target::start().await, cloud.server("a").await);
    let _agents = cloud.swarm("web", 3, &a).await;
    a.sees_agents_home(3).await;
    a.api.put_check("web", &http_check(&target)).await.unwrap();
    target.is_probed(250).await;
    let postgres = Database::create(Wanted::Postgres, &cloud.sandbox).await;
    let copy = format!("db copy --to {}", postgres.url);

    cloud.run(&copy).fails_with("stop every server first").await;
    let events = a.api.events("").await.unwrap();
    a.process.stop().await;
    assert!(cloud.run(&copy).succeeds().await.starts_with("Copied "));
    cloud.run(&copy).fails_with("already holds a cloud").await;
    a.process.command.env("ROOST_DATABASE_URL", &postgres.url);
    cloud.database = postgres;
    a.restart().await;

    assert_eq!(a.api.status().await.unwrap().database, DatabaseKind::Postgres);
    a.sees_agents_home(3).await;
    assert!(a.api.events("").await.unwrap().ends_with(&events));
    assert_all_stored_once(&a, &target).await;
}

async fn a_backup_taken_while_it_runs_restores_the_cloud(mut cloud: Cloud) {
    let (target, mut a) = (Target::start().await, cloud.server("a").await);
    let _agent = cloud.agent("early", &a).await;
    a.sees_agents_home(1).await;
    a.api.put_check("web", &http_check(&target)).await.unwrap();
    target.is_probed(5).await;
    let (kind, backup) = (cloud.database.kind(), cloud.sandbox.path("backup"));
    if kind == DatabaseKind::Sqlite {
        cloud.run("db backup backup").succeeds().await;
        cloud.run("db backup backup").fails_with("exists").await;
        assert_eq!(fs::metadata(&backup).unwrap().permissions().mode() & 0o077, 0);
    } else {
        fs::write(&backup, cloud.database.postgres().client("pg_dump", &["--format=custom"]))
            .unwrap();
    }
    let _later = cloud.agent("late", &a).await;
    let has_stored = |ledger: &DeliveryLedger| ledger.stored > 5;
    eventually("results that the backup lacks are stored", || a.api.ledger("late"), has_stored)
        .await;

    a.process.kill();
    let wanted = if kind == DatabaseKind::Sqlite { Wanted::Sqlite } else { Wanted::OwnPostgres };
    let mut fresh = Database::create(wanted, &cloud.sandbox).await;
    match kind {
        DatabaseKind::Sqlite => fresh.url = format!("sqlite://{}", backup.display()),
        DatabaseKind::Postgres => {
            drop(fresh.postgres().client("pg_restore", &["--no-owner", backup.to_str().unwrap()]))
        }
    }
    a.process.command.env("ROOST_DATABASE_URL", &fresh.url);
    a.restart().await;

    a.sees_agents_home(2).await;
    assert_all_stored_once(&a, &target).await;
}
