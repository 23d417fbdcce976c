//! Whatever the API accepts reaches an agent, and a link that breaks the protocol says why on both sides.

use std::time::Duration;

use futures::{SinkExt, StreamExt};
use roost_link::{
    AgentFrame, Fault, Frame, LARGEST_FRAME, SERVER_BEAT, SERVER_SILENCE, ServerFrame,
};
use roost_model::CheckSpec;
use roost_testkit::{Cloud, Port, Server, until};
use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{sleep, timeout};
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream};

use crate::support::*;

test_on! { [sqlite]:
    the_most_checks_of_the_largest_size_are_delivered,
    a_server_tells_and_logs_an_agents_fault,
    an_agent_tells_and_logs_a_servers_fault,
    an_agent_follows_each_change_of_pace_on_one_link,
}

type Link = WebSocketStream<MaybeTlsStream<TcpStream>>;

/// Enrols and attaches with the frames that release 0.1 sends.
async fn attach_as_released(cloud: &Cloud, server: &Server, name: &str) -> Link {
    let mut first = json!({"type": "enrol", "protocol": 1, "token": cloud.agent_token().await,
        "agent": name, "secret": name, "version": "0.1.0", "labels": {},
        "cloud": server.api.status().await.unwrap().cloud, "boot": uuid::Uuid::nil(), "number": 1,
        "purpose": {"type": "attach", "cause": "started", "gap_ms": 0}, "report": {}});
    welcomed(server, first.to_string()).await;
    first["type"] = json!("hello");
    let url = format!("ws://{}{}", server.port.address(), roost_link::PATH);
    let (mut link, _) = tokio_tungstenite::connect_async(url).await.unwrap();
    link.send(first.to_string().into()).await.unwrap();
    link
}

async fn reason_of_closing(link: &mut Link) -> String {
    loop {
        if let Message::Close(close) = link.next().await.unwrap().unwrap() {
            let close = close.unwrap();
            assert_eq!(u16::from(close.code), Fault::CODE);
            return close.reason.to_string();
        }
    }
}

async fn the_most_checks_of_the_largest_size_are_delivered(cloud: Cloud) {
    let a = cloud.server("a").await;
    let agent = cloud.agent("web --log debug", &a).await;
    let closed = Port::reserve();
    let target = format!("{}/{}", closed.url(), "\"".repeat(470));
    let body_contains = Some("\"".repeat(200));
    let spec = CheckSpec { target, body_contains, interval_ms: 3_600_000, ..CheckSpec::default() };
    for number in 0..200 {
        a.api.put_check(&format!("big-{number:059}"), &spec).await.unwrap();
    }

    let cached = || cloud.sandbox.read("web/checks.json").matches("big-").count();
    until("the agent has them all", cached, |count| *count == 200).await;
    assert_eq!(agent.log().matches("connected to").count(), 1);
    assert!(!agent.log().contains("\"\"\""), "a definition is in the log");

    let mut released = attach_as_released(&cloud, &a, "old").await;
    let checks = loop {
        let text = released.next().await.unwrap().unwrap().into_text().unwrap();
        assert!(text.len() <= LARGEST_FRAME);
        if let ServerFrame::Checks { checks } = ServerFrame::decode(&text).unwrap() {
            break checks;
        }
    };
    assert!((100..200).contains(&checks.len()), "{} fit", checks.len());
    a.process.logs(&format!("old is not sent {} checks", 200 - checks.len())).await;
}

async fn a_server_tells_and_logs_an_agents_fault(cloud: Cloud) {
    let a = cloud.server("a").await;
    let mut link = attach_as_released(&cloud, &a, "odd").await;
    link.send(r#"{"type":"delivery"}"#.into()).await.unwrap();
    let reason = reason_of_closing(&mut link).await;
    assert_has(&reason, "missing field");
    assert_eq!(a.process.logs("the link of odd ends for a protocol fault: ").await, reason);

    let mut link = attach_as_released(&cloud, &a, "big").await;
    let _it_may_have_hung_up = link.send("x".repeat(LARGEST_FRAME + 1).into()).await;
    assert_has(&a.process.logs("the link of big ends").await, "over the limit");
}

async fn an_agent_tells_and_logs_a_servers_fault(cloud: Cloud) {
    let port = Port::reserve();
    let listener = TcpListener::bind(port.address()).await.unwrap();
    let nil = uuid::Uuid::nil();
    let identity = json!({"name": "web", "secret": "secret", "cloud": nil});
    cloud.sandbox.write("web/identity.json", identity.to_string());
    let agent = cloud.run(&format!("agent --name web --data-dir web --server {}", port.url()));
    let welcome_and_say = async |frame: Value| {
        let stream = MaybeTlsStream::Plain(listener.accept().await.unwrap().0);
        let mut link = tokio_tungstenite::accept_async(stream).await.unwrap();
        let welcome = json!({"type": "welcome", "cloud": nil, "server": "a", "list": []});
        link.send(welcome.to_string().into()).await.unwrap();
        let _it_may_have_hung_up = link.send(frame.to_string().into()).await;
        link
    };

    let spec = json!({"interval_ms": "hunter2"});
    let checks = json!({"type": "checks", "checks": [{"name": "web", "spec": spec}]});
    let reason = reason_of_closing(&mut welcome_and_say(checks).await).await;
    assert_eq!(agent.logs("lost a: the link ends for a protocol fault: ").await, reason);
    assert!(reason.contains("checks") && !reason.contains("hunter2"), "{reason}");

    let _link = welcome_and_say(json!("x".repeat(LARGEST_FRAME))).await;
    agent.logs("is over the limit").await;
}

async fn next_beat(link: &mut Link) {
    loop {
        let text = link.next().await.unwrap().unwrap().into_text().unwrap();
        if AgentFrame::decode(&text).unwrap() == AgentFrame::Beat {
            return;
        }
    }
}

async fn an_agent_follows_each_change_of_pace_on_one_link(cloud: Cloud) {
    let port = Port::reserve();
    let listener = TcpListener::bind(port.address()).await.unwrap();
    let nil = uuid::Uuid::nil();
    let identity = json!({"name": "web", "secret": "secret", "cloud": nil});
    cloud.sandbox.write("web/identity.json", identity.to_string());
    let agent = cloud.run(&format!("agent --name web --data-dir web --server {}", port.url()));
    let stream = MaybeTlsStream::Plain(listener.accept().await.unwrap().0);
    let mut link = tokio_tungstenite::accept_async(stream).await.unwrap();
    let say = async |link: &mut Link, frame: Value| {
        link.send(frame.to_string().into()).await.unwrap();
    };

    say(&mut link, json!({"type": "welcome", "cloud": nil, "server": "a", "list": []})).await;
    say(&mut link, json!({"type": "beats", "slowdown": 200})).await;
    // One answers the welcome, and one was due at the usual pace. The next is a quarter of an hour away.
    next_beat(&mut link).await;
    next_beat(&mut link).await;
    sleep(SERVER_SILENCE + SERVER_BEAT).await;
    assert!(!agent.log().contains("lost a"), "{}", agent.log());

    say(&mut link, json!({"type": "beats", "slowdown": 1})).await;
    let beats_again = async {
        while timeout(SERVER_BEAT / 2, next_beat(&mut link)).await.is_err() {
            say(&mut link, json!({"type": "beat", "healthy": true})).await;
        }
    };
    timeout(Duration::from_mins(1), beats_again).await.unwrap();
    agent.logs("it has gone silent").await;
}
