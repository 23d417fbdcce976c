//! An agent that probes nothing, and delivers made-up results over a real link as fast as they are stored.

use std::time::{Duration, Instant};

use futures::future::join_all;
use futures::{SinkExt, StreamExt};
use roost_link::{AgentFrame, DELIVERY_RETRY, Delivery, Frame, Refusal, ServerFrame, Stream};
use roost_model::{CheckResult, CheckStatus, Metric, Observation, Time};
use roost_testkit::{Cloud, Server, Truth};
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream, connect_async_with_config};

use crate::fleet::PATIENCE;

pub const CHECK: &str = "port";
/// About as many as a real agent with a backlog puts into one delivery.
const FULL_DELIVERY: u64 = 45;

type Link = WebSocketStream<MaybeTlsStream<TcpStream>>;

/// It neither beats nor moves, so it suits a lone server, and must deliver every few seconds.
pub struct Sender {
    pub name: String,
    link: Link,
    began: Time,
    deliveries: u64,
    /// How many of its results the server has acknowledged.
    pub stored: u64,
}

impl Sender {
    /// Enrols and attaches this many.
    pub async fn attach(cloud: &Cloud, server: &Server, count: usize) -> Vec<Self> {
        let (token, id) = (cloud.agent_token().await, server.api.status().await.unwrap().cloud);
        join_all((0..count).map(async |number| {
            let name = format!("sender-{number:04}");
            let mut first = json!({"type": "enrol", "protocol": roost_link::PROTOCOL, "token": token,
                "agent": name, "secret": name, "version": roost_model::VERSION, "labels": {},
                "cloud": id, "boot": uuid::Uuid::nil(), "number": 1, "report": {},
                "purpose": {"type": "attach", "cause": "started", "gap_ms": 0}});
            welcomed(server, &first).await;
            first["type"] = json!("hello");
            let link = welcomed(server, &first).await;
            let began = Truth::now() - Duration::from_hours(1);
            Self { name, link, began, deliveries: 0, stored: 0 }
        }))
        .await
    }

    /// Like those of a TCP check, of which one in a hundred fails.
    pub fn result(&self, seq: u64) -> CheckResult {
        let ms = (50_000 + seq * 7_919 % 900_000) as f64 / 1e6;
        let observation = match seq % 100 {
            7 => Observation::new(CheckStatus::Critical, "cannot connect to db:5432: refused"),
            _ => Observation {
                status: CheckStatus::Ok,
                output: format!("connected to db:5432, took {ms:.1} ms"),
                metrics: vec![Metric { name: "latency".into(), value: ms, unit: "ms".into() }],
            },
        };
        let at = self.began + Duration::from_millis(10 * seq + seq % 7);
        CheckResult { seq, check: CHECK.parse().unwrap(), at, observation }
    }

    /// Makes one delivery of its next results, and waits for the receipt.
    pub async fn deliver(&mut self, count: u64) {
        let (oldest, last) = (self.stored + 1, self.stored + count);
        self.deliveries += 1;
        let delivery = Delivery {
            number: self.deliveries,
            streams: vec![Stream { id: 1, first: 1, last, oldest }],
            latest: vec![self.result(last)],
            results: (oldest..=last).map(|seq| self.result(seq)).collect(),
            ..Delivery::default()
        };
        let frame = AgentFrame::Delivery(delivery).to_wire().unwrap();
        self.link.send(Message::text(frame)).await.unwrap();
        let answer = async {
            loop {
                match receive(&mut self.link).await {
                    ServerFrame::Receipt(receipt) => break self.stored = receipt.marks[0].1,
                    ServerFrame::Unstored { .. } => break sleep(DELIVERY_RETRY).await,
                    _ => {}
                }
            }
        };
        assert!(timeout(PATIENCE, answer).await.is_ok(), "a delivery got no answer");
    }
}

/// Has all deliver as agents with endless backlogs do, and returns how many results were stored a second.
pub async fn flood(senders: &mut [Sender], span: Duration) -> f64 {
    let began = Instant::now();
    let stored = join_all(senders.iter_mut().map(async |sender| {
        let before = sender.stored;
        while began.elapsed() < span {
            sender.deliver(FULL_DELIVERY).await;
        }
        sender.stored - before
    }))
    .await;
    stored.iter().sum::<u64>() as f64 / began.elapsed().as_secs_f64()
}

async fn welcomed(server: &Server, first: &Value) -> Link {
    let (url, began) =
        (format!("ws://{}{}", server.port.address(), roost_link::PATH), Instant::now());
    loop {
        let (mut link, _) = connect_async_with_config(url.as_str(), None, true).await.unwrap();
        link.send(Message::text(first.to_string())).await.unwrap();
        match receive(&mut link).await {
            ServerFrame::Welcome(_) => return link,
            ServerFrame::Refused(no)
                if no.refusal == Refusal::Later && began.elapsed() < PATIENCE =>
            {
                sleep(Duration::from_millis(500)).await;
            }
            other => panic!("a sender is not welcome: {other:?}"),
        }
    }
}

async fn receive(link: &mut Link) -> ServerFrame {
    loop {
        match link.next().await {
            Some(Ok(Message::Text(text))) => return ServerFrame::from_wire(&text).unwrap(),
            Some(Ok(_)) => {}
            end => panic!("a sender's link has ended: {end:?}"),
        }
    }
}
