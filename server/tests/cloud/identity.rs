//! Who an agent is: enrolment, taken names and clones.

use std::time::Duration;

use roost_model::{Agent, DeliveryLedger, Intent};
use roost_testkit::{Cloud, Process, Proxy, Server, Target, eventually, throughout};
use serde_json::{Value, json};

use crate::results::assert_all_stored_once;
use crate::support::*;

test_on! { [sqlite, postgres]:
    death_before_the_first_connect_needs_no_administrator,
    a_taken_name_is_refused_until_it_is_released,
    only_an_agent_token_enrols,
    a_clone_is_flagged_and_a_restart_is_not,
}

test_on! { [sqlite]:
    a_clone_keeps_its_results_for_a_name_of_its_own,
    a_clone_does_not_slip_in_while_the_original_fails_over,
    an_agent_returns_from_a_power_cut_and_is_no_clone,
    an_agent_keeps_its_name_when_its_host_is_renamed,
    new_names_that_differ_only_in_case_are_one_name,
}

async fn death_before_the_first_connect_needs_no_administrator(cloud: Cloud) {
    let a = cloud.server("a --maintenance").await;
    let mut agent = cloud.agent("web", &a).await;
    agent.logs("keeps polling").await;
    agent.kill();
    // The worst moment: the cloud has committed the enrolment, and the agent has not heard so.
    let mut identity: Value = cloud.sandbox.read("web/identity.json").parse().unwrap();
    identity["cloud"] = json!(null);
    cloud.sandbox.write("web/identity.json", identity.to_string());

    a.api.set_mode("a", Intent::Normal).await.unwrap();
    agent.restart();

    assert!(!a.sees_agents_home(1).await[0].conflict);
    assert_eq!(a.api.events("kind:agents_enrolled").await.unwrap().len(), 1);
}

async fn a_taken_name_is_refused_until_it_is_released(cloud: Cloud) {
    let a = cloud.server("a").await;
    let mut old = cloud.agent("web --label age=old", &a).await;
    let before = a.sees_agents_home(1).await;
    let (server, token) = (a.port.url(), cloud.agent_token().await.expose());

    let mut new = cloud.run(&format!("agent --name web --server {server} --token {token}"));
    new.fails_with("the name web is taken").await;
    assert_eq!(a.api.agents().await.unwrap(), before);

    a.api.delete("agents/web").await.unwrap();
    old.fails_with("admin removed web").await;
    new.restart();
    assert!(a.sees_agents_home(1).await[0].labels.is_empty());
}

async fn only_an_agent_token_enrols(cloud: Cloud) {
    let expired = cloud.token("agent").await;
    cloud.database.session().await.run("UPDATE credentials SET expires_at = 1").await;
    let (a, admin) = (cloud.server("a").await, cloud.token("admin").await);
    for (token, cause) in [
        ("mistyped", "token is not known"),
        (admin.expose(), "only an agent token enrols"),
        (expired.expose(), "token expired"),
    ] {
        cloud.agent(&format!("web --token {token}"), &a).await.fails_with(cause).await;
    }
    assert_eq!(a.api.agents().await.unwrap(), []);
}

/// Copies an agent's data directory, as cloning its machine would.
fn copy(cloud: &Cloud, from: &str, to: &str) {
    for entry in std::fs::read_dir(cloud.sandbox.path(from)).unwrap() {
        let path = entry.unwrap().path();
        if let Ok(bytes) = std::fs::read(&path) {
            cloud.sandbox.write(&format!("{to}/{}", path.file_name().unwrap().display()), bytes);
        }
    }
}

/// Starts a clone of `web` that only `server` is known to, and that its label tells from the original.
fn clone_of_web(cloud: &Cloud, server: &Server) -> Process {
    copy(cloud, "web", "copy");
    cloud.sandbox.write("copy/failover-list.dat", format!("localhost:{}", server.port));
    cloud.run("agent --name web --data-dir copy --label is=clone")
}

async fn a_clone_is_flagged_and_a_restart_is_not(cloud: Cloud) {
    let [a, b] = cloud.servers(["a", "b"]).await;
    let mut original = cloud.agent("web", &a).await;
    let first = a.sees_agents_home(1).await.remove(0);
    original.restart();
    let is_back = |agent: &Agent| agent.server.is_some() && agent.since > first.since;
    let held = a.sees_agents(1, "back", is_back).await.remove(0);
    assert!(!held.conflict && !original.log().contains("finding out"), "a restart need not wait");

    let elsewhere = if held.server == "a".parse().ok() { &b } else { &a };
    let clone = clone_of_web(&cloud, elsewhere);
    clone.logs("another process is running as web").await;

    a.sees_agents(1, "in conflict", |agent| agent.conflict).await;
    let keeps_its_link = |agent: &Agent| agent.since == held.since && agent.labels.is_empty();
    let look = || a.api.agent("web");
    throughout(Duration::from_secs(2), "the original keeps its link", look, keeps_its_link).await;
    assert_eq!(a.api.events("kind:agent_conflict").await.unwrap().len(), 1);
    assert!(findings(&a).await.unwrap().contains("in conflict with a clone"));

    original.stop().await;
    let is_vacant = |agent: &Agent| agent.server.is_none();
    a.sees_agents(1, "stopped", is_vacant).await;
    clone.logs("another process was running as web").await;
    original.restart();
    assert!(a.sees_agents_home(1).await[0].labels.is_empty());
}

async fn a_clone_keeps_its_results_for_a_name_of_its_own(cloud: Cloud) {
    let (target, a) = (Target::start().await, cloud.server("a").await);
    let mut original = cloud.agent("web", &a).await;
    a.api.put_check("web", &http_check(&target)).await.unwrap();
    eventually("results come", || a.api.ledger("web"), |ledger| ledger.stored > 10).await;

    original.freeze().await;
    copy(&cloud, "web", "copy");
    original.resume();
    let mut clone = cloud.run("agent --name web --data-dir copy");
    clone.logs("another process is running as web").await;
    target.is_probed(20).await;
    clone.stop().await;

    let _renamed = cloud.agent("copy", &a).await;
    let agents = a.sees_agents_home(2).await;
    a.api.delete("checks/web").await.unwrap();
    let count = async || {
        let (copy, web) = (a.api.ledger("copy").await?, a.api.ledger("web").await?);
        assert_eq!(copy.dropped + web.dropped, 0);
        tokio::time::sleep(Duration::from_secs(1)).await;
        Ok::<_, roost_client::Error>((copy.stored + web.stored, target.requests() as u64))
    };
    eventually("each probe is stored once", count, |(stored, probed)| stored == probed).await;
    assert_eq!(original.log().matches("connected to").count(), 1, "{agents:?}");
}

async fn a_clone_does_not_slip_in_while_the_original_fails_over(cloud: Cloud) {
    let [a, b] = cloud.servers(["a --weight 1000", "b"]).await;
    let network = Proxy::to(&a.port).await;
    call(&b.api, "PATCH servers/a", json!({"port": network.port.number()})).await.unwrap();
    let _original = cloud.agent("web", &b).await;
    b.sees_agents_on(1, "a").await;

    network.black_hole();
    let clone = clone_of_web(&cloud, &b);

    clone.logs("another process is running as web").await;
    assert!(b.sees_agents_on(1, "b").await[0].labels.is_empty());
    assert!(!clone.log().contains("connected to"));
}

async fn an_agent_returns_from_a_power_cut_and_is_no_clone(cloud: Cloud) {
    let a = cloud.server("a").await;
    let mut before = cloud.agent("web", &a).await;
    a.sees_agents_home(1).await;

    // Its link stays open and silent, and after a reboot nothing shows that the directory is the same.
    before.freeze().await;
    let after = clone_of_web(&cloud, &a);

    after.logs("connected to a").await;
    assert!(!a.sees_agents(1, "back", |agent| !agent.labels.is_empty()).await[0].conflict);
}

async fn an_agent_keeps_its_name_when_its_host_is_renamed(cloud: Cloud) {
    let (target, a) = (Target::start().await, cloud.server("a").await);
    let mut agent = cloud.agent("web", &a).await;
    a.api.put_check("web", &http_check(&target)).await.unwrap();
    let has_stored = |ledger: &DeliveryLedger| ledger.stored > 0;
    eventually("results come", || a.api.ledger("web"), has_stored).await;
    agent.stop().await;

    let (server, token) = (a.port.url(), cloud.agent_token().await.expose());
    let line = format!("agent --name renamed --data-dir web --server {server} --token {token}");
    let agent = cloud.run(&line);

    agent.logs("keeps the name web").await;
    agent.logs("connected to a").await;
    assert_eq!(a.sees_agents_home(1).await[0].name, "web");
    assert_all_stored_once(&a, &target).await;
}

async fn new_names_that_differ_only_in_case_are_one_name(cloud: Cloud) {
    let [mut a, b] = cloud.servers(["a --group east", "b --group EAST"]).await;
    assert_eq!(b.api.groups().await.unwrap().len(), 1);
    let port = roost_testkit::Port::reserve();
    cloud.run(&format!("server --name A --port {port}")).fails_with("a server named a").await;
    drop(b);

    let (_lower, mut other) = (cloud.agent("db-1", &a).await, cloud.agent("other", &a).await);
    a.sees_agents(2, "connected", |agent| agent.server.is_some()).await;
    cloud.agent("DB-1", &a).await.fails_with("taken by the agent db-1").await;

    // An earlier release let such a pair in.
    other.stop().await;
    a.process.stop().await;
    let rename = "UPDATE agents SET name = 'Db-1' WHERE name = 'other'";
    cloud.database.session().await.run(rename).await;
    let identity = cloud.sandbox.read("other/identity.json").replace("other", "Db-1");
    cloud.sandbox.write("other/identity.json", identity);
    a.restart().await;
    other.restart();
    assert_eq!(a.sees_agents_on(2, "a").await[0].name, "Db-1");
}
