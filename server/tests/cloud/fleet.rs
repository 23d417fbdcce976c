//! Real agents that follow rules, come and go, leave for good and are reimaged.

use std::fs;
use std::time::Duration;

use roost_model::{Agent, Alert, AlertKind, CheckSpec, DeliveryLedger, Event, Secret};
use roost_testkit::{Cloud, Process, Server, Target, eventually, throughout, until};
use serde_json::json;

use crate::support::*;

test_on! {
    [sqlite, postgres]:
    labels_and_rules_move_agents_and_their_checks,
    short_lived_agents_leave_no_row_past_the_retention,
    time_without_the_database_counts_against_no_agent,
}
test_on! {
    [sqlite]:
    an_ephemeral_agent_delivers_its_spool_through_an_outage_that_removes_nobody,
    an_agent_leaves_whether_or_not_it_runs,
    a_stopped_agent_delivers_its_spool_before_it_leaves,
    a_reimaged_host_takes_its_name_once_the_holder_is_gone,
    a_token_in_use_warns_before_it_expires,
}

/// Starts an agent whose data directory is the first word of `line`.
fn agent(cloud: &Cloud, line: &str, server: &Server, token: &Secret) -> Process {
    cloud.sandbox.run(&format!(
        "agent --data-dir {line} --server {} --token {}",
        server.port.url(),
        token.expose()
    ))
}

async fn until_in(server: &Server, group: &str, home: &str) {
    let is_there = |it: &Agent| {
        it.group.as_ref().is_some_and(|it| *it == group)
            && it.server.as_ref().is_some_and(|it| *it == home)
    };
    eventually(&format!("web is in {group}, on {home}"), || server.api.agent("web"), is_there)
        .await;
}

async fn labels_and_rules_move_agents_and_their_checks(cloud: Cloud) {
    let [mut a, b] = cloud.servers(["a --group east", "b --group west"]).await;
    let (shell, target) = (cloud.terminal(&b).await, Target::start().await);
    call(&a.api, "PATCH groups/west", json!({"query": "dc=west"})).await.unwrap();
    let token = cloud.token("agent --group east --label team=shop").await;
    let mut web = agent(&cloud, "web --name web --label dc=west", &a, &token);
    until_in(&b, "west", "b").await;
    web.stop().await;
    let _web = agent(&cloud, "web --name web --label dc=moon", &a, &token);
    until_in(&b, "east", "a").await;

    let check = CheckSpec { query: Some("dc=west".to_owned()), ..http_check(&target) };
    a.api.put_check("west-only", &check).await.unwrap();
    assert_has(
        &shell.says("label team=shop --set dc=west --dry-run").await,
        "1 agent would move to b.",
    );
    shell.says("label address:127.0.0.0/8 --set dc=west").await;
    until_in(&b, "west", "b").await;
    until("it runs the check", || target.requests(), |count| *count > 0).await;

    shell.says("pin name:web").await;
    assert_has(&shell.says("group-rule east team=shop --priority 5").await, "0 agents");
    a.restart().await;
    let stored = call(&a.api, "PATCH agents/web", json!({"labels": {"rack": "4"}})).await.unwrap();
    assert_eq!(
        stored["label_sources"],
        json!({"dc": "operator", "rack": "operator", "team": "token"})
    );
    assert_has(&shell.says("why web").await, "Unpinned, it would go to east.");
    cloud.sandbox.write("cloud.toml", shell.says("export").await);
    shell.says("unpin is:group_pinned").await;
    let uncovered =
        call(&a.api, "PATCH agents/web", json!({"labels": {"dc": null}})).await.unwrap();
    assert_eq!([&uncovered["labels"]["dc"], &uncovered["group"]], ["moon", "east"]);
    shell.says("apply cloud.toml").await;
    assert_eq!(shell.says("export").await, cloud.sandbox.read("cloud.toml"));

    let remove = format!(
        "remove-agents team=shop --server {} --token {}",
        a.port.url(),
        cloud.token("admin").await.expose()
    );
    assert_has(&cloud.sandbox.run(&format!("{remove} --dry-run")).succeeds().await, "Removed web.");
    assert_eq!(a.api.agents().await.unwrap().len(), 1);
    cloud.sandbox.run(&remove).succeeds().await;
    assert_eq!(a.api.agents().await.unwrap(), []);
}

async fn short_lived_agents_leave_no_row_past_the_retention(cloud: Cloud) {
    let (a, target) =
        (cloud.server("a --agent-grace 200ms --audit-retention 1ms").await, Target::start().await);
    let check = CheckSpec { interval_ms: 500, ..http_check(&target) };
    a.api.put_check("web", &check).await.unwrap();
    let token = cloud.token("agent --ephemeral 1s").await;
    let mut session = cloud.database.session().await;
    for (prefix, is_clean) in [("stops", true), ("vanishes", false)] {
        let flags = format!(
            "--prefix {prefix} --data-dir {prefix} --server {} --token {}",
            a.port.url(),
            token.expose()
        );
        let mut swarm = cloud.sandbox.run(&format!("swarm --agents 20 {flags}"));
        a.sees_agents_home(20).await;
        let reported = async || session.count("SELECT COUNT(*) FROM latest_results").await;
        eventually("they report", reported, |rows| *rows >= 20).await;
        if is_clean {
            swarm.stop().await
        } else {
            swarm.kill()
        }
        a.sees_agents_home(0).await;
        if is_clean {
            assert_eq!(a.api.all::<Alert>("alerts").await.unwrap(), []);
        }
    }
    assert_has(
        &until_open(&a, &[AlertKind::AgentsVanished]).await[0].summary,
        "20 ephemeral agents",
    );

    call(&a.api, "PATCH settings", json!({"retention_ms": 1, "result_retention_ms": 500}))
        .await
        .unwrap();
    let rows = "SELECT COUNT(*) FROM (SELECT name FROM agents UNION ALL SELECT name FROM revoked_agents \
        UNION ALL SELECT agent FROM streams UNION ALL SELECT 'chunk' FROM fresh_results \
        UNION ALL SELECT 'chunk' FROM packed_results \
        UNION ALL SELECT agent FROM latest_results UNION ALL SELECT agent FROM moves \
        UNION ALL SELECT subject FROM changes UNION ALL SELECT actor FROM commits) traces";
    eventually("no row is left", async || session.count(rows).await, |count| *count == 0).await;
}

async fn an_ephemeral_agent_delivers_its_spool_through_an_outage_that_removes_nobody(cloud: Cloud) {
    let (mut a, target) = (cloud.server("a").await, Target::start().await);
    a.api.put_check("web", &http_check(&target)).await.unwrap();
    let token = cloud.token("agent --ephemeral 1s").await;
    let [mut goes, mut stays] =
        ["goes", "stays"].map(|it| agent(&cloud, &format!("{it} --name {it}"), &a, &token));
    let enrolled = a.sees_agents_home(2).await[1].enrolled_at;
    for name in ["goes", "stays"] {
        eventually("it reports", || a.api.ledger(name), |it: &DeliveryLedger| it.stored > 0).await;
    }

    a.process.kill();
    let before = target.requests();
    until("results pile up", || target.requests(), |count| *count > before + 40).await;
    stays.freeze().await;

    tokio::join!(goes.stop(), a.restart());
    let mut session = cloud.database.session().await;
    let undelivered = "SELECT COUNT(*) FROM streams WHERE agent = 'goes' AND mark < last_seq";
    assert_eq!(session.count(undelivered).await.unwrap(), 0);
    let stored = cloud.database.stored_results().await;
    assert!(stored.iter().filter(|result| result.agent == "goes").count() > 15);

    a.sees_agents(1, "left", |it| it.name == "stays").await;
    let is_kept = |it: &Agent| it.enrolled_at == enrolled;
    throughout(Duration::from_secs(2), "it has time to dial", || a.api.agent("stays"), is_kept)
        .await;
    stays.resume();
    assert!(is_kept(&a.sees_agents_home(1).await[0]));
}

async fn time_without_the_database_counts_against_no_agent(cloud: Cloud) {
    let a = cloud.server("a").await;
    let token = cloud.token("agent --ephemeral 4s").await;
    let mut spot = agent(&cloud, "spot --name spot", &a, &token);
    let enrolled = a.sees_agents_home(1).await[0].enrolled_at;
    spot.kill();
    a.sees_agents(1, "gone", |it| it.server.is_none()).await;

    let stall = cloud.database.stall_writes().await;
    throughout(Duration::from_secs(5), "it is kept", || a.api.agent("spot"), |_| true).await;
    drop(stall);
    throughout(Duration::from_secs(2), "it is still kept", || a.api.agent("spot"), |_| true).await;
    spot.restart();
    assert_eq!(a.sees_agents_home(1).await[0].enrolled_at, enrolled);
}

async fn an_agent_leaves_whether_or_not_it_runs(cloud: Cloud) {
    let a = cloud.server("a").await;
    let (mut running, mut stopped) =
        (cloud.agent("running", &a).await, cloud.agent("stopped", &a).await);
    a.sees_agents_home(2).await;
    for file in ["identity.json", "failover-list.dat"] {
        let read = || cloud.sandbox.read(&format!("running/{file}"));
        cloud
            .sandbox
            .write(&format!("copy/{file}"), until("it is saved", read, |it| !it.is_empty()).await);
    }
    cloud.sandbox.run("leave --data-dir copy").fails_with("another process is connected").await;
    cloud.sandbox.run("leave --data-dir nowhere").fails_with("no agent has run").await;

    stopped.stop().await;
    for name in ["stopped", "running", "running"] {
        assert_has(
            &cloud.sandbox.run(&format!("leave --data-dir {name}")).succeeds().await,
            "has left",
        );
    }
    assert_eq!(running.ends().await.code(), Some(78));
    assert_eq!(a.api.agents().await.unwrap(), []);
    let events: Vec<Event> = a.api.events("kind:agents_removed").await.unwrap();
    assert_eq!((events.len(), events[0].actor.as_str()), (2, "running"));
    stopped.restart();
    stopped.fails_with("left the cloud for good").await;
}

async fn a_stopped_agent_delivers_its_spool_before_it_leaves(cloud: Cloud) {
    let (target, mut a) = (Target::start().await, cloud.server("a").await);
    let mut agent = cloud.agent("web", &a).await;
    a.api.put_check("web", &http_check(&target)).await.unwrap();
    eventually("results come", || a.api.ledger("web"), |ledger| ledger.stored > 0).await;
    a.process.kill();
    target.is_probed(20).await;
    agent.stop().await;
    a.restart().await;

    let probed = i64::try_from(target.requests()).unwrap();
    assert!(cloud.database.count_results().await < probed - 10, "the rest are in its spool");
    cloud.sandbox.run("leave --data-dir web").succeeds().await;

    // The stop may have cut one probe short.
    let stored = cloud.database.count_results().await;
    assert!((probed - 1..=probed + 1).contains(&stored), "{stored} of {probed}");
    let last = cloud.database.stored_results().await.iter().map(|result| result.seq).max();
    assert_eq!(last, Some(stored as u64));
    assert_eq!(a.api.agents().await.unwrap(), []);
}

async fn a_reimaged_host_takes_its_name_once_the_holder_is_gone(cloud: Cloud) {
    let a = cloud.server("a").await;
    let mut former = cloud.agent("web", &a).await;
    let enrolled = a.sees_agents_home(1).await[0].enrolled_at;
    call(&a.api, "PATCH agents/web", json!({"labels": {"rack": "4"}})).await.unwrap();
    let token = cloud.token("agent --reclaim-names").await;
    agent(&cloud, "rival --name web", &a, &token).fails_with("is taken").await;
    assert_eq!(a.sees_agents_home(1).await[0].enrolled_at, enrolled);

    former.kill();
    fs::remove_dir_all(cloud.sandbox.path("web")).unwrap();
    cloud.agent("web", &a).await.fails_with("is taken").await;
    let _reimaged = agent(&cloud, "web --name web", &a, &token);
    let is_back = |it: &Agent| it.server.is_some() && it.enrolled_at > enrolled;
    assert_eq!(a.sees_agents(1, "reimaged", is_back).await[0].labels["rack"], "4");
}

async fn a_token_in_use_warns_before_it_expires(cloud: Cloud) {
    let a = cloud.server("a").await;
    let (used, _idle) =
        (cloud.token("viewer --expires 3d").await, cloud.token("operator --expires 3d").await);
    a.api_for(&used).status().await.unwrap();
    assert_has(
        &until_open(&a, &[AlertKind::TokenExpiring]).await[0].summary,
        "The viewer token viewer",
    );
    assert_has(&findings(&a).await.unwrap(), "is still in use");
}
