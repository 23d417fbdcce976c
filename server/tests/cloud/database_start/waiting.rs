//! Work on the database that takes long, and processes that freeze in the middle of theirs.

use roost_model::DatabaseKind;
use roost_testkit::{Cloud, Database, Process, Session, Wanted, eventually};
use serde_json::json;

use super::launch;
use crate::support::*;

test_on! { [sqlite, postgres]: a_start_outwaits_a_migration_of_any_length }
test_on! { [sqlite]: a_copy_outlasts_the_deadline_and_a_server_waits_for_it }
test_on! { [own_postgres]:
    a_migration_outlasts_the_deadline_and_queues_nobody_behind_it,
    a_frozen_command_or_newcomer_holds_no_change_up,
}

/// Progress is logged every 5 s, so the third line comes after a statement's deadline of 10 s.
async fn outlasts_the_deadline(process: &Process, doing: &str) {
    let lines = || process.log().matches(doing).count();
    roost_testkit::until("the deadline has passed", lines, |count| *count >= 3).await;
}

async fn until_someone_waits(session: &mut Session) {
    let waiting = async || session.count("SELECT COUNT(*) FROM pg_locks WHERE NOT granted").await;
    eventually("a statement waits for a lock", waiting, |count| *count > 0).await;
}

async fn a_start_outwaits_a_migration_of_any_length(cloud: Cloud) {
    cloud.token("viewer").await;
    let mut migration = cloud.database.stall_writes().await;
    if cloud.database.kind() == DatabaseKind::Postgres {
        migration.run("SELECT pg_advisory_xact_lock(7080, 1)").await;
    }
    let (a, _port) = launch(&cloud, "a");

    outlasts_the_deadline(&a, "still waiting").await;
    drop(migration);
    a.logs("and serves at").await;
}

async fn a_migration_outlasts_the_deadline_and_queues_nobody_behind_it(cloud: Cloud) {
    // This is the first schema. The second alters the table of agents, and makes that of results.
    let mut owner = Session::open(&cloud.database.url).await;
    owner.run(include_str!("../../../../crates/store/migrations/0001_cloud.sql")).await;
    owner
        .run(
            "CREATE TABLE migrations (version BIGINT PRIMARY KEY, needs BIGINT NOT NULL); \
             INSERT INTO migrations VALUES (1, 1); \
             INSERT INTO cloud VALUES (gen_random_uuid(), 0, 0)",
        )
        .await;
    let slow = "CREATE FUNCTION slow() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN \
          IF EXISTS (SELECT FROM pg_event_trigger_ddl_commands() WHERE object_identity = 'public.results_by_time') \
          THEN PERFORM pg_sleep(11); END IF; END $$; \
        CREATE EVENT TRIGGER slow ON ddl_command_end EXECUTE FUNCTION slow()";
    let mut backup = cloud.database.session().await;
    backup.run(slow).await;
    backup.run("BEGIN; SELECT FROM agents").await;

    let (a, _port) = launch(&cloud, "a");
    until_someone_waits(&mut owner).await;
    owner.run("SET lock_timeout = '5s'; SELECT FROM agents").await;
    a.logs("waiting for a lock").await;
    drop(backup);

    a.logs("still migrating the database to schema 2").await;
    let (b, _port) = launch(&cloud, "b");
    a.logs("migrated the database from schema 1").await;
    a.logs("and serves at").await;
    b.logs("and serves at").await;
}

async fn a_copy_outlasts_the_deadline_and_a_server_waits_for_it(mut cloud: Cloud) {
    cloud.server("a").await.process.stop().await;
    let target = Database::create(Wanted::Postgres, &cloud.sandbox).await;
    drop(roost_store::Store::open(&target.url.parse().unwrap(), 0).await.unwrap());
    let mut slow = target.session().await;
    slow.run("BEGIN; LOCK TABLE results").await;

    let mut copy = cloud.run(&format!("db copy --to {}", target.url));
    copy.logs("still copying").await;
    cloud.database = target;
    let (b, _port) = launch(&cloud, "b");
    outlasts_the_deadline(&copy, "still copying").await;
    drop(slow);

    copy.succeeds().await;
    b.logs("joined the cloud of 2 servers").await;
}

async fn a_frozen_command_or_newcomer_holds_no_change_up(cloud: Cloud) {
    let (a, port) = (cloud.server("a").await, roost_testkit::Port::reserve());
    let mut session = cloud.database.session().await;
    let caught = "SELECT COUNT(*) FROM pg_locks JOIN pg_locks held USING (pid) \
                  WHERE NOT pg_locks.granted AND held.relation = 'cloud'::regclass";
    for (group, line) in [
        ("first", "token create --name t --role viewer".to_owned()),
        ("second", format!("server --name b --port {port}")),
    ] {
        // It freezes while it waits for the lock that all changes need, and is then given it.
        let mut trap = cloud.database.session().await;
        trap.run("BEGIN; UPDATE cloud SET revision = revision").await;
        let mut frozen = cloud.run(&line);
        eventually("it is in mid-change", async || session.count(caught).await, |n| *n > 0).await;
        frozen.freeze().await;
        drop(trap);

        // One try lasts less than the minute after which PostgreSQL would end the transaction.
        call(&a.api, "POST groups", json!({"name": group})).await.unwrap();
    }
    assert_has(&a.process.log(), "ended the transaction of a frozen process");
}
