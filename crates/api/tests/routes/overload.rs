//! What a server gives up when it is short of CPU, and what it keeps.

use std::time::{Duration, Instant};

use serde_json::json;

use crate::server::{Server, call};

#[tokio::test(flavor = "multi_thread")]
async fn an_overloaded_server_refuses_only_heavy_reads() {
    let server = Server::start().await;
    // Its own measurements would mix with these.
    server.cloud.halt();
    let lag =
        |ms| (0..100).for_each(|_| server.cloud.node.load.note_lag(Duration::from_millis(ms)));

    lag(400);
    for path in ["/api/v1/events", "/api/v1/servers?format=csv"] {
        let answer = server.anonymous("GET", path).send().await.unwrap();
        assert_eq!(answer.status(), 503);
        assert_eq!(answer.headers()["retry-after"], "5");
    }
    assert_eq!(server.anonymous("GET", "/livez").send().await.unwrap().status(), 200);
    assert_eq!(server.api.overview().await.unwrap().detection.silent_server_ms, 3_000);
    call(&server.api, "POST groups", json!({"name": "west"})).await.unwrap();

    lag(0);
    assert_eq!(server.anonymous("GET", "/api/v1/events").send().await.unwrap().status(), 401);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn the_heartbeat_runs_apart_and_stops_for_a_server_that_is_stuck() {
    let server = Server::start().await;
    let node = &server.cloud.node;
    let says = |worker: &str, words: &str| {
        let workers = node.supervisor.report(node.now());
        workers.iter().any(|it| it.name == worker && it.summary.contains(words))
    };
    // This task keeps the runtime's one thread to itself.
    let (release, released) = std::sync::mpsc::channel::<()>();
    tokio::spawn(async move { released.recv() });
    let deadline = Instant::now() + Duration::from_mins(1);
    while !says("heartbeat", "stuck") {
        assert!(Instant::now() < deadline, "it goes on beating");
        std::thread::sleep(Duration::from_millis(20));
    }
    drop(release);
    while !says("heartbeat", "It committed") {
        assert!(Instant::now() < deadline, "it does not beat again");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn the_heartbeat_goes_on_for_a_server_that_is_only_busy() {
    let server = Server::start().await;
    let node = &server.cloud.node;
    // Whatever else becomes ready waits behind these, for longer than the lease.
    let (span, each) = (node.settings.server.lease.length() + Duration::from_secs(2), 2);
    let until = Instant::now() + span;
    for _ in 0..span.as_millis() / u128::from(each) {
        tokio::spawn(async move {
            if Instant::now() < until {
                std::thread::sleep(Duration::from_millis(each));
            }
        });
    }
    while Instant::now() < until {
        let workers = node.supervisor.report(node.now());
        let heartbeat = workers.iter().find(|it| it.name == "heartbeat").unwrap();
        assert!(!heartbeat.summary.contains("stuck"), "{}", heartbeat.summary);
        std::thread::sleep(Duration::from_millis(20));
    }
}
