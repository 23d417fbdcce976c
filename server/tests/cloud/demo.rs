//! `roost demo`: one URL in front of real processes, none of which outlives it.

use reqwest::header::{HOST, ORIGIN};
use roost_model::{Agent, Federation, GroupSource, Master, Network, Overview, Page};
use roost_testkit::{Cloud, Port, Process, eventually, is_running, until};
use serde::de::DeserializeOwned;

use crate::support::*;

test_on! { [sqlite, postgres]:
    its_page_outlives_a_kill_of_each_server,
    killing_it_leaves_no_process_and_it_runs_again,
}

test_on! { [sqlite]:
    it_answers_only_its_own_pages,
    it_has_a_group_by_rule_and_hosts_that_come_and_go,
    its_sites_are_federated_if_nats_is_installed,
}

const AGENTS: usize = 4;

async fn start(cloud: &Cloud, port: &Port, flags: &str) -> Process {
    let demo = cloud.run(&format!("demo --port {port} --agents {AGENTS} {flags}"));
    until("it prints its URL", || demo.output(), |output| output.contains(&port.url())).await;
    demo
}

/// Reads the API with no token: the demo signs each request in.
async fn read<T: DeserializeOwned>(port: &Port, route: &str) -> reqwest::Result<T> {
    request(port, &format!("GET /api/v1/{route}")).send().await?.json().await
}

async fn control(port: &Port, server: &str, action: &str) {
    let status = status_of(request(port, &format!("POST /demo/servers/{server}/{action}"))).await;
    assert_eq!(status, 204, "{action} {server}");
}

async fn until_all_agents_are_served_by(servers: usize, port: &Port) {
    let are_served = |overview: &Overview| {
        overview.servers.normal == servers && overview.agents.home + overview.agents.away == AGENTS
    };
    eventually("every agent has a server", || read(port, "overview"), are_served).await;
}

async fn its_page_outlives_a_kill_of_each_server(cloud: Cloud) {
    let port = Port::reserve();
    let mut demo = start(&cloud, &port, "").await;
    demo.logs(&format!("export ROOST_SERVER={} ROOST_TOKEN='@", port.url())).await;
    cloud
        .run(&format!("servers --server {} --token @data/demo/token", port.url()))
        .succeeds()
        .await;

    for server in ["east-1", "east-2", "west-1"] {
        control(&port, server, "kill").await;
        let page = request(&port, "GET /servers").send().await.unwrap();
        assert_eq!(page.status(), 200);
        assert!(page.text().await.unwrap().contains("/demo/controls.js"));
        until_all_agents_are_served_by(2, &port).await;
        control(&port, server, "start").await;
        until_all_agents_are_served_by(3, &port).await;
    }
    control(&port, "west-1", "promote").await;
    let is_promoted = |master: &Master| master.name == "west-1".parse().ok();
    eventually("west-1 is master", || read(&port, "master"), is_promoted).await;

    let children = demo.children();
    demo.stop().await;
    assert!(!children.into_iter().any(is_running));
}

async fn killing_it_leaves_no_process_and_it_runs_again(cloud: Cloud) {
    let port = Port::reserve();
    let mut first = start(&cloud, &port, "").await;
    control(&port, "east-2", "freeze").await;
    let children = first.children();
    assert_eq!(children.len(), 3 + AGENTS);

    first.kill();

    let left = || children.iter().filter(|child| is_running(**child)).collect::<Vec<_>>();
    until("no process is left", left, Vec::is_empty).await;
    let _second = start(&cloud, &port, "").await;
    until_all_agents_are_served_by(3, &port).await;
    let rival = Port::reserve();
    cloud.run(&format!("demo --port {rival}")).fails_with("another demo is running").await;
}

async fn it_has_a_group_by_rule_and_hosts_that_come_and_go(cloud: Cloud) {
    let port = Port::reserve();
    let demo = cloud.run(&format!("demo --port {port} --agents 20 --turnover 1s"));
    until("it prints its URL", || demo.output(), |output| output.contains(&port.url())).await;
    let west: Page<Agent> = read(&port, "agents?q=group:west").await.unwrap();
    assert!(
        west.total > 0 && west.items.iter().all(|it| it.group_source == Some(GroupSource::Rule))
    );
    assert_eq!(read::<Page<Agent>>(&port, "agents?q=-group:*").await.unwrap().total, 0);
    let is_replaced =
        |page: &Page<Agent>| page.total == 3 && page.items.iter().any(|it| it.name == "db-201");
    eventually("one is replaced", || read(&port, "agents?q=is:ephemeral"), is_replaced).await;
}

async fn it_answers_only_its_own_pages(cloud: Cloud) {
    let port = Port::reserve();
    let _demo = start(&cloud, &port, "--servers 1").await;

    for line in ["GET /api/v1/tokens", "POST /api/v1/rebalance", "GET /demo/servers"] {
        for (header, value, status) in [
            (HOST, format!("elsewhere.test:{port}"), 403),
            (HOST, format!("localhost.elsewhere.test:{port}"), 403),
            (ORIGIN, "http://elsewhere.test".to_owned(), 403),
            (HOST, format!("localhost:{port}"), 200),
            (ORIGIN, port.url(), 200),
        ] {
            let answer = status_of(request(&port, line).header(&header, &value)).await;
            assert_eq!(answer, status, "{line} with {header}: {value}");
        }
    }
}

async fn its_sites_are_federated_if_nats_is_installed(cloud: Cloud) {
    let (port, flags) = (Port::reserve(), "--sites 2 --servers 1");
    let mut demo = start(&cloud, &port, flags).await;

    let is_served = |it: &Network| {
        it.brokers.len() == 2 && it.site.as_ref().is_some_and(|site| site.agents.home == AGENTS)
    };
    let both_are = |all: &Page<Network>| all.total == 2 && all.items.iter().all(is_served);
    eventually("both networks answer", || read(&port, "federation/networks"), both_are).await;
    let ping = demo.logs("To call all sites: roost ").await;
    assert_eq!(cloud.sandbox.run(&ping).succeeds().await.matches("pong").count(), 2 * AGENTS);

    let children = demo.children();
    assert_eq!(children.len(), 1 + 2 * (1 + 2 + AGENTS));
    demo.kill();
    until("not even NATS is left", || children.iter().any(|it| is_running(*it)), |any| !any).await;

    let without = start(&cloud, &port, &format!("{flags} --nats-server absent")).await;
    without.logs("apt install nats-server").await;
    assert_eq!(read::<Federation>(&port, "federation").await.unwrap(), Federation::default());
}
