//! Rotating the cloud's certificate authority, with servers that speak TLS and agents that dial only that.

use roost_client::Client;
use roost_model::{AgentBehind, Authorities, Fingerprint, Secret, Token};
use roost_testkit::{Cloud, Port, Process, Server, eventually, until};
use serde_json::{Value, json};

use crate::support::*;
use crate::tls::{believing, https};

test_on! { [sqlite, postgres]: a_rotation_loses_no_agent_and_not_the_one_that_was_off }
test_on! { [sqlite]:
    an_agent_that_was_cut_off_comes_back_with_a_new_token,
    a_cancelled_rotation_leaves_the_first_authority_and_no_other_key,
}

fn agent(cloud: &Cloud, name: &str, through: &Port, token: &Secret) -> Process {
    let (url, token) = (https(through), token.expose());
    cloud
        .sandbox
        .run(&format!("agent --name {name} --data-dir {name} --server {url} --token {token}"))
}

fn rotation(cloud: &Cloud, step: &str, through: &Port, token: &Secret) -> Process {
    let (url, token) = (https(through), token.expose());
    cloud.sandbox.run(&format!("authority-rotation {step} --server {url} --token {token}"))
}

async fn until_behind(server: &Server, names: &[&str]) -> Vec<AgentBehind> {
    let look = async || server.api.all::<AgentBehind>("authority/agents").await;
    let is_so =
        |all: &Vec<AgentBehind>| all.iter().map(|it| it.name.as_str()).eq(names.iter().copied());
    eventually("just these agents are behind", look, is_so).await
}

/// Waits until an agent's identity has just these authorities.
async fn until_trusting(cloud: &Cloud, agent: &str, authorities: &[&Fingerprint]) {
    let path = format!("{agent}/identity.json");
    let look = || serde_json::from_str::<Value>(&cloud.sandbox.read(&path)).unwrap();
    let (all, current) = (json!(authorities), json!(authorities[0]));
    let is_so =
        |identity: &Value| identity["authorities"] == all && identity["authority"] == current;
    until("the agent has saved the authorities", look, is_so).await;
}

/// Waits until a new connection by the holder of `token` does or does not believe the server.
async fn until_believed(port: &Port, token: &Secret, is_believed: bool) {
    let look = async || {
        let status = Client::new(&https(port), token.clone()).unwrap().status().await;
        Ok::<_, ()>(status.err().map(|error| error.explained()))
    };
    let is_so = |refusal: &Option<String>| match refusal {
        None => is_believed,
        Some(why) => !is_believed && why.contains("before a rotation"),
    };
    eventually("the server shows the right chain", look, is_so).await;
}

async fn stored_keys(cloud: &Cloud) -> Vec<String> {
    let rows = roost_store::authority::read(&open_store(cloud).await).await.unwrap();
    rows.into_iter().map(|row| row.certificate).collect()
}

async fn a_rotation_loses_no_agent_and_not_the_one_that_was_off(cloud: Cloud) {
    let secure = [Port::reserve(), Port::reserve()];
    let [mut a, b] = cloud
        .servers([
            &format!("a --secure-port {}", secure[0]),
            &format!("b --secure-port {}", secure[1]),
        ])
        .await;
    let (old_admin, old_enrolment) = (cloud.token("admin").await, cloud.token("agent").await);
    let _on = agent(&cloud, "on", &secure[0], &old_enrolment);
    let mut off = agent(&cloud, "off", &secure[0], &old_enrolment);
    a.sees_agents_home(2).await;
    off.stop().await;

    rotation(&cloud, "begin", &secure[0], &old_admin).succeeds().await;
    // This is what makes a server of schema 7 refuse to start.
    let needs = cloud.database.session().await.count("SELECT MAX(needs) FROM migrations").await;
    assert!(needs.unwrap() > 7);
    until_behind(&b, &["off"]).await;
    let both: Authorities = b.api.get("authority").await.unwrap();
    let (old, new) = (both.current.clone(), both.next.clone().unwrap());
    until_trusting(&cloud, "on", &[&old.fingerprint, &new.fingerprint]).await;
    assert_eq!(cloud.run("authority").succeeds().await.trim(), both.bundle().trim());
    assert_has(&rotation(&cloud, "agents", &secure[1], &old_admin).succeeds().await, "Start it.");
    let mut doctor = cloud.run("doctor");
    doctor.fails_with("problem").await;
    assert_has(&doctor.output(), "1 agent yet to learn the new authority");

    // The other server has the new key too.
    rotation(&cloud, "retire", &secure[1], &old_admin).succeeds().await;
    assert_eq!(stored_keys(&cloud).await, std::slice::from_ref(&new.certificate));
    let new_admin = cloud.token("admin").await;
    assert_eq!(Fingerprint::in_token(&new_admin).unwrap(), new.fingerprint);
    for port in &secure {
        until_believed(port, &new_admin, true).await;
        until_believed(port, &old_admin, true).await;
        believing(&new.certificate).get(https(port) + "/livez").send().await.unwrap();
    }
    until_trusting(&cloud, "on", &[&new.fingerprint]).await;
    rotation(&cloud, "forget", &secure[0], &new_admin).fails_with("depend on it: off.").await;

    // Each of these knows only the old authority.
    off.restart();
    let _late = agent(&cloud, "late", &secure[1], &old_enrolment);
    b.sees_agents_home(3).await;
    until_behind(&b, &[]).await;
    until_trusting(&cloud, "off", &[&new.fingerprint]).await;

    // With the old tokens revoked, nothing depends on the old authority.
    let admin = b.api_for(&new_admin);
    for token in admin.all::<Token>("authority/tokens").await.unwrap() {
        admin.delete(&format!("tokens/{}", token.id)).await.unwrap();
    }
    rotation(&cloud, "forget", &secure[1], &new_admin).succeeds().await;
    until_believed(&secure[1], &old_admin, false).await;

    // Agents fail over to a server that shows only the new authority.
    a.process.kill();
    let look = async || admin.all::<Value>("agents").await;
    let have_moved = |all: &Vec<Value>| all.len() == 3 && all.iter().all(|it| it["server"] == "b");
    eventually("every agent is on b", look, have_moved).await;
}

async fn an_agent_that_was_cut_off_comes_back_with_a_new_token(cloud: Cloud) {
    let secure = Port::reserve();
    let a = cloud.server(&format!("a --secure-port {secure}")).await;
    let (old_admin, old_enrolment) = (cloud.token("admin").await, cloud.token("agent").await);
    let mut web = agent(&cloud, "web", &secure, &old_enrolment);
    a.sees_agents_home(1).await;
    web.stop().await;

    for step in ["POST authority/rotation", "POST authority/retirement"] {
        call(&a.api, step, json!({})).await.unwrap();
    }
    assert_refused(a.api.delete("authority/retired").await, 409, "depend on it: web.");
    a.api.delete("authority/retired?force=true").await.unwrap();
    until_believed(&secure, &old_admin, false).await;
    let mut web = agent(&cloud, "web", &secure, &old_enrolment);
    web.logs("from before a rotation").await;
    assert_has(&until_behind(&a, &["web"]).await[0].remedy, "new agent token");
    web.stop().await;

    let _web = agent(&cloud, "web", &secure, &cloud.token("agent").await);
    a.sees_agents_home(1).await;
    until_behind(&a, &[]).await;
    assert_eq!(
        a.api.events("kind:agents_enrolled").await.unwrap().len(),
        1,
        "it is the same agent"
    );
}

async fn a_cancelled_rotation_leaves_the_first_authority_and_no_other_key(cloud: Cloud) {
    let secure = Port::reserve();
    let a = cloud.server(&format!("a --secure-port {secure}")).await;
    let _web = agent(&cloud, "web", &secure, &cloud.token("agent").await);
    a.sees_agents_home(1).await;
    let first: Authorities = a.api.get("authority").await.unwrap();
    assert_refused(call(&a.api, "POST authority/retirement", json!({})).await, 409, "No rotation");

    call(&a.api, "POST authority/rotation", json!({})).await.unwrap();
    assert_refused(call(&a.api, "POST authority/rotation", json!({})).await, 409, "under way");
    until_behind(&a, &[]).await;
    assert_eq!(stored_keys(&cloud).await.len(), 2);

    a.api.delete("authority/rotation").await.unwrap();
    until_trusting(&cloud, "web", &[&first.current.fingerprint]).await;
    assert_eq!(a.api.get::<Authorities>("authority").await.unwrap(), first);
    assert_eq!(stored_keys(&cloud).await, [first.current.certificate]);
    assert_eq!(a.api.events("kind:authority_changed").await.unwrap().len(), 2);
}
