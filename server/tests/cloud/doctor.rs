//! `roost doctor` finds each fault that it is there for, and none in a sound cloud.

use std::process::Command;

use roost_testkit::{Cloud, FakeClock, Port, Process, eventually};
use serde_json::{Value, json};

use crate::support::*;

test_on! { [sqlite, postgres]:
    a_sound_cloud_has_no_problem,
    the_last_server_to_die_is_not_taken_to_run,
}
test_on! { [own_postgres]:
    each_fault_is_named_with_its_remedy,
    a_pooler_in_transaction_mode_is_recognized,
    a_database_with_no_cloud_is_named_and_left_empty,
}

/// What each problem is about, in order.
async fn problems(command: Command) -> Vec<String> {
    let mut doctor = Process::spawn("doctor", command);
    doctor.fails_with("problem").await;
    let findings: Vec<Value> = serde_json::from_str(&doctor.output()).unwrap();
    findings
        .iter()
        .filter(|it| it["remedy"].is_string())
        .map(|it| it["about"].as_str().unwrap().to_owned())
        .collect()
}

async fn a_sound_cloud_has_no_problem(cloud: Cloud) {
    let secure = Port::reserve();
    let _a = cloud.server(&format!("a --secure-port {secure}")).await;
    let report = cloud.run("doctor").succeeds().await;
    assert!(
        report.contains("1 server and 0 agents") && report.contains("a's certificate expires in"),
        "{report}"
    );
}

async fn the_last_server_to_die_is_not_taken_to_run(cloud: Cloud) {
    let mut a = cloud.server(&format!("a --secure-port {}", Port::reserve())).await;
    a.process.kill();
    let look = async || {
        let mut doctor = cloud.run("doctor");
        doctor.ends().await;
        Ok::<_, ()>(doctor.output())
    };
    let is_missed = |report: &String| report.contains("a is down or cut off from the database");
    let report = eventually("its lease has run out", look, is_missed).await;
    assert!(!["workers", "clock", "certificate"].iter().any(|it| report.contains(it)), "{report}");
}

async fn each_fault_is_named_with_its_remedy(mut cloud: Cloud) {
    let (secure, (chain, key), clock) =
        (Port::reserve(), crate::tls::certificate(5), FakeClock::ahead_by(35));
    cloud.sandbox.write("both.pem", chain + &key);
    let flags = format!(
        "a --max-connections 500 --secure-port {secure} --tls-cert both.pem --tls-key both.pem"
    );
    let mut a = cloud.server_with(&flags, |command| clock.rule(command)).await;
    let mut b = cloud.server("b").await;
    // A label that begins with a dash is refused by the resolver itself, so no query leaves this machine.
    call(&a.api, "PATCH servers/b", json!({"address": "-mistyped.invalid"})).await.unwrap();
    b.process.stop().await;
    cloud
        .database
        .session()
        .await
        .run("UPDATE servers SET host = 'elsewhere' WHERE name = 'b'")
        .await;
    eventually("the skew is measured", || a.api.server("a"), |a| a.clock_offset_ms > 60_000).await;

    let doctor = cloud.command("doctor --json");
    let mut limited = Command::new("prlimit");
    limited.arg("--nofile=200").arg(doctor.get_program()).args(doctor.get_args());
    limited
        .env("ROOST_DATABASE_URL", &cloud.database.url)
        .env("SSL_CERT_FILE", cloud.sandbox.path("both.pem"));
    assert_eq!(
        problems(limited).await,
        ["server", "connections", "clock", "endpoint", "certificate", "endpoint", "open files"]
    );

    a.process.stop().await;
    cloud.database.postgres().crash();
    assert_eq!(problems(cloud.command("doctor --json")).await, ["database"]);
}

async fn a_pooler_in_transaction_mode_is_recognized(mut cloud: Cloud) {
    let _a = cloud.server("a").await;
    let (_by_transaction, url) = cloud.database.postgres().pooler("transaction").await;
    assert_eq!(
        problems(cloud.command(&format!("doctor --json --database-url {url}"))).await,
        ["pooler"]
    );
    let (_by_session, url) = cloud.database.postgres().pooler("session").await;
    cloud.run(&format!("doctor --database-url {url}")).succeeds().await;
}

async fn a_database_with_no_cloud_is_named_and_left_empty(cloud: Cloud) {
    let mut doctor = cloud.run("doctor");
    doctor.fails_with("1 problem").await;
    assert!(doctor.output().contains("it holds no cloud"), "{}", doctor.output());
    let tables = "SELECT COUNT(*) FROM pg_tables WHERE schemaname = 'public'";
    assert_eq!(cloud.database.session().await.count(tables).await.unwrap(), 0);
}
