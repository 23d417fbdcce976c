//! Hosts on separate networks, with real routing between them: TLS, a partition, NAT and a proxy.
//!
//! Servers, agents and a tinyproxy run in network namespaces behind a router, with nftables for partitions and NAT.
//! That needs no root. Where user namespaces are not allowed, these tests fail and say so.

use std::path::Path;
use std::process::Command;

use roost_model::{AlertKind, Mode, enrolment_command};
use roost_testkit::{Cloud, Host, Network, Port, Process, Receiver, Server, Target, until};
use serde_json::json;

use crate::results::assert_all_stored_once;
use crate::support::*;

test_on! { [sqlite]:
    the_pasted_command_enrols_another_host_although_the_first_server_is_cut_off,
    each_agent_uses_the_address_that_it_can_reach,
    agents_and_notifications_pass_through_a_proxy_with_a_password,
    enrolment_goes_past_servers_that_are_dead_or_frozen,
}

test_on! { [postgres]: a_partition_between_data_centres_leaves_one_master_and_loses_no_result }

/// `roost agent` with these flags, in a data directory that has the agent's name.
async fn agent(cloud: &Cloud, name: &str, flags: &str) -> Command {
    let token = cloud.agent_token().await.expose();
    cloud.sandbox.command(&format!("agent --name {name} --data-dir {name} --token {token} {flags}"))
}

/// Runs the command of the console's Add agent in a shell.
async fn paste(cloud: &Cloud, from: &Server, on: &Host) -> Process {
    let servers = from.api.servers().await.unwrap();
    let command = enrolment_command(&servers, cloud.agent_token().await.expose()).unwrap();
    let path = format!("{}:/usr/bin:/bin", Path::new(ROOST).parent().unwrap().display());
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("exec {command}")]).current_dir(cloud.sandbox.path(""));
    shell.env("PATH", path).env("ROOST_EXIT_WITH_PARENT", std::process::id().to_string());
    on.run("the pasted command", shell)
}

async fn the_pasted_command_enrols_another_host_although_the_first_server_is_cut_off(cloud: Cloud) {
    let network = Network::new().await;
    let (east, west) = (network.host("10.1.0.2").await, network.host("10.2.0.2").await);
    let web = network.host("10.3.0.2").await;
    let (a, _b) = (cloud.server_on(&east, "a").await, cloud.server_on(&west, "b").await);
    a.sees("b", Mode::Normal).await;

    network.partition("10.3.0.0/24", "10.1.0.0/24");
    let agent = paste(&cloud, &a, &web).await;
    agent.logs("enrolled through b").await;
    let seen = a.sees_agents_on(1, "b").await;
    assert_eq!(seen[0].address.as_deref(), Some("10.3.0.2"));
}

async fn enrolment_goes_past_servers_that_are_dead_or_frozen(cloud: Cloud) {
    let a = cloud.server("a").await;
    let (dead, frozen) = (Port::reserve(), Target::start().await);
    frozen.hang();
    let [dead_url, frozen_url, live_url] = [&dead, &frozen.port, &a.port].map(Port::url);

    let flags = format!("--server {dead_url} --server {frozen_url} --server {live_url}");
    let by_flags = Process::spawn("flags", agent(&cloud, "flags", &flags).await);
    cloud.sandbox.write("agent.toml", format!("server = [{dead_url:?}, {live_url:?}]"));
    let _by_file = Process::spawn("file", agent(&cloud, "file", "--config agent.toml").await);
    let mut command = agent(&cloud, "variable", "").await;
    command.env("ROOST_SERVER", format!("{dead_url},{live_url}"));
    let _by_variable = Process::spawn("variable", command);

    a.sees_agents_home(3).await;
    assert!(
        frozen.requests() > 0 && !by_flags.log().contains("no answer in"),
        "{}",
        by_flags.log()
    );
}

async fn each_agent_uses_the_address_that_it_can_reach(cloud: Cloud) {
    let network = Network::new().await;
    let (first, second) = (network.host("10.1.0.2").await, network.host("10.1.1.2").await);
    let (inside, outside) = (network.host("10.1.2.2").await, network.host("198.51.100.2").await);
    // From outside, only two forwarded ports of the router lead in.
    network.set_rules(
        "ip saddr 198.51.100.2 tcp dport 8001 dnat to 10.1.0.2:7443
         ip saddr 198.51.100.2 tcp dport 8002 dnat to 10.1.1.2:7443",
        "ct status dnat accept
         ip saddr 198.51.100.2 drop",
        "ip saddr 198.51.100.2 masquerade",
    );
    let mut a = cloud.server_on(&first, "a --second-address 198.51.100.1:8001").await;
    let b = cloud.server_on(&second, "b --second-address 198.51.100.1:8002").await;
    a.sees("b", Mode::Normal).await;

    let _near = inside.run("near", agent(&cloud, "near", "--server https://10.1.0.2:7443").await);
    let mut far = paste(&cloud, &a, &outside).await;
    a.sees_agents_home(2).await;
    assert_eq!(a.api.agent("near").await.unwrap().address.as_deref(), Some("10.1.2.2"));
    cloud.sandbox.run("failover --check").succeeds().await;

    // It has only its data directory to go by, and must find the other server's second address there.
    far.stop().await;
    a.process.kill();
    let _far = outside.run("far", cloud.sandbox.command("agent --name far"));
    let agents = b.sees_agents_on(2, "b").await;
    assert!(agents.iter().any(|it| it.address.as_deref() == Some("10.1.1.1")), "{agents:?}");
}

async fn agents_and_notifications_pass_through_a_proxy_with_a_password(cloud: Cloud) {
    let network = Network::new().await;
    let (centre, office) = (network.host("10.1.0.2").await, network.host("10.2.0.2").await);
    let (gateway, pager) = (network.host("10.9.0.2").await, network.host("198.51.100.2").await);
    network.set_rules("", "ip saddr != 10.9.0.2 ip daddr != 10.9.0.2 drop", "");
    let _tinyproxy = gateway.tinyproxy("roost", "open-sesame").await;
    let proxy = "http://roost:open-sesame@10.9.0.2:8888";
    let a = cloud.server_on(&centre, &format!("a --proxy {proxy}")).await;

    let server = "--server https://10.1.0.2:7443";
    let wrong = proxy.replace("open", "shut");
    let refused =
        office.run("refused", agent(&cloud, "refused", &format!("{server} --proxy {wrong}")).await);
    assert_has(&refused.logs("cannot enrol").await, "the proxy 10.9.0.2:8888 opened no tunnel");
    assert!(!refused.log().contains("sesame"));

    cloud.sandbox.write("proxy", proxy);
    let mut by_flag =
        office.run("flag", agent(&cloud, "flag", &format!("{server} --proxy @proxy")).await);
    let mut command = agent(&cloud, "variable", server).await;
    command.env("https_proxy", proxy);
    let _by_variable = office.run("variable", command);
    let agents = a.sees_agents_home(2).await;
    assert!(agents.iter().all(|it| it.address.as_deref() == Some("10.9.0.2")), "{agents:?}");

    let receiver = Receiver::start().await;
    pager.offer(receiver.port.number()).await;
    put(
        &a,
        "rules/pager",
        json!({"webhook": format!("http://198.51.100.2:{}/hook", receiver.port)}),
    )
    .await;
    call(&a.api, "PATCH settings", json!({"agent_grace_ms": 1_000})).await.unwrap();
    by_flag.kill();
    let calls = until("the pager is called", || receiver.calls(), |calls| !calls.is_empty()).await;
    assert_has(&calls[0].head, "tinyproxy");
    assert!(!calls[0].head.to_lowercase().contains("authorization"), "{}", calls[0].head);
}

async fn a_partition_between_data_centres_leaves_one_master_and_loses_no_result(cloud: Cloud) {
    let network = Network::new().await;
    let (east, west) = (network.host("10.1.0.2").await, network.host("10.2.0.2").await);
    let (eastern, western) = (network.host("10.1.1.2").await, network.host("10.2.1.2").await);
    let mut database = url::Url::parse(&cloud.database.url).unwrap();
    east.offer(database.port().unwrap()).await;
    database.set_ip_host(east.address.into()).unwrap();
    let flags = format!("--lease 2s --database-url {database}");
    // The master is on the side that will lose the database.
    let b = cloud.server_on(&west, &format!("b --group west {flags}")).await;
    let a = cloud.server_on(&east, &format!("a --group east {flags}")).await;
    a.sees("b", Mode::Normal).await;

    let target = Target::start().await;
    let mut agents = Vec::new();
    for (host, group) in [(&eastern, "east"), (&western, "west")] {
        let token = cloud.token(&format!("agent --group {group}")).await;
        let flags =
            format!("--data-dir {group} --server https://10.1.0.2:7443 --token {}", token.expose());
        agents
            .push(host.run(group, cloud.sandbox.command(&format!("agent --name {group} {flags}"))));
    }
    a.sees_agents_home(2).await;
    // Only the western agent checks, and what it checks is on its own side.
    western.offer(target.port.number()).await;
    let check = roost_model::CheckSpec {
        target: format!("http://{}:{}", western.address, target.port),
        query: Some("group:west".to_owned()),
        ..http_check(&target)
    };
    a.api.put_check("web", &check).await.unwrap();
    target.is_probed(5).await;

    network.partition("10.1.0.0/16", "10.2.0.0/16");
    a.sees_master("a").await;
    a.sees("b", Mode::Down).await;
    roost_testkit::eventually(
        "b knows that it is cut off",
        || b.api.status(),
        |it| it.database_lost_at.is_some(),
    )
    .await;
    target.is_probed(20).await;

    network.heal();
    b.sees_master("a").await;
    a.sees_agents_home(2).await;
    until_open(&a, &[AlertKind::MasterChanged]).await;
    assert_eq!(a.api.terms().await.unwrap().len(), 2);
    assert_all_stored_once(&a, &target).await;
}
