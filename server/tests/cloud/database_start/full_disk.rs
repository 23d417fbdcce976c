//! A database on a real disk that has no byte left.

use std::fs;
use std::process::Command;

use roost_model::DeliveryLedger;
use roost_testkit::{Cloud, Process, Server, Session, SmallDisk, Target, eventually, until};
use serde_json::json;

use super::use_database;
use crate::results::assert_all_stored_once;
use crate::support::*;

test_on! { [sqlite]:
    a_server_starts_on_a_full_disk_and_gives_purged_space_back,
    results_stop_short_of_the_last_room_and_none_is_lost,
}

test_on! { [own_postgres]: a_server_starts_on_a_full_postgres_disk_and_stores_in_purged_space }

/// About 4 MB of results from 1970, which any retention purges.
const OLD_RESULTS: &str = "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 4000), \
         doubled (size, text) AS (SELECT 1, 'x' UNION ALL SELECT size * 2, text || text FROM doubled WHERE size < 1024) \
    INSERT INTO results (agent, check_name, stream, seq, at, status, output, metrics, stored_at) \
    SELECT 'gone', 'old', 1, i, i, 'ok', text, '[]', i FROM n, doubled WHERE size = 1024";

/// Moves the cloud to a disk of 12 MB. Its tokens are made first, since commands run outside the disk.
async fn move_to_small_disk(cloud: &mut Cloud) -> SmallDisk {
    cloud.agent_token().await;
    cloud.server("a --result-retention 36500d").await.process.stop().await;
    let disk = SmallDisk::mount(&cloud.sandbox.path("small"), 12).await;
    cloud.database.back_up(&cloud.sandbox.path("backup")).await;
    fs::copy(cloud.sandbox.path("backup"), disk.path("roost.db")).unwrap();
    cloud.database.url = format!("sqlite://{}", cloud.sandbox.path("small/roost.db").display());
    disk
}

async fn stores_results(cloud: &Cloud, server: &Server) {
    let (target, _agent) = (Target::start().await, cloud.agent("web", server).await);
    server.api.put_check("web", &http_check(&target)).await.unwrap();
    let has_stored = |ledger: &DeliveryLedger| ledger.stored > 5;
    eventually("results are stored", || server.api.ledger("web"), has_stored).await;
}

async fn a_server_starts_on_a_full_disk_and_gives_purged_space_back(mut cloud: Cloud) {
    cloud.agent_token().await;
    cloud.database.session().await.run(OLD_RESULTS).await;
    let disk = move_to_small_disk(&mut cloud).await;
    let on_disk = |command: &mut Command| disk.admit(command);
    cloud.server_with("a --result-retention 36500d", on_disk).await.process.stop().await;
    // A command that ends in good order takes the log with it, and so leaves no room in that.
    let mut command = cloud.command("authority");
    on_disk(&mut command);
    Process::spawn("authority", command).succeeds().await;
    disk.fill();
    let size = || fs::metadata(disk.path("roost.db")).unwrap().len();
    assert!(size() > 4_000_000);

    let a = cloud.server_with("a --result-retention 1h", on_disk).await;

    until("the file has shrunk", size, |bytes| *bytes < 1_000_000).await;
    stores_results(&cloud, &a).await;
}

async fn results_stop_short_of_the_last_room_and_none_is_lost(mut cloud: Cloud) {
    let disk = move_to_small_disk(&mut cloud).await;
    let mut a = cloud.server_with("a", |command| disk.admit(command)).await;
    let (target, _agents) = (Target::start().await, cloud.swarm("web", 4, &a).await);
    a.sees_agents_home(4).await;
    a.api.put_check("web", &http_check(&target)).await.unwrap();

    // The second filling takes what the server gave up after the first.
    disk.fill();
    call(&a.api, "POST groups", json!({"name": "first"})).await.unwrap();
    disk.fill();
    a.process.logs("disk is full").await;

    call(&a.api, "POST groups", json!({"name": "second"})).await.unwrap();
    a.restart().await;
    a.sees_agents_home(4).await;
    disk.undo_filling();
    assert_all_stored_once(&a, &target).await;
}

async fn a_server_starts_on_a_full_postgres_disk_and_stores_in_purged_space(mut cloud: Cloud) {
    let disk = cloud.database.postgres().database_on_small_disk(24).await;
    use_database(&mut cloud, "small");
    cloud.agent_token().await;
    let (mut a, mut session) = (cloud.server("a").await, Session::open(&cloud.database.url).await);
    let spare = async || session.count("SELECT pg_relation_size('spare_room')").await;
    eventually("room is set aside", spare, |bytes| *bytes >= 1 << 20).await;
    a.process.stop().await;
    session.run("ALTER TABLE results SET (autovacuum_enabled = off)").await;
    session.run(OLD_RESULTS).await;
    // With no page of its own, this table cannot take a row without the disk.
    session.run("TRUNCATE events").await;
    disk.fill();

    a.restart().await;

    let size = async || session.count("SELECT pg_relation_size('results')").await;
    eventually("the purged space is free", size, |bytes| *bytes < 1 << 20).await;
    stores_results(&cloud, &a).await;
}
