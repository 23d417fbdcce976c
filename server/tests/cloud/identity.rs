//! Who an agent is: enrolment, taken names and clones.

use std::time::Duration;

use roost_model::{Agent, Intent};
use roost_testkit::{Cloud, throughout};
use serde_json::{Value, json};

use crate::support::*;

test_on! { [sqlite, postgres]:
    death_before_the_first_connect_needs_no_administrator,
    a_taken_name_is_refused_until_it_is_released,
    only_an_agent_token_enrols,
    a_clone_is_flagged_and_a_restart_is_not,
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

async fn a_clone_is_flagged_and_a_restart_is_not(cloud: Cloud) {
    let [a, _b] = cloud.servers(["a", "b"]).await;
    let mut original = cloud.agent("web", &a).await;
    let first = a.sees_agents_home(1).await.remove(0);
    original.restart();
    let is_back = |agent: &Agent| agent.server.is_some() && agent.since > first.since;
    assert!(!a.sees_agents(1, "back", is_back).await[0].conflict);

    for file in ["identity.json", "failover-list.dat"] {
        cloud.sandbox.write(&format!("copy/{file}"), cloud.sandbox.read(&format!("web/{file}")));
    }
    let _clone = cloud.run("agent --name web --data-dir copy");

    let is_settled = |agent: &Agent| agent.conflict && agent.server == first.server;
    let flagged = a.sees_agents(1, "in conflict", is_settled).await.remove(0);
    let keeps_its_link = |agent: &Agent| is_settled(agent) && agent.since == flagged.since;
    let look = || a.api.agent("web");
    throughout(Duration::from_secs(3), "neither evicts the other", look, keeps_its_link).await;
    assert_eq!(a.api.events("kind:agent_conflict").await.unwrap().len(), 1);
    assert!(findings(&a).await.unwrap().contains("in conflict with a clone"));
}
