//! A client that has not signed in holds little for a short time, and keeps nobody out.

use std::process::Command;
use std::time::Duration;

use futures::future::join_all;
use roost_client::Client;
use roost_model::{AnswerStep, Command as Sent};
use roost_testkit::{Cloud, Port, Server, eventually};
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::{PASSWORD, add_user, enter};
use crate::support::*;

test_on! { [sqlite]:
    wrong_passwords_from_one_address_keep_no_other_user_out,
    a_trusted_proxy_gives_the_clients_address,
    a_strangers_body_is_small_or_unread,
    every_stall_has_a_deadline_and_a_quiet_command_has_none,
    stalled_clients_cannot_use_up_the_files_or_the_tls_port,
    a_server_that_is_full_of_agents_says_so_and_still_answers,
    a_forecast_knows_that_a_server_would_be_full,
}

const PATIENCE: Duration = Duration::from_secs(60);
const UPLOAD: &[u8] =
    b"POST /api/v1/sign-in HTTP/1.1\r\nHost: localhost\r\nContent-Length: 900\r\n\r\n{";
const UPGRADE: &[u8] = b"GET /link HTTP/1.1\r\nHost: localhost\r\nConnection: upgrade\r\n\
    Upgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n";
/// The header of a TLS record whose contents never come.
const HANDSHAKE: &[u8] = &[22, 3, 1, 2, 0];

async fn stall(port: &Port, after: &[u8]) -> TcpStream {
    let mut stream = TcpStream::connect(port.address()).await.unwrap();
    stream.write_all(after).await.unwrap();
    stream
}

/// All that the server says before it closes the connection.
async fn last_log_line(mut stream: TcpStream) -> String {
    let mut said = Vec::new();
    let _closed_or_reset = timeout(PATIENCE, stream.read_to_end(&mut said)).await.unwrap();
    String::from_utf8_lossy(&said).into_owned()
}

/// A server that may have only 128 files open.
async fn cramped_server(cloud: &Cloud, line: &str) -> Server {
    let limit = |roost: &mut Command| {
        let mut limited = Command::new("/usr/bin/prlimit");
        limited.arg("--nofile=128").arg(roost.get_program()).args(roost.get_args());
        limited.env_clear().envs(roost.get_envs().filter_map(|(key, value)| Some((key, value?))));
        limited.current_dir(roost.get_current_dir().unwrap());
        *roost = limited;
    };
    cloud.server_with(line, limit).await
}

async fn wrong_passwords_from_one_address_keep_no_other_user_out(cloud: Cloud) {
    let a = cloud.server("a").await;
    add_user(&a, "ada", "viewer").await;
    let names = Vec::from_iter((0..110).map(|number| format!("guess-{number}")));
    let tries = join_all(names.iter().map(|name| enter(&a, "sign-in", name, "not the password")));
    assert_eq!(tries.await, vec![Err(401); 110]);
    enter(&a, "sign-in", "ada", PASSWORD).await.unwrap();
}

async fn a_trusted_proxy_gives_the_clients_address(cloud: Cloud) {
    let [behind, bare] =
        cloud.servers(["a --trusted-proxy 10.0.0.0/8 --trusted-proxy 127.0.0.1", "b"]).await;
    add_user(&behind, "ada", "viewer").await;
    let sign_in = async |server: &Server, from: &str, password: &str| {
        let post = request(&server.port, "POST /api/v1/sign-in").header("x-forwarded-for", from);
        status_of(post.json(&json!({"name": "ada", "password": password}))).await
    };

    for (server, from_elsewhere) in [(&behind, 200), (&bare, 429)] {
        join_all((0..10).map(|_| sign_in(server, "192.0.2.1, 10.1.1.1", "not the password"))).await;
        assert_eq!(sign_in(server, "192.0.2.2, 192.0.2.1", PASSWORD).await, 429);
        assert_eq!(sign_in(server, "192.0.2.2", PASSWORD).await, from_elsewhere);
    }
    cloud.run("server --name c --trusted-proxy 10.0.0.0/33").fails_with("such as 10.0.0.5").await;
}

async fn a_strangers_body_is_small_or_unread(cloud: Cloud) {
    let a = cloud.server("a").await;
    for (route, status) in [("sign-in", 413), ("invitations/none", 413), ("groups", 401)] {
        let head = format!(
            "POST /api/v1/{route} HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99999\r\n\r\n"
        );
        assert_has(
            &last_log_line(stall(&a.port, head.as_bytes()).await).await,
            &format!("1.1 {status}"),
        );
        let whole = request(&a.port, &format!("POST /api/v1/{route}")).body(vec![b' '; 3 << 20]);
        assert_eq!(status_of(whole).await, status);
    }
    let head = "POST /api/v1/sign-in HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked";
    let chunked = format!("{head}\r\n\r\nffff\r\n{}", " ".repeat(20_000));
    assert_has(&last_log_line(stall(&a.port, chunked.as_bytes()).await).await, "at most 16 KiB");

    let large =
        request(&a.port, "POST /api/v1/groups").body(" ".repeat(3 << 20) + r#"{"name": "east"}"#);
    assert_eq!(status_of(large.bearer_auth(cloud.token("operator").await.expose())).await, 201);
}

/// One test, so that all these wait out their time together.
async fn every_stall_has_a_deadline_and_a_quiet_command_has_none(cloud: Cloud) {
    let secure = Port::reserve();
    let a = cloud.server(&format!("a --secure-port {secure}")).await;
    let (_web, mut slow) = (cloud.agent("web", &a).await, cloud.agent("slow", &a).await);
    a.sees_agents_home(2).await;
    slow.freeze().await;
    let ping = json!({"action": "ping", "to": {"agents": ["slow"]}, "timeout_ms": 120_000});
    let sent: Sent = a.api.post("commands", &ping).await.unwrap();
    let mut progress = a.api.follow(&sent).await.unwrap();
    let linked = a.api.agent("web").await.unwrap().since;

    let downloads = b"GET /api/v1/openapi.json HTTP/1.1\r\nHost: localhost\r\n\r\n".repeat(100);
    let unread = stall(&a.port, &downloads).await;
    let stalls = [
        (&a.port, &b""[..], ""),
        (&a.port, b"GET /livez HTTP/1.1\r\nHo", ""),
        (&a.port, b"GET /livez HTTP/1.1\r\n\r\n", "is running"),
        (&a.port, UPLOAD, "did not arrive within 10 s"),
        (&a.port, UPGRADE, "101 Switching"),
        (&secure, b"", ""),
        (&secure, HANDSHAKE, ""),
    ];
    let is_ended = async |(port, sent, answer): (&Port, &[u8], &str)| {
        assert_has(&last_log_line(stall(port, sent).await).await, answer);
    };
    join_all(stalls.map(is_ended)).await;
    eventually("the reader is cut off", async || unread.take_error(), Option::is_some).await;

    assert_eq!(progress.progress().await, AnswerStep::Accepted(1));
    assert_eq!(progress.progress().await, AnswerStep::Holding);
    assert_eq!(a.api.agent("web").await.unwrap().since, linked, "a link is no stranger");
}

async fn stalled_clients_cannot_use_up_the_files_or_the_tls_port(cloud: Cloud) {
    let secure = Port::reserve();
    let a = cramped_server(&cloud, &format!("a --secure-port {secure}")).await;
    let mut stalled = Vec::new();
    for _ in 0..70 {
        for (port, sent) in
            [(&a.port, &b""[..]), (&a.port, UPLOAD), (&a.port, UPGRADE), (&secure, HANDSHAKE)]
        {
            stalled.push(stall(port, sent).await);
        }
    }

    assert_eq!([probe(&a, "/livez").await, probe(&a, "/readyz").await], [200; 2]);
    add_user(&a, "ada", "viewer").await;
    let over_tls =
        Client::new(&format!("https://{}", secure.address()), cloud.token("viewer").await);
    over_tls.unwrap().status().await.unwrap();
    let _agents = cloud.swarm("web", 10, &a).await;
    a.sees_agents_home(10).await;

    // The first upload made way for a newcomer, and did not just run into its deadline.
    assert_eq!(last_log_line(stalled.swap_remove(1)).await, "");
    assert!(!a.process.log().contains("open files"), "{}", a.process.log());
}

async fn a_server_that_is_full_of_agents_says_so_and_still_answers(cloud: Cloud) {
    let a = cramped_server(&cloud, "a").await;
    let mut agents = cloud.swarm("web", 100, &a).await;
    let readiness = async || request(&a.port, "GET /readyz").send().await?.text().await;
    eventually("it is full", readiness, |said| said.contains("limit on open files")).await;

    let person = a.api_for(&cloud.token("viewer").await);
    eventually("a person gets in", || person.status(), |_| true).await;
    eventually(
        "the overview says so",
        || person.overview(),
        |it| it.findings.iter().any(|it| it.text.starts_with("a is full")),
    )
    .await;
    eventually("it lives", || request(&a.port, "GET /livez").send(), |it| it.status() == 200).await;
    agents.kill();
    eventually("it has room again", readiness, |said| said.contains("accepts agents")).await;
}

async fn a_forecast_knows_that_a_server_would_be_full(cloud: Cloud) {
    let (a, _b) = (cloud.server("a").await, cramped_server(&cloud, "b").await);
    let _agents = cloud.swarm("web", 40, &a).await;
    a.sees_agents_home(40).await;

    let person = a.api_for(&cloud.token("viewer").await);
    let harm = "The limit on open files would be exceeded on b by 8 agents.";
    let forecast = person.what_if("a", "").await.unwrap();
    assert_eq!(forecast.summary, format!("20 agents would move to b. {harm}"));
    let resilience = person.overview().await.unwrap().resilience;
    assert_eq!(resilience.can_fail, 0);
    assert_eq!(resilience.limit, format!("Losing a would be too much. {harm}"));
}
