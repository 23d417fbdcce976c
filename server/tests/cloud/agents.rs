//! Agents failing over and going home.

use std::time::{Duration, Instant};

use roost_model::{Agent, AgentState, FailoverCause, Intent, Mode, MoveCause, Overview};
use roost_testkit::{Cloud, Port, Proxy, eventually, throughout};
use serde_json::{Value, json};
use tokio::sync::Mutex;

use crate::support::*;

test_on! { [sqlite, postgres]:
    a_killed_servers_agents_take_their_second_choice,
    a_thousand_arrive_spread_and_fell_nobody,
    a_silent_server_is_left,
    a_server_that_is_slow_to_answer_is_waited_for_if_there_is_no_other,
    the_way_home_is_paced,
    nobody_goes_home_to_a_server_that_is_not_steady,
    a_mistyped_endpoint_strands_nobody,
    a_dial_that_was_given_up_does_not_end_the_working_link,
    an_exhausted_list_is_polled,
    one_that_vanishes_is_called_down_after_the_grace,
}

async fn a_killed_servers_agents_take_their_second_choice(cloud: Cloud) {
    let [mut a, b, _c] = cloud.servers(["a", "b", "c"]).await;
    let _agents = cloud.swarm("web", 12, &a).await;
    let before = b.sees_agents_home(12).await;

    a.process.kill();

    b.sees("a", Mode::Down).await;
    assert_eq!(lists(&b.sees_agents_without(12, "a").await), lists(&before));
    let choices: Vec<_> = moves(&b, MoveCause::Failover).await.iter().map(|m| m.choice).collect();
    assert_eq!(choices, [2; 4]);

    a.restart().await;
    b.sees_agents_home(12).await;
}

async fn a_thousand_arrive_spread_and_fell_nobody(cloud: Cloud) {
    // An unoptimized crowd fills a small machine, so there is one at a time, and it gathers in stages.
    static ROOM: Mutex<()> = Mutex::const_new(());
    let _room = ROOM.lock().await;
    let [mut a, b, _c] = cloud.servers(["a --group east", "b", "c"]).await;
    let token = cloud.token("agent --group east").await;
    let mut swarms = Vec::new();
    for stage in 1..=5 {
        swarms.push(cloud.swarm(&format!("web{stage} --token {}", token.expose()), 200, &b).await);
        eventually("a has them all", || b.api.overview(), |o| o.agents.home == stage * 200).await;
    }

    a.process.kill();

    let have_arrived = |overview: &Overview| {
        assert_eq!(overview.agents.down, 0, "no agent is called down");
        overview.agents.away == 1_000 && overview.servers.down == 1
    };
    eventually("all have arrived", || b.api.overview(), have_arrived).await;
    b.sees_agents_without(1_000, "a").await;
    assert_eq!(loads(&b).await, [0, 500, 500]);
    assert_eq!(b.api.events("kind:server_down").await.unwrap().len(), 1);
}

async fn a_silent_server_is_left(cloud: Cloud) {
    let [a, b] = cloud.servers(["a --lease 2s", "b"]).await;
    let network = Proxy::to(&a.port).await;
    call(&b.api, "PATCH servers/a", json!({"port": network.port.number()})).await.unwrap();
    let _agents = cloud.swarm("web", 6, &b).await;
    b.sees_agents_home(6).await;

    network.black_hole();

    b.sees_agents_on(6, "b").await;
    let failovers = eventually("a notices", || b.api.failovers(), |all| !all.is_empty()).await;
    assert_eq!(
        (failovers[0].cause, failovers[0].evidence.agent_count),
        (FailoverCause::Unreachable, 3)
    );
    assert_nobody_was_deposed(&b).await;
}

async fn a_server_that_is_slow_to_answer_is_waited_for_if_there_is_no_other(cloud: Cloud) {
    let a = cloud.server("a").await;
    let network = Proxy::to(&a.port).await;
    call(&a.api, "PATCH servers/a", json!({"port": network.port.number()})).await.unwrap();
    network.delay_connections(Duration::from_secs(3));

    let _agent = cloud.agent(&format!("web --server {}", network.port.url()), &a).await;

    a.sees_agents_home(1).await;
}

async fn the_way_home_is_paced(cloud: Cloud) {
    let [a, _b] = cloud.servers(["a", "b --move-rate 4"]).await;
    a.api.set_mode("a", Intent::Maintenance).await.unwrap();
    let _agents = cloud.swarm("web", 16, &a).await;
    a.sees_agents_on(16, "b").await;

    let began = Instant::now();
    a.api.set_mode("a", Intent::Normal).await.unwrap();
    a.sees_agents_home(16).await;

    assert!(began.elapsed() >= Duration::from_millis(1_500), "eight moved at over four a second");
    assert_eq!(moves(&a, MoveCause::Home).await.len(), 8);
}

async fn nobody_goes_home_to_a_server_that_is_not_steady(cloud: Cloud) {
    let [a, mut b] = cloud.servers(["a", "b --steady 1h"]).await;
    let _agents = cloud.swarm("web", 4, &a).await;
    a.sees_agents_home(4).await;
    b.process.kill();
    a.sees("b", Mode::Down).await;
    a.sees_agents_on(4, "a").await;

    b.restart().await;

    a.sees("b", Mode::Normal).await;
    let is_shunned = |b: &roost_model::Server| b.settling && b.agent_count == 0;
    throughout(Duration::from_secs(3), "b gets nobody", || a.api.server("b"), is_shunned).await;
}

async fn a_mistyped_endpoint_strands_nobody(cloud: Cloud) {
    let [a, b] = cloud.servers(["a", "b"]).await;
    let _agents = cloud.swarm("web", 4, &a).await;
    let before = a.sees_agents_home(4).await;

    // First a port where nothing listens, and then another way of spelling a's endpoint.
    let nowhere = Port::reserve();
    for (address, port) in [("127.0.0.1", &nowhere), ("localhost", &a.port)] {
        let typo = json!({"address": address, "port": port.number()});
        call(&a.api, "PATCH servers/b", typo).await.unwrap();
        a.sees_agents(4, "unable to reach b", |agent| agent.unreachable.len() == 1).await;
        assert!(findings(&a).await.unwrap().contains("4 agents cannot reach b"));
    }

    let mended = json!({"address": "127.0.0.1", "port": b.port.number()});
    call(&a.api, "PATCH servers/b", mended).await.unwrap();
    let after = a.sees_agents(4, "content", |agent| agent.unreachable.is_empty()).await;
    assert_eq!(after, before, "each has kept the link that it had");
}

async fn a_dial_that_was_given_up_does_not_end_the_working_link(cloud: Cloud) {
    let [a, b] = cloud.servers(["a --group east", "b"]).await;
    let token = cloud.token("agent --group east").await;
    let _agent = cloud.agent(&format!("web --token {}", token.expose()), &a).await;
    let before = b.sees_agents_home(1).await;

    // This is what b gets from an agent that dialled it, waited too long, and stayed on a.
    let identity: Value = cloud.sandbox.read("web/identity.json").parse().unwrap();
    let state = roost_cloud::Journal::load(open_store(&cloud).await).await.unwrap().state();
    let link = state.agents.get("web").unwrap().link.as_ref().unwrap();
    let hello = json!({
        "type": "hello", "protocol": 1, "agent": "web", "version": "1", "labels": {}, "report": {},
        "secret": identity["secret"], "cloud": identity["cloud"],
        "boot": link.boot, "number": link.number + 1,
        "purpose": {"type": "attach", "cause": "home", "gap_ms": 0},
    });
    let _unanswered = welcomed(&b, hello.to_string()).await;

    let look = || b.api.agents();
    throughout(Duration::from_secs(1), "its link holds", look, |now| *now == before).await;
}

async fn an_exhausted_list_is_polled(cloud: Cloud) {
    let [mut a, mut b] = cloud.servers(["a", "b"]).await;
    let mut agent = cloud.agent("web", &a).await;
    a.sees_agents_home(1).await;

    a.process.stop().await;
    b.process.stop().await;
    agent.logs("keeps polling").await;

    // Not even a restart needs its registration server: the list on disk is enough.
    agent.command.env_remove("ROOST_SERVER").env_remove("ROOST_TOKEN");
    agent.restart();
    b.restart().await;
    b.sees_agents_on(1, "b").await;
}

async fn one_that_vanishes_is_called_down_after_the_grace(cloud: Cloud) {
    let server = cloud.server("a --agent-grace 1h").await;
    let mut agent = cloud.agent("web", &server).await;
    let is = |state| move |agent: &Agent| agent.state == state && agent.server.is_none();
    let set_grace = async |ms: u32| {
        call(&server.api, "PATCH settings", json!({"agent_grace_ms": ms})).await.unwrap();
    };
    server.sees_agents_home(1).await;

    agent.kill();
    server.sees_agents(1, "searching", is(AgentState::Searching)).await;
    set_grace(1_000).await;
    server.sees_agents(1, "down", is(AgentState::Down)).await;

    set_grace(3_600_000).await;
    agent.restart();
    server.sees_agents_home(1).await;
    agent.stop().await;
    server.sees_agents(1, "down, as it said goodbye", is(AgentState::Down)).await;
}
