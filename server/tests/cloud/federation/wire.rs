//! Two networks with two brokers each on three NATS nodes: what crosses the wire, and what is left
//! when a broker and a node are killed.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use async_nats::Message;
use roost_federation::{Ask, Request, Signed};
use roost_model::{AnswerStep, CommandSummary, Roundup};
use roost_testkit::{Broker, Cloud, Nats, eventually, until};

use super::{Desk, Site, fleet};
use crate::commands::{probed_once, responders, roundup};
use crate::support::sqlite;

test_on! { [sqlite, postgres]:
    messages_are_few_and_each_reply_comes_once_while_a_broker_and_a_node_are_killed,
}

/// More than fit one batch.
const AGENTS: usize = 210;
/// Those of a network that have a check.
const PROBING: &str = "-001";

fn requests(messages: &[Message], network: &str) -> Vec<Request> {
    let subject = format!("roost.request.{network}");
    let open = |message: &Message| {
        let signed: Signed = serde_json::from_slice(&message.payload).unwrap();
        serde_json::from_str(&signed.request).unwrap()
    };
    messages.iter().filter(|it| it.subject.as_str() == subject).map(open).collect()
}

/// How many replies were in each message that had any.
fn reply_batches(messages: &[Message]) -> Vec<usize> {
    let size = |message: &Message| match serde_json::from_slice(&message.payload) {
        Ok(AnswerStep::Replies(replies)) => Some(replies.len()),
        _ => None,
    };
    messages.iter().filter_map(size).collect()
}

/// Each network's requests, but for those that the caller says it sent again, as on a busy machine it may.
fn first_tries(messages: &[Message], roundup: &Roundup) -> [usize; 2] {
    [(0, "london"), (1, "tokyo")].map(|(at, network)| {
        requests(messages, network).len() - roundup.networks[at].retries as usize
    })
}

/// How many times a network was asked, if each was sent one batch.
fn tries(roundup: &Roundup) -> usize {
    roundup.networks.iter().map(|it| 1 + it.retries as usize).sum()
}

/// Only the replies to a batch that was sent again may cross twice.
fn assert_each_crossed_once(batches: &[usize], roundup: &Roundup) {
    let crossed: usize = batches.iter().sum();
    assert!((2 * AGENTS..=tries(roundup) * AGENTS).contains(&crossed), "{batches:?}");
}

/// A request is answered with one message for each 100 ms that the agents take, and one more if that is full.
fn assert_replies_were_batched(batches: &[usize], roundup: &Roundup, took: Duration) {
    let most = tries(roundup) * (took.as_millis() as usize / 100 + 1);
    assert!(batches.len() <= most && batches.iter().all(|n| *n <= 200), "{batches:?} in {took:?}");
}

async fn answered(broker: &Broker) -> u64 {
    broker.metric("requests_total", "answered").await.unwrap()
}

async fn messages_are_few_and_each_reply_comes_once_while_a_broker_and_a_node_are_killed(
    cloud: Cloud,
) {
    let (mut nats, desk) = (Nats::cluster().await, Desk::new().await);
    let london = Site::start(cloud, "london", AGENTS, &desk).await;
    let tokyo = Site::start(sqlite().await, "tokyo", AGENTS, &desk).await;
    // NATS prefers a broker on the caller's own node. So london's share the load, and one of tokyo's
    // has all, on the node that will be killed.
    let [first, second, _] = &nats.nodes;
    let mut londons = [london.broker(0, second).await, london.broker(1, second).await];
    let _tokyos = [tokyo.broker(0, first).await, tokyo.broker(1, second).await];
    for node in &nats.nodes {
        node.reaches("london", 2).await;
        node.reaches("tokyo", 2).await;
    }
    let mut tap = nats.tap().await;
    let everyone = [fleet("london", AGENTS), fleet("tokyo", AGENTS)].concat();
    let both = "--networks london,tokyo --timeout 50s";

    // A broadcast is one message for each network.
    let began = Instant::now();
    let all = roundup(desk.run(first, &format!("ping {both}")), 0).await;
    let took = began.elapsed();
    assert_eq!(responders(&all), everyone);
    for carried in &all.replies {
        let network = carried.network.as_ref().unwrap().as_str();
        assert!(carried.broker.as_ref().unwrap().as_str().starts_with(network), "{carried:?}");
        assert!(carried.reply.server.as_str().starts_with(network), "{carried:?}");
    }
    let wire = tap.take().await;
    assert_eq!(first_tries(&wire, &all), [1, 1]);
    let batches = reply_batches(&wire);
    assert_each_crossed_once(&batches, &all);
    assert_replies_were_batched(&batches, &all, took);

    // 10,000 names are 50.
    let names = [everyone.clone(), fleet("nowhere", 10_000 - 2 * AGENTS)].concat();
    desk.sandbox.write("names", names.join("\n"));
    let named = roundup(desk.run(first, &format!("ping {both} --agents-file names")), 3).await;
    assert_eq!(responders(&named), everyone);
    assert_eq!(named.missing.len(), 10_000 - 2 * AGENTS);
    let wire = tap.take().await;
    assert_eq!(first_tries(&wire, &named), [50, 50]);
    assert_each_crossed_once(&reply_batches(&wire), &named);
    assert!(answered(&londons[0]).await > 1 && answered(&londons[1]).await > 1);

    // The faults strike while every probe hangs, and so while the requests are in hand.
    let target = probed_once(&london.servers[0], "london-001", 10).await;
    let tokyos_target = probed_once(&tokyo.servers[0], "tokyo-001", 10).await;
    let targets = [&target, &tokyos_target];
    targets.iter().for_each(|target| target.hang());
    let caller = desk.run(first, &format!("call run-check web {both}"));
    for target in targets {
        until("all are probing", || target.requests(), |seen| *seen == 20).await;
    }
    let in_hand = async || {
        let [one, other] = londons.each_ref().map(|it| it.metric("requests_in_hand", ""));
        Ok::<_, reqwest::Error>([one.await?, other.await?])
    };
    let holders = eventually("one has it", in_hand, |held| held[0] + held[1] == 1).await;
    let (holder, survivor) = if holders[0] == 1 { (0, 1) } else { (1, 0) };
    londons[holder].process.kill();
    nats.nodes[0].process.kill();
    tap.forget(0);
    targets.iter().for_each(|target| target.answer_with(200));

    let run = roundup(caller, 0).await;
    let probing: Vec<_> = everyone.iter().filter(|name| name.contains(PROBING)).cloned().collect();
    assert_eq!(responders(&run), probing);
    assert_eq!(targets.map(|target| target.requests()), [20, 20], "each agent ran it once");
    assert_eq!(run.replies[0].broker.as_ref().unwrap().as_str(), londons[survivor].name);

    let tries = requests(&tap.take().await, "london");
    assert!(tries.len() >= 2 && run.networks[0].retries >= 1, "{tries:?}");
    assert_eq!(tries.iter().map(|it| it.nonce).collect::<BTreeSet<_>>().len(), tries.len());
    for Request { ask, .. } in &tries {
        assert!(matches!(ask, Ask::Command { command, .. } if command.id == Some(run.id)));
    }
    for site in [&london, &tokyo] {
        let record: Vec<CommandSummary> = site.servers[1].api.all("commands").await.unwrap();
        let record: Vec<_> = record.iter().map(|it| (it.id, &*it.by, it.answered.ok)).collect();
        assert_eq!(record, [(run.id, "hq", 10), (named.id, "hq", AGENTS), (all.id, "hq", AGENTS)]);
    }
}
