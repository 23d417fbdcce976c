//! The lease: when it moves, and above all when it does not.

use roost_model::{Heartbeat, Intent, Master, Mode, TermCause};
use roost_testkit::{Cloud, FakeClock, eventually, throughout};
use serde_json::json;

use crate::support::*;

test_on! { [sqlite, postgres]:
    it_is_handed_to_a_chosen_server,
    a_killed_master_is_succeeded,
    a_frozen_master_is_succeeded_and_rejoins_as_a_standby,
    maintenance_takes_it_only_as_the_last_server,
    wrong_and_stepping_clocks_only_earn_a_warning,
    signing_in_on_a_standby_moves_nothing,
}

test_on! { [postgres]: cutting_its_connections_once_moves_nothing }

fn is_first_term(master: &Master) -> bool {
    master.name.is_some() && master.epoch == 1
}

async fn it_is_handed_to_a_chosen_server(cloud: Cloud) {
    let [a, b, mut c] = cloud.servers(["a", "b", "c"]).await;
    assert_eq!([probe(&a, "/master").await, probe(&b, "/master").await], [200, 503]);

    assert_eq!(hand_over(&c, "b").await.unwrap().epoch, 2);

    a.sees_master("b").await;
    b.sees_master("b").await;
    assert_eq!([probe(&a, "/master").await, probe(&b, "/master").await], [503, 200]);
    assert_eq!(hand_over(&a, "b").await.unwrap().epoch, 2, "asking again changes nothing");
    c.process.stop().await;
    assert_refused(hand_over(&a, "c").await, 409, "it is down");
    assert_refused(hand_over(&a, "z").await, 404, "no server named z");
    assert_eq!(term_causes(&a).await, [TermCause::First, TermCause::Handover]);
}

async fn a_killed_master_is_succeeded(cloud: Cloud) {
    // The lease outlasts the test, so only the presence lock can tell.
    let [mut a, b, c] = cloud.servers(["a --lease 10m", "b", "c"]).await;

    a.process.kill();

    b.sees("a", Mode::Down).await;
    c.sees("a", Mode::Down).await;
    assert_eq!(probe(&b, "/master").await + probe(&c, "/master").await, 200 + 503);
    a.restart().await;
    assert_eq!(probe(&a, "/master").await, 503);
    assert_eq!(term_causes(&a).await, [TermCause::First, TermCause::ProcessGone]);
}

async fn a_frozen_master_is_succeeded_and_rejoins_as_a_standby(cloud: Cloud) {
    let [mut a, b] = cloud.servers(["a --lease 2s", "b"]).await;
    let _agents = cloud.swarm("web", 4, &b).await;
    b.sees_agents_home(4).await;

    cloud.freeze(&mut a).await;
    b.sees_master("b").await;
    b.sees_agents_on(4, "b").await;
    a.process.resume();

    assert_eq!(probe(&a, "/master").await, 503, "not even in its first moment awake");
    b.sees("a", Mode::Normal).await;
    b.sees_agents_home(4).await;
    assert_eq!(term_causes(&a).await, [TermCause::First, TermCause::LeaseExpired]);
}

async fn maintenance_takes_it_only_as_the_last_server(cloud: Cloud) {
    let [mut a, b, mut c] = cloud.servers(["a", "b", "c"]).await;
    b.api.set_mode("b", Intent::Maintenance).await.unwrap();

    a.process.kill();
    assert_eq!(b.sees_master("c").await.epoch, 2);
    c.process.kill();
    assert_eq!(b.sees_master("b").await.epoch, 3);
    a.restart().await;
    assert_eq!(b.sees_master("a").await.epoch, 4);
}

async fn wrong_and_stepping_clocks_only_earn_a_warning(cloud: Cloud) {
    let (masters, standbys) = (FakeClock::ahead_by(-35), FakeClock::ahead_by(35));
    let mut a = cloud.server_with("a --lease 2s", |command| masters.rule(command)).await;
    let mut b = cloud.server_with("b --lease 2s", |command| standbys.rule(command)).await;
    let minutes = |ms: i64| (ms as f64 / 60_000.0).round() as i32;

    for (steps, offset) in [-35, 35, -35].into_iter().enumerate() {
        masters.step_to(offset);
        standbys.step_to(-offset);
        let are_measured = |all: &Vec<Heartbeat>| {
            let offsets = all.iter().filter_map(|h| Some(minutes(h.last?.clock_offset_ms)));
            offsets.eq([offset, -offset]) && all.iter().all(|h| h.clock_steps.len() == steps)
        };
        eventually("skew and steps show", || b.api.all("heartbeats"), are_measured).await;
    }

    throughout(PAST_A_SHORT_LEASE, "a stays master", || b.api.master(), is_first_term).await;
    assert_nobody_was_deposed(&b).await;
    let warnings = findings(&b).await.unwrap();
    assert!(warnings.contains("a's clock is 3") && warnings.contains("min ahead"), "{warnings}");
    let (a_now, b_now) = (a.api.status().await.unwrap().now, b.api.status().await.unwrap().now);
    assert_eq!(minutes(a_now.millis() - b_now.millis()), 0, "both tell the database's time");
    // libfaketime frees its shared memory only at a clean exit.
    tokio::join!(a.process.stop(), b.process.stop());
}

async fn signing_in_on_a_standby_moves_nothing(cloud: Cloud) {
    let [a, b] = cloud.servers(["a --lease 2s", "b --lease 2s"]).await;
    let user = json!({"name": "ada", "password": "correct horse", "role": "admin"});
    call(&a.api, "POST users", user).await.unwrap();

    let sign_in = async || {
        let body = json!({"name": "ada", "password": "correct horse"});
        assert_eq!(status_of(request(&b.port, "POST /api/v1/sign-in").json(&body)).await, 200);
        b.api.master().await
    };

    throughout(PAST_A_SHORT_LEASE, "a stays master", sign_in, is_first_term).await;
    assert_nobody_was_deposed(&b).await;
}

async fn cutting_its_connections_once_moves_nothing(cloud: Cloud) {
    let (network, url) = cloud.database.proxy().await;
    let a = cloud.server(&format!("a --lease 2s --database-url {url}")).await;
    let b = cloud.server("b").await;
    b.sees("a", Mode::Normal).await;

    network.cut();

    throughout(PAST_A_SHORT_LEASE, "a stays master", || b.api.master(), is_first_term).await;
    assert_nobody_was_deposed(&a).await;
    assert_eq!(probe(&a, "/master").await, 200);
}
