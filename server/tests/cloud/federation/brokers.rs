//! Brokers that are missing, slow, stopped, or left without their server.

use roost_testkit::{Cloud, NatsNode, Process, eventually, until};

use super::{Desk, Site, fleet};
use crate::commands::{probed_once, responders, roundup};
use crate::support::*;

test_on! { [sqlite, postgres]:
    a_broker_fails_over_when_its_server_dies_with_the_request,
}

test_on! { [sqlite]:
    a_network_with_no_broker_is_reported_and_a_slow_one_delays_no_other,
    a_broker_outlasts_nats_and_the_site_works_without_it,
}

async fn a_broker_fails_over_when_its_server_dies_with_the_request(cloud: Cloud) {
    let (nats, desk) = (NatsNode::start(&[]).await, Desk::new().await);
    let mut site = Site::start(cloud, "london", 4, &desk).await;
    let broker = site.reachable_broker(0, &nats).await;
    let target = probed_once(&site.servers[0], "", 4).await;

    target.hang();
    let caller = desk.run(&nats, "call run-check web --networks london --timeout 50s");
    until("all are probing", || target.requests(), |seen| *seen == 8).await;
    site.servers[0].process.kill();
    site.servers[1].sees_agents_on(4, "london-b").await;
    target.answer_with(200);

    let run = roundup(caller, 0).await;
    assert_eq!(responders(&run), fleet("london", 4));
    assert!(run.replies.iter().all(|it| it.reply.server == "london-b"), "{run:?}");
    assert_eq!(target.requests(), 8);
    let failovers = || broker.metric("server_failovers_total", "london");
    eventually("the failover is counted", failovers, |count| *count == 1).await;
}

async fn a_network_with_no_broker_is_reported_and_a_slow_one_delays_no_other(cloud: Cloud) {
    let (nats, desk) = (NatsNode::start(&[]).await, Desk::new().await);
    let london = Site::start(cloud, "london", 2, &desk).await;
    let tokyo = Site::start(sqlite().await, "tokyo", 2, &desk).await;
    let mut slow = london.reachable_broker(0, &nats).await;
    let mut quick = tokyo.reachable_broker(0, &nats).await;
    slow.process.freeze().await;

    // The timeout is longer than a test waits, so nothing here comes of waiting it out.
    let mut command = desk.sandbox.command("ping --key caller.key --timeout 5m");
    command.env("ROOST_NETWORKS", "london,mars,tokyo").env("ROOST_NATS", nats.url());
    let mut caller = Process::spawn("ping", command);
    caller.logs("mars: No broker serves this network").await;
    caller.logs("tokyo: 2 of 2 agents answered").await;
    assert!(!caller.has_ended() && !caller.output().contains("london"), "{}", caller.output());

    slow.process.resume();
    assert_eq!(caller.ends().await.code(), Some(3));
    assert_eq!(caller.output().matches("pong").count(), 4);

    quick.process.stop().await;
    let nothing = roundup(desk.run(&nats, "ping --networks tokyo --timeout 5m"), 1).await;
    let missing = serde_json::to_value(nothing.missing).unwrap();
    let reason = "No broker serves this network.";
    assert_eq!(missing, serde_json::json!([{"network": "tokyo", "agent": null, "reason": reason}]));
}

async fn a_broker_outlasts_nats_and_the_site_works_without_it(cloud: Cloud) {
    let (mut nats, desk) = (NatsNode::start(&[]).await, Desk::new().await);
    let site = Site::start(cloud, "london", 2, &desk).await;
    let broker = site.reachable_broker(0, &nats).await;
    let files = || std::fs::read_dir(site.cloud.sandbox.path("")).unwrap().count();
    let (before, readiness) = (files(), || status_of(request(&broker.port, "GET /readyz")));
    assert_eq!(readiness().await, 200);

    nats.process.kill();
    eventually("it says so", || broker.metric("nats_up", ""), |up| *up == 0).await;
    assert_eq!(readiness().await, 503);
    desk.run(&nats, "ping --networks london").fails_with("cannot connect to NATS").await;
    let (server, token) = (site.servers[1].port.url(), site.cloud.token("operator").await);
    let local =
        format!("ping --networks london --local --server {server} --token {}", token.expose());
    assert_eq!(responders(&roundup(desk.run(&nats, &local), 0).await), fleet("london", 2));

    nats.process.restart();
    eventually("it is back", || broker.metric("nats_up", ""), |up| *up == 1).await;
    nats.reaches("london", 1).await;
    let all = roundup(desk.run(&nats, "ping --networks london"), 0).await;
    assert_eq!(responders(&all), fleet("london", 2));
    assert_eq!(files(), before, "a broker writes nothing");
}
