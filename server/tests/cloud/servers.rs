//! Servers joining, leaving and coming back.

use roost_model::{Intent, Mode, MoveCause, TermCause};
use roost_testkit::{Cloud, Port, eventually};
use serde_json::json;

use crate::support::*;

test_on! { [sqlite, postgres]:
    three_start_at_once_on_an_empty_database,
    a_live_name_or_endpoint_is_refused,
    a_restart_after_a_crash_is_not_refused,
    a_removed_server_joins_again_only_when_told_to,
    a_clean_stop_hands_over_agents_and_lease,
    an_edited_endpoint_holds_until_the_flags_change,
    a_frozen_server_whose_name_was_taken_ends_itself,
}

async fn three_start_at_once_on_an_empty_database(cloud: Cloud) {
    let ports = [(); 3].map(|()| Port::reserve());
    let servers =
        ports.each_ref().map(|port| cloud.run(&format!("server --name s{port} --port {port}")));
    for server in &servers {
        server.logs("serves at").await;
    }

    let saying = |words| servers.iter().filter(|server| server.log().contains(words)).count();
    assert_eq!([saying("created a new cloud of 1 server"), saying("joined the cloud of")], [1, 2]);
    let mut session = cloud.database.session().await;
    assert_eq!(session.count("SELECT COUNT(*) FROM cloud").await.unwrap(), 1);
    assert_eq!(session.count("SELECT COUNT(*) FROM servers").await.unwrap(), 3);
    assert_eq!(session.count("SELECT COUNT(*) FROM terms").await.unwrap(), 1);
    let mut answers = Vec::new();
    for port in &ports {
        answers.push(status_of(request(port, "GET /master")).await);
    }
    answers.sort();
    assert_eq!(answers, [200, 503, 503]);
}

async fn a_live_name_or_endpoint_is_refused(cloud: Cloud) {
    let (a, spare) = (cloud.server("a").await, Port::reserve());
    let taken = &a.port;
    for (flags, cause) in [
        (format!("--name a --port {spare}"), "a live server is already named a"),
        (format!("--name b --port {taken}"), "the port is in use"),
        (format!("--name b --port {taken} --bind 127.0.0.2 --address 127.0.0.1"), "is taken by a"),
    ] {
        cloud.run(&format!("server {flags}")).fails_with(cause).await;
    }

    let servers = a.api.servers().await.unwrap();
    assert_eq!((servers.len(), servers[0].endpoint.port.get()), (1, taken.number()));
    assert_nobody_was_deposed(&a).await;
}

async fn a_restart_after_a_crash_is_not_refused(cloud: Cloud) {
    // It is alone, so only its own new start can judge the old one dead.
    let mut a = cloud.server("a --lease 2s").await;
    let _agent = cloud.agent("web", &a).await;
    a.sees_agents_home(1).await;

    a.restart().await;

    assert_eq!(a.sees_master("a").await.epoch, 2);
    a.sees_agents_home(1).await;
}

async fn a_removed_server_joins_again_only_when_told_to(cloud: Cloud) {
    let [a, mut b] = cloud.servers(["a", "b"]).await;
    let _agents = cloud.swarm("web", 4, &a).await;
    a.sees_agents_home(4).await;
    assert_refused(a.api.delete("servers/b").await, 409, "b is normal");

    a.api.set_mode("b", Intent::Maintenance).await.unwrap();
    a.api.delete("servers/b").await.unwrap();

    b.process.fails_with("admin removed b from this cloud").await;
    assert_eq!(lists(&a.sees_agents_home(4).await), ["a"; 4]);
    b.process.restart();
    b.process.fails_with("--rejoin").await;
    assert_eq!(loads(&a).await, [4]);

    b.process.command.arg("--rejoin");
    b.restart().await;
    b.sees_agents_home(4).await;
    assert_eq!(loads(&b).await, [2, 2]);
}

async fn a_clean_stop_hands_over_agents_and_lease(cloud: Cloud) {
    let [mut a, b] = cloud.servers(["a", "b"]).await;
    let _agents = cloud.swarm("web", 6, &a).await;
    b.sees_agents_home(6).await;

    a.process.stop().await;

    b.sees("a", Mode::Down).await;
    b.sees_agents_on(6, "b").await;
    assert_eq!(term_causes(&b).await, [TermCause::First, TermCause::Shutdown]);
    let gaps: Vec<_> = moves(&b, MoveCause::Shutdown).await.iter().map(|m| m.gap_ms).collect();
    assert_eq!(gaps, [0; 3], "each had its new link before it left the old");

    a.process.command.args(["--steady", "1h"]);
    a.restart().await;
    b.sees_agents_home(6).await;
}

async fn an_edited_endpoint_holds_until_the_flags_change(cloud: Cloud) {
    let (mut a, elsewhere) = (cloud.server("a").await, Port::reserve());
    let edit = json!({"port": elsewhere.number(), "weight": 3});
    call(&a.api, "PATCH servers/a", edit).await.unwrap();

    a.process.stop().await;
    a.restart().await;
    let kept = a.api.server("a").await.unwrap();
    assert_eq!((kept.endpoint.port.get(), kept.weight.get()), (elsewhere.number(), 3));

    a.process.stop().await;
    a.process.command.args(["--address", "localhost"]);
    a.restart().await;
    let endpoint = a.api.server("a").await.unwrap().endpoint;
    assert_eq!(endpoint.authority(), format!("localhost:{}", a.port));
}

async fn a_frozen_server_whose_name_was_taken_ends_itself(cloud: Cloud) {
    let mut old = cloud.server("a --lease 2s").await;
    cloud.freeze(&mut old).await;
    let new = cloud.server("a").await;

    old.process.resume();

    old.process.fails_with("another has since taken the name a").await;
    let is_new = |a: &roost_model::Server| a.master && a.endpoint.port.get() == new.port.number();
    eventually("the new one is master", || new.api.server("a"), is_new).await;
}
