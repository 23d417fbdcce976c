//! Each result is stored once and in order, whatever fails; and what is lost is counted.

use roost_model::{
    CheckResult, DatabaseKind, DeliveryLedger, DrainRequest, Intent, Mode, Page,
    Server as Described,
};
use roost_testkit::{Cloud, Proxy, Server, Target, eventually, until};
use serde_json::json;

use crate::support::*;

test_on! { [sqlite, postgres]:
    every_probe_is_stored_once_through_kills_freezes_drains_and_a_total_outage,
    a_commit_whose_receipt_is_lost_is_not_stored_again,
    results_are_purged_after_their_retention,
}

test_on! { [sqlite]:
    an_agent_that_restarts_with_no_server_keeps_checking,
    a_full_spool_survives_kills_holds_its_cap_and_counts_what_it_dropped,
}

test_on! { [own_postgres]: results_wait_out_a_crash_of_the_database }

/// Deletes the check, and demands that the agents' results then come to exactly the target's count, each
/// agent's numbered from 1 with no gap or repeat, in the order that they were made.
pub async fn assert_all_stored_once(server: &Server, target: &Target) {
    server.api.delete("checks/web").await.unwrap();
    let agents = server.api.agents().await.unwrap();
    let count = async || {
        let mut stored = 0;
        for agent in &agents {
            stored += server
                .api
                .get::<Page<CheckResult>>(&format!("agents/{}/results?limit=0", agent.name))
                .await?
                .total;
        }
        // Agents probe ten times a second until they hear of the deletion, and then fall silent.
        tokio::time::sleep(std::time::Duration::from_secs(1)).await;
        Ok::<_, roost_client::Error>((stored, target.requests()))
    };
    eventually("as many are stored as were probed", count, |(stored, probed)| stored == probed)
        .await;

    for agent in &agents {
        let mut results = server.api.results(agent.name.as_str(), "web").await.unwrap();
        results.reverse();
        assert!(
            results.iter().map(|result| result.seq).eq(1..=results.len() as u64),
            "{}",
            agent.name
        );
        assert!(results.is_sorted_by_key(|result| result.at));
        let DeliveryLedger { produced, stored, spooled, dropped, .. } =
            server.api.ledger(agent.name.as_str()).await.unwrap();
        assert_eq!([produced, stored, spooled, dropped], [results.len() as u64, produced, 0, 0]);
    }
}

async fn every_probe_is_stored_once_through_kills_freezes_drains_and_a_total_outage(cloud: Cloud) {
    let target = Target::start().await;
    let mut servers = cloud.servers(["a --lease 2s", "b --lease 2s", "c --lease 2s"]).await;
    let [a, b, c] = &mut servers;
    let _agents = (cloud.swarm("web", 5, a).await, cloud.agent("solo", b).await);
    a.sees_agents_home(6).await;
    a.api.put_check("web", &http_check(&target)).await.unwrap();
    target.is_probed(20).await;

    a.process.kill();
    b.sees_agents_without(6, "a").await;
    a.restart().await;
    a.sees_agents_home(6).await;

    cloud.freeze(b).await;
    a.sees_agents_without(6, "b").await;
    a.sees("b", Mode::Down).await;
    b.process.resume();
    a.sees_agents_home(6).await;

    a.api.post::<Described>("servers/c/drain", &DrainRequest::default()).await.unwrap();
    a.sees("c", Mode::Maintenance).await;
    a.api.set_mode("c", Intent::Normal).await.unwrap();
    a.sees_agents_home(6).await;
    let is_busy =
        |servers: &Vec<Described>| servers.iter().all(|server| server.results_per_second > 0.0);
    eventually("each server stores results", || a.api.servers(), is_busy).await;

    [&mut *a, b, c].into_iter().for_each(|server| server.process.kill());
    target.is_probed(120).await;
    for server in &mut servers {
        server.restart().await;
    }
    servers[0].sees_agents_home(6).await;

    assert_all_stored_once(&servers[0], &target).await;
}

async fn a_commit_whose_receipt_is_lost_is_not_stored_again(cloud: Cloud) {
    let target = Target::start().await;
    let [mut a, b] = cloud.servers(["a --weight 1000", "b"]).await;
    let way = Proxy::to(&a.port).await;
    call(&b.api, "PATCH servers/a", json!({"port": way.port.number()})).await.unwrap();
    let _agent = cloud.agent("solo", &b).await;
    b.sees_agents_on(1, "a").await;
    b.api.put_check("web", &http_check(&target)).await.unwrap();
    eventually("results come", || b.api.ledger("solo"), |ledger| ledger.stored > 0).await;

    // A delivery reaches the server and waits for the database; by its commit, no receipt can get back.
    let mut stall = cloud.database.session().await;
    match cloud.database.kind() {
        DatabaseKind::Sqlite => stall = cloud.database.stall_writes().await,
        DatabaseKind::Postgres => {
            stall.run("BEGIN; LOCK TABLE fresh_results IN EXCLUSIVE MODE").await
        }
    }
    let before = b.api.ledger("solo").await.unwrap().stored;
    target.is_probed(5).await;
    way.black_hole();
    drop(stall);
    eventually("it is committed", || b.api.ledger("solo"), |ledger| ledger.stored > before).await;
    a.process.kill();

    b.sees_agents_on(1, "b").await;
    assert_all_stored_once(&b, &target).await;
}

async fn results_wait_out_a_crash_of_the_database(mut cloud: Cloud) {
    let target = Target::start().await;
    let [a, _b] = cloud.servers(["a", "b"]).await;
    let _agents = cloud.swarm("web", 4, &a).await;
    a.sees_agents_home(4).await;
    a.api.put_check("web", &http_check(&target)).await.unwrap();
    target.is_probed(20).await;

    cloud.database.postgres().crash();
    target.is_probed(80).await;
    cloud.database.postgres().recover().await;

    eventually("the database is back", || a.api.events(""), |_| true).await;
    assert_all_stored_once(&a, &target).await;
}

async fn an_agent_that_restarts_with_no_server_keeps_checking(cloud: Cloud) {
    let target = Target::start().await;
    let mut server = cloud.server("a").await;
    let mut agent = cloud.agent("solo", &server).await;
    server.api.put_check("web", &http_check(&target)).await.unwrap();
    target.is_probed(3).await;
    until(
        "the check is cached",
        || cloud.sandbox.read("solo/checks.json"),
        |text| text.contains("web"),
    )
    .await;

    server.process.kill();
    agent.stop().await;
    agent.restart();
    target.is_probed(10).await;

    server.restart().await;
    assert_all_stored_once(&server, &target).await;
}

async fn a_full_spool_survives_kills_holds_its_cap_and_counts_what_it_dropped(cloud: Cloud) {
    const CAP: u64 = 1024 * 1024;
    let target = Target::start().await;
    let mut server = cloud.server("a").await;
    let mut agent = cloud.agent("solo --spool-size 1MiB", &server).await;
    // A body that lacks this makes for long results, which fill the spool sooner.
    let wordy =
        roost_model::CheckSpec { body_contains: Some("x".repeat(200)), ..http_check(&target) };
    for number in 10..30 {
        server.api.put_check(&format!("web-{number}"), &wordy).await.unwrap();
    }
    until(
        "the checks are cached",
        || cloud.sandbox.read("solo/checks.json"),
        |text| text.matches("web-").count() == 20,
    )
    .await;

    server.process.kill();
    target.is_probed(1_000).await;
    for _ in 0..5 {
        agent.restart();
        target.is_probed(50).await;
        let size = cloud.sandbox.path("solo/spool.redb").metadata().unwrap().len();
        assert!(size <= CAP, "the spool has {size} bytes");
    }

    server.restart().await;
    for number in 10..30 {
        server.api.delete(&format!("checks/web-{number}")).await.unwrap();
    }
    let is_drained = |ledger: &DeliveryLedger| ledger.dropped > 0 && ledger.spooled == 0;
    eventually("the spool is drained", || server.api.ledger("solo"), is_drained).await;
    agent.stop().await;

    let ledger = server.api.ledger("solo").await.unwrap();
    let results: Vec<CheckResult> = server.api.all("agents/solo/results").await.unwrap();
    assert_eq!((results.len() as u64, results[0].seq), (ledger.stored, ledger.produced));
    assert_eq!(ledger.stored + ledger.dropped, ledger.produced);
    assert!(results.is_sorted_by(|newer, older| newer.seq > older.seq));
    assert_eq!(results[300].seq, ledger.produced - 300, "the newest are the ones that were kept");
    assert!(findings(&server).await.unwrap().contains("solo"), "the overview names the loss");
}

async fn results_are_purged_after_their_retention(cloud: Cloud) {
    let target = Target::start().await;
    let server = cloud.server("a --result-retention 1s").await;
    let _agent = cloud.agent("solo", &server).await;
    server.sees_agents_home(1).await;
    server.api.put_check("web", &http_check(&target)).await.unwrap();

    let first_is_gone =
        |results: &Vec<CheckResult>| results.last().is_some_and(|oldest| oldest.seq > 1);
    eventually("the oldest are purged", || server.api.results("solo", "web"), first_is_gone).await;
    let stored = async || Ok::<_, ()>(cloud.database.stored_results().await);
    eventually("their chunks are deleted", stored, |all| all.iter().all(|it| it.seq > 1)).await;
    assert_eq!(server.api.ledger("solo").await.unwrap().dropped, 0);
}
