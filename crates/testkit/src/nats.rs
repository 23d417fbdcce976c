//! Real `nats-server` processes on loopback, and a tap that records what crosses them.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use async_nats::{Client, Message, Subscriber};
use futures::StreamExt;
use serde_json::Value;
use tokio::time::timeout;

use crate::{Port, Process, eventually};

/// Debian keeps it here, which is not on a user's path.
const DEBIANS: &str = "/usr/sbin/nats-server";

#[derive(Debug)]
pub struct NatsNode {
    pub process: Process,
    pub port: Port,
    monitor: Port,
}

impl NatsNode {
    /// A node on its own, with any further flags of `nats-server`.
    pub async fn start(flags: &[&str]) -> Self {
        let (port, monitor) = (Port::reserve(), Port::reserve());
        let program = if Path::new(DEBIANS).exists() { DEBIANS } else { "nats-server" };
        let mut command = Command::new("setpriv");
        command.args(["--pdeathsig=KILL", program, "--addr", "127.0.0.1"]);
        command
            .args(["--port", &port.to_string(), "--http_port", &monitor.to_string()])
            .args(flags);
        let process = Process::spawn("nats-server", command);
        process.logs("Server is ready").await;
        Self { process, port, monitor }
    }

    pub fn url(&self) -> String {
        format!("nats://{}", self.port.address())
    }

    pub async fn client(&self) -> Client {
        async_nats::connect(self.url()).await.unwrap()
    }

    /// Waits until a caller here would reach `count` brokers of a network.
    pub async fn reaches(&self, network: &str, count: usize) {
        let client = self.client().await;
        let mut round = 0;
        let roll_call = async || {
            round += 1;
            let reply_to = format!("roost.reply.{}.{round}", self.port);
            let answers = client.subscribe(reply_to.clone()).await.unwrap();
            let subject = format!("roost.brokers.{network}");
            client.publish_with_reply(subject, reply_to, "".into()).await.unwrap();
            let answers = answers.take(count).filter(|it| std::future::ready(it.status.is_none()));
            timeout(Duration::from_millis(500), answers.count()).await
        };
        eventually(&format!("{network} has {count} brokers"), roll_call, |n| *n == count).await;
    }

    async fn peers(&self) -> reqwest::Result<usize> {
        let http = reqwest::Client::builder().no_proxy().build()?;
        let report: Value = http.get(self.monitor.url() + "/routez").send().await?.json().await?;
        let routes = report["routes"].as_array().into_iter().flatten();
        Ok(routes.map(|route| route["remote_id"].as_str()).collect::<BTreeSet<_>>().len())
    }
}

/// A cluster of three nodes.
#[derive(Debug)]
pub struct Nats {
    pub nodes: [NatsNode; 3],
    _routes: [Port; 3],
}

impl Nats {
    pub async fn cluster() -> Self {
        let ports = [(); 3].map(|()| Port::reserve());
        let routes = ports.each_ref().map(|port| format!("nats://{}", port.address()));
        let (all, mut nodes) = (routes.join(","), Vec::new());
        for own in &routes {
            let flags = ["--cluster_name", "test", "--cluster", own, "--routes", &all];
            nodes.push(NatsNode::start(&flags).await);
        }
        for node in &nodes {
            eventually("the nodes have met", || node.peers(), |peers| *peers == 2).await;
        }
        Self { nodes: nodes.try_into().unwrap(), _routes: ports }
    }

    /// Records every message of Roost's from now on, at the last node.
    pub async fn tap(&self) -> Tap {
        let mut entries = Vec::new();
        for node in &self.nodes {
            entries.push(node.client().await);
        }
        let messages = entries[2].subscribe("roost.>").await.unwrap();
        let mut tap = Tap { messages, entries, round: 0 };
        tap.take().await;
        tap
    }
}

/// While there is one, NATS never says that a request had no responders.
#[derive(Debug)]
pub struct Tap {
    messages: Subscriber,
    /// A connection to each node.
    entries: Vec<Client>,
    round: u32,
}

impl Tap {
    /// The messages since the last call. A marker sent through each node comes behind all that the
    /// node has passed on, so nothing is missed.
    pub async fn take(&mut self) -> Vec<Message> {
        self.round += 1;
        let mut taken = Vec::new();
        for (node, entry) in self.entries.iter().enumerate() {
            let marker = format!("roost.tap.{}.{node}", self.round);
            let mark = async || {
                entry.publish(marker.clone(), "".into()).await.unwrap();
                let read = async {
                    while let Some(message) = self.messages.next().await {
                        match message.subject.as_str() {
                            subject if subject == marker => return,
                            subject if subject.starts_with("roost.tap.") => {}
                            _ => taken.push(message),
                        }
                    }
                };
                timeout(Duration::from_secs(1), read).await
            };
            eventually("the tap hears every node", mark, |()| true).await;
        }
        taken
    }

    /// Tells it of a node that has been killed.
    pub fn forget(&mut self, node: usize) {
        self.entries.remove(node);
    }
}
